"""An old store costs few requests, and its indexes never change an answer.

A page holds 10 keys here, so 100 runs stand for 10,000.
"""

from pathlib import Path

import pytest

from jobs.evidence.checks import archive_repeats, published_runs, read_checks, standing
from jobs.runtime.generations import Start
from jobs.runtime.history import read_history
from jobs.runtime.latest import latest_runs, note_submission
from jobs.runtime.ledger import Look, look_key, record_look
from jobs.runtime.runs import Ending, now
from jobs.runtime.survey import survey
from services.digests import digest_bytes
from services.records import create_record
from services.store import StoreWriteError
from tests.support.memory_store import MemoryStore
from tests.support.old_store import add_finished_run, add_first_release_check

OWN, OTHER = "1" * 64, "2" * 64
SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]


def aged(runs, **options):
    store = MemoryStore(page=10)
    store.runs = [
        add_finished_run(store, number, failed=number % 20 == 0, **options) for number in range(runs)
    ]
    return store


@pytest.fixture
def store():
    return aged(21)


def cost(store, action):
    before = store.requests
    action()
    return store.requests - before


def look(look_id, images, **fields):
    conditions = {"model": look_id[0]}
    items = {"images": images}
    return Look(kind="run", id=look_id, job="toy", time=now(), items=items, conditions=conditions, **fields)


def states(store):
    return {run: (row.status.state, row.status.generation) for run, row in survey(store).items()}


def test_listing_every_run_takes_under_200_requests_even_after_daily_checks(jobs, monkeypatch):
    store = aged(100, checks=12)
    for command in ("gc", "status"):
        monkeypatch.setattr(f"jobs.cli.{command}.open_store", lambda settings: store)
    assert "Archived 1,045 repeated checks" in jobs("gc", "--reindex").out
    assert cost(store, lambda: published_runs(store, "hashes")) < 100
    assert cost(store, lambda: jobs("status")) < 100
    listed = jobs("status", "--json").json()
    assert [each["verification"] for each in listed].count("passed") == 95 and len(listed) == 100

    for run in store.runs[1:]:
        add_first_release_check(store, run, "failed", now())
    first = jobs("status").out
    assert first.count("sum.json: changed") == 99
    assert cost(store, lambda: jobs("status")) < 120 and jobs("status").out == first


def test_long_runs_cost_no_more_than_a_request_for_each_unpublished_one():
    store = MemoryStore(page=100)
    for number in range(100):
        add_finished_run(store, number, failed=number % 20 == 0, stages=30)
    rows = survey(store)
    fixed = 16 + 3  # the index, and the listings of active/, commits/ and the runs' names
    assert cost(store, lambda: survey(store)) <= fixed + 5
    assert survey(store) == rows


def test_a_history_costs_three_more_requests_for_each_page_of_runs():
    costs = []
    for runs in (0, 100):
        store = aged(runs)
        record_look(store, look(OWN, ["a"]))
        read_history(store, OWN)
        costs.append(cost(store, lambda store=store: read_history(store, OWN)))
    assert costs[1] - costs[0] <= 30


def test_what_is_written_behind_the_indexs_back_is_seen(store):
    failed, published, rotten = store.runs[:3]
    assert states(store)[failed] == ("failed", 1)
    create_record(store, f"runs/{failed}/g0002/start", Start(job="toy"))
    assert states(store)[failed] == ("interrupted", 2)
    create_record(store, f"runs/{failed}/g0002/end", Ending(state="cancelled"))
    store.delete(f"commits/{published}")
    store.replace(f"commits/{rotten}", b"rotten")
    new = add_finished_run(store, 99)
    found = states(store)
    assert [found[run][0] for run in (failed, published, rotten, new)] == [
        "cancelled",
        "damaged",
        "damaged",
        "published",
    ]
    assert published in dict(published_runs(store, "hashes"))


def test_one_ruined_run_hides_no_other(store):
    for name in ("spec", "g0001/start"):
        store.replace(f"runs/{store.runs[1]}/{name}", b"rotten")
    assert len(published_runs(store, "hashes")) == 19


@pytest.mark.parametrize(
    "other",
    [
        look(OTHER, ["a"]),
        look(OTHER, ["source"]),
        look(OTHER, ["b"], footprints=[[(x + 0.5, y) for x, y in SQUARE]]),
    ],
)
def test_the_index_hides_no_look(store, other):
    own = look(OWN, ["a", "c"], footprints=[SQUARE])
    own.items["source images"] = ["source"]
    record_look(store, own)
    assert read_history(store, OWN).earlier_looks == []
    create_record(store, look_key("run", OTHER), other)
    for _ in range(2):  # with a stale index, and then with a fresh one
        assert [each.id for each in read_history(store, OWN).earlier_looks] == [OTHER]


def test_an_entry_that_rots_or_vanishes_after_it_was_indexed_is_reported(store):
    record_look(store, look(OWN, ["a"]))
    assert read_history(store, OWN).unreadable_entries == 0
    store.delete(look_key("run", store.runs[0]))
    store.replace(look_key("run", store.runs[1]), b"rotten")
    assert read_history(store, OWN).unreadable_entries == 2


@pytest.mark.parametrize("fault", ["missing", "corrupt", "read-only"])
def test_the_answers_are_the_same_without_a_sound_index(store, fault, monkeypatch):
    record_look(store, look(OWN, [digest_bytes(b"3 0")]))

    def answers():
        return survey(store), read_history(store, OWN), latest_runs(store, "toy")

    expected = answers()
    warm = cost(store, answers)
    assert len(expected[1].earlier_looks) == 1
    for key in store.keys("index/"):
        store.replace(key, b"rotten") if fault == "corrupt" else store.delete(key)
    if fault == "read-only":

        def refuse(*_):
            raise StoreWriteError("It is read-only.")

        monkeypatch.setattr(store, "replace", refuse)
    assert answers() == expected
    assert (cost(store, answers) == warm) == (fault != "read-only")


def test_a_jobs_latest_runs_take_one_request(store):
    note_submission(store, "toy", OWN)
    assert latest_runs(store, "toy") == [OWN, *store.runs[:-8:-1]]
    assert cost(store, lambda: latest_runs(store, "toy")) == 1
    assert latest_runs(store, "another") == []


def test_archiving_loses_no_check_and_changes_no_standing():
    store = MemoryStore()
    history = ["hashes failed", *["hashes passed"] * 4, "recompute failed", *["hashes passed"] * 3]
    for each in history:
        depth, outcome = each.split()
        add_first_release_check(store, OWN, outcome, now(), depth)
    before = read_checks(store)[OWN]
    assert archive_repeats(store, before) == 6
    assert standing(read_checks(store)[OWN]) == standing(before) == before[5]
    kept = store.keys("checks/") + [key.removeprefix("archive/") for key in store.keys("archive/")]
    assert sorted(kept) == [check.key for check in before]


def test_a_stored_sample_of_the_indexes_is_still_used():
    """Never make the sample again. If it stops being used, give `services.indexes.PREFIX` the next number."""
    store = MemoryStore()
    sample = Path(__file__).with_name("indexed_store.txt").read_text()
    for record in sample.split("\n\n"):
        key, _, content = record.strip().partition("\n")
        store.create(key, f"{content}\n".encode())
    stored = dict(store.objects)
    ((run, row),) = survey(store).items()
    assert row.status.state == "published" and latest_runs(store, "toy") == [run]
    assert read_history(store, run).first_submitted.year == row.published.year
    assert standing(read_checks(store)[run]).is_sequenced
    assert store.objects == stored  # no index was written again
