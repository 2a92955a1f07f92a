"""Hosts whose clocks are an hour ahead of the store's, or an hour behind it."""

import os
import time
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from jobs.evidence.checks import check_and_record, published_runs, read_checks, standing
from jobs.evidence.request import Request
from jobs.evidence.verification import verify_run
from jobs.runtime.generations import Attempt, Generation
from jobs.runtime.history import read_history
from jobs.runtime.ledger import Look, look_key, record_look
from jobs.runtime.runs import now
from services.blobs import Blobs
from services.records import create_record
from services.store import DirectoryStore
from tests.support.old_store import add_first_release_check
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("toy_in_process")

HOUR = timedelta(hours=1)
RUN, PROTOCOL = "1" * 64, "2" * 64


def skewed(hours):
    return time_machine.travel(now() + hours * HOUR)


def is_recent(moment):
    return abs(now() - moment) < HOUR / 4


def test_a_fast_clocks_pass_hides_no_failure_and_puts_off_no_check(laptop):
    fast, slow = (laptop.jobs.using(TEST_CLOCK_SKEW=seconds) for seconds in (3600, -3600))
    run = laptop.new_run(count=1)
    laptop.jobs.here(*run.command)
    fast.process("verify", run.id)
    assert is_recent(published_runs(laptop.store, "hashes")[0][1])

    key = run.bundle().prefix + "sum.json"
    sound = laptop.store.read(key)
    laptop.store.replace(key, b"{}")
    slow.process("verify", run.id, code=3)
    assert run.status()["verification"] == "failed"
    laptop.store.replace(key, sound)
    with skewed(-2):
        laptop.jobs.here("verify", run.id)
    assert run.status()["verification"] == "passed"


def test_a_slow_pass_does_not_clear_a_failure_that_was_found_meanwhile(laptop, monkeypatch):
    run = laptop.new_run(count=1)
    laptop.jobs.here(*run.command)

    def pass_and_then_rot(store, run_id, request):
        verdict = verify_run(store, run_id, request)
        monkeypatch.undo()
        store.replace(run.bundle().prefix + "sum.json", b"{}")
        check_and_record(store, run_id, request)
        return verdict

    monkeypatch.setattr("jobs.evidence.checks.verify_run", pass_and_then_rot)
    assert check_and_record(laptop.store, run.id, Request("hashes")).outcome == "passed"
    assert run.status()["verification"] == "failed"


@pytest.mark.parametrize(
    ("claimed_minutes", "stored_minutes", "outcome"),
    [
        ((60, -5), (-10, -5), "failed"),  # a fast clock passed it
        ((-10, -65), (-10, -5), "failed"),  # a slow clock failed it
        ((-10, -5), (-1, -2), "failed"),  # the store was copied in another order
        ((-5, -10), (-5, -10), "passed"),
        ((-5000, -6000), (-2, -1), "passed"),  # copied, long afterwards
    ],
)
def test_the_first_releases_checks_are_ordered_with_care(tmp_path, claimed_minutes, stored_minutes, outcome):
    store = DirectoryStore(tmp_path)
    for each, claimed, stored in zip(("passed", "failed"), claimed_minutes, stored_minutes, strict=True):
        key = add_first_release_check(store, RUN, each, now() + timedelta(minutes=claimed))
        os.utime(store.local_path(key), (0, time.time() + 60 * stored))
    assert standing(read_checks(store)[RUN]).outcome == outcome


def look(kind, look_id, **conditions):
    conditions = {"protocol": PROTOCOL, **conditions}
    return Look(kind=kind, id=look_id, job=kind, time=now(), items={"images": ["a"]}, conditions=conditions)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("by_first_release", [True, False])
def test_a_registration_is_before_its_run_only_if_it_was(tmp_path, is_first, by_first_release):
    store = DirectoryStore(tmp_path)
    if not is_first:
        record_look(store, look("run", RUN))
    with skewed(1 if is_first else -1):
        registration = look("registration", PROTOCOL)
        if by_first_release:
            create_record(store, look_key("registration", PROTOCOL), registration)
        else:
            record_look(store, registration)
    record_look(store, look("run", RUN))
    history = read_history(store, RUN)
    assert (history.registered <= history.first_submitted) == is_first and is_recent(history.registered)


def test_looks_and_attempts_are_in_the_order_in_which_they_were_stored(tmp_path):
    store = DirectoryStore(tmp_path)
    generation = Generation(store, RUN, 1, "toy")
    for digit, hours in (("9", 1), ("8", 0), ("7", -1)):
        with skewed(hours):
            record_look(store, look("run", digit * 64, model=digit))
            generation.record_attempt("a", Attempt(shard="a", error=digit))
        time.sleep(0.02)  # a file's time moves in steps
    record_look(store, look("run", RUN))
    assert [each.id[0] for each in read_history(store, RUN).earlier_looks] == ["9", "8", "7"]
    assert [attempt.error for _, attempt in generation.attempts()] == ["9", "8", "7"]


@pytest.mark.parametrize("hours", [1, -1])
def test_a_local_runs_pulse_is_judged_by_the_store(laptop, hours):
    run = laptop.new_run(count=1)
    laptop.notes.order("hold-0")
    process = run.start("--workers=1", jobs=laptop.jobs.using(TEST_CLOCK_SKEW=3600 * hours))
    wait_until(lambda: laptop.notes.starts(0), "the shard")
    with skewed(-hours):
        wait_until(lambda: run.status()["state"] == "running", "a fresh pulse")
    assert is_recent(datetime.fromisoformat(run.status()["submitted"]).astimezone(UTC))

    process.kill()
    process.wait()
    laptop.notes.lift("hold-0")
    for key in Generation.latest(laptop.store, run.id).keys("pulses/"):
        os.utime(laptop.store.local_path(key), (0, time.time() - 60))
    assert run.status()["state"] == "interrupted"


def test_gc_takes_ages_from_the_store(laptop):
    store = laptop.store
    blobs = Blobs(store)
    young, old = blobs.put(b"young"), blobs.put(b"old")
    os.utime(blobs.path(old), (0, time.time() - 2400))
    for seconds, removed in ((-3600, 1), (3600, 0)):
        done = laptop.jobs.using(TEST_CLOCK_SKEW=seconds).process("gc", "--grace-hours=0.5")
        assert f"Removed {removed} objects" in done.out
    assert blobs.read(young) == b"young"
