"""Rulings on disputed regions: which regions there are, what a ruling changes, and what is refused."""

import io
import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jobs.cli.rate.studies.holdout import describe
from jobs.positive_holdout.rulings.pictures import YELLOW, close_up
from jobs.positive_holdout.rulings.regions import find_regions
from jobs.rating.log.entries import NO_HASH, hash_of
from services.errors import InputError
from tests.support.exports import save
from tests.support.imported import CROPS, PLAIN, REGISTER, imported_study, marked_by_red, published_count
from tests.support.rating import serving
from tests.support.studies import import_review, pixels_of

REPORT = "positive-evaluation-report.json"
FREEZE = "provenance/positive-holdout-freeze.json"

# Rows and columns. On each of these crops both drew the first, and only one drew each of the others.
DRAWN_ON = CROPS[1:3]
AGREED = np.s_[2:10, 2:10]
SLIVER = np.s_[2:10, 10:11]
ONLY_A = np.s_[16:24, 2:8]
ONLY_B = np.s_[16:20, 8:13]  # it touches the last


@pytest.fixture
def study(jobs, tmp_path_factory):
    shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), jobs.folder, dirs_exist_ok=True)
    return review(jobs, "--positive", "1")


def review(jobs, *flags, value_of_b=1):
    for name, parts in {"a": [AGREED, SLIVER, ONLY_A], "b": [AGREED, ONLY_B]}.items():
        for crop in CROPS:
            mask = np.zeros((32, 32), np.uint8)
            for part in parts * (crop in DRAWN_ON):
                mask[part] = value_of_b if part == ONLY_B else 1
            save(jobs.folder / f"drawn-{name}/{crop}-r000-c000.png", mask)
        (jobs.folder / f"review-{name}.json").unlink()
        import_review(jobs, f"drawn-{name}", *flags, reviewer=name, out=f"review-{name}.json")
    return jobs


def register(jobs, *flags):
    jobs(*REGISTER, *PLAIN, "--resamples=20", "--model", "m=red.onnx", *flags)


def described(jobs, adjudicator="judge"):
    with chdir(jobs.folder):
        return describe(adjudicator)


def rule(jobs, *rulings, rater="judge"):
    """Writes the log. The regions come crop by crop, ONLY_A and then ONLY_B."""
    study = described(jobs)
    start = {
        "entry": "start",
        "format": 1,
        "family": study.family,
        "item_key": "region",
        "inputs": study.inputs,
    }
    entries = [({}, start), ({}, {"entry": "open", "batch": "regions"})]
    for task, ruling in zip(study.batches[0].tasks, rulings, strict=False):
        answer = {"region": task.item, "rater": rater, "task": task.kind, "ruling": ruling}
        entries.append((answer, {"entry": "answer", "batch": "regions"}))
    previous, lines = NO_HASH, []
    for number, (fields, stamp) in enumerate(entries, start=1):
        line = fields | {"rating_log": stamp | {"line": number, "time": "2026", "previous": previous}}
        previous = line["rating_log"]["hash"] = hash_of(line)
        lines.append(json.dumps(line) + "\n")
    (jobs.folder / "rulings.jsonl").write_text("".join(lines))


def read(jobs, name):
    return json.loads((jobs.folder / name).read_text())


def codes(report):
    return [each["code"] for each in report["limitation_codes"]]


def plain_regions(votes, is_disputed, width):
    left = {tuple(place) for place in np.argwhere(is_disputed).tolist()}
    regions = []
    while left:
        region = [min(left)]
        left.remove(region[0])
        for row, column in region:
            for other in sorted(left):
                touches = max(abs(other[0] - row), abs(other[1] - column)) == 1
                if touches and (votes[:, other[0], other[1]] == votes[:, row, column]).all():
                    left.remove(other)
                    region.append(other)
        square = [(down, across) for down in range(width) for across in range(width)]
        if any(
            all((row + down, column + across) in region for down, across in square) for row, column in region
        ):
            regions.append(sorted(row * votes.shape[2] + column for row, column in region))
    return regions


@given(st.integers(2, 3), st.integers(1, 3), st.integers(0, 10_000))
def test_regions_are_those_of_a_plain_flood_fill_in_any_order_of_reviewers(reviewers, width, seed):
    random = np.random.default_rng(seed)
    votes = random.choice(np.uint8([0, 1, 255]), (reviewers, 3, 4)).repeat(3, 1).repeat(2, 2)
    is_disputed = (votes != votes[0]).any(axis=0) & (random.random((9, 8)) < 0.95)
    found = find_regions(votes, is_disputed, width)
    assert [region.pixels.tolist() for region in found] == plain_regions(votes, is_disputed, width)
    assert [each.name for each in find_regions(votes[::-1], is_disputed, width)] == [
        each.name for each in found
    ]


def test_the_line_lies_right_around_the_region():
    flags = np.zeros((32, 32), bool)
    flags[ONLY_A] = True
    picture = np.asarray(
        Image.open(io.BytesIO(close_up(np.zeros((32, 32, 3), np.uint8), np.flatnonzero(flags), marked=True)))
    )
    rows, columns = np.nonzero((picture == YELLOW).all(axis=2))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (
        16 * 20 - 4,
        24 * 20 + 3,
        2 * 20 - 4,
        8 * 20 + 3,
    )


def test_rulings_are_scored_counted_and_recomputed(study):
    register(study, "--adjudicate")
    rule(study, "target", "background", "unsure")
    said = study("submit", "positive-holdout", "--out", "out").out
    assert "settled 2 of 4 disputed regions (1 as background, 1 as target), and was unsure of 1" in said
    assert "1 of 4 disputed region(s) have none" in said

    counts = np.zeros(4, int)
    for crop in CROPS:
        mask = np.zeros((32, 32), np.uint8)
        if crop in DRAWN_ON:
            mask[AGREED], mask[SLIVER] = 1, 255
            mask[ONLY_A], mask[ONLY_B] = (1, 0) if crop == DRAWN_ON[0] else (255, 255)
        if crop == CROPS[-1]:
            mask[:, 20:] = 255
        assert (pixels_of(study.folder / f"out/frozen/masks/{crop}-r000-c000.png") == mask).all()
        said = marked_by_red(crop)
        counts += [np.sum((mask == label) & (said == yes)) for label in (1, 0) for yes in (True, False)]
    report = read(study, f"out/{REPORT}")
    assert published_count(report) == counts.tolist()
    assert report["rulings"] == read(study, f"out/frozen/{FREEZE}")["rulings"]
    assert (report["rulings"]["settled_pixels"], report["rulings"]["disputed_pixels"]) == (68, 2 * 76)
    assert report["disputes"]["disputed_pixels"] == 2 * 76 - 68
    assert {"disputes-adjudicated", "disputes-without-ruling"} <= set(codes(report))
    assert "Settled as target" in (study.folder / "out/report.html").read_text()

    study("verify", "out", "--recompute")
    study("submit", "evaluate-positive-holdout", "out", "--out", "again")
    assert read(study, f"again/{REPORT}") == report
    study("verify", "again", "--recompute")


def test_the_server_shows_only_pictures_and_its_log_is_frozen_as_it_is(study):
    register(study, "--adjudicate")
    (study.folder / "red.onnx").unlink()
    served = described(study)
    served.inputs = {**served.inputs, "rubric": "0" * 64}
    with chdir(study.folder), serving(served, study.folder / served.log_name) as server:
        state = server["judge"].work(lambda task: {"ruling": "target"})
        last = state["previous"]
        server["judge"].answer(last["id"], {"ruling": "unsure"}, corrects=last["corrects"])

    withheld = [*CROPS, "review-", "onnx", *(task.item[-16:] for task in served.batches[0].tasks)]
    for _, response in server.responses:
        assert not [word for word in withheld if word.encode() in response.content]
    said = study("submit", "freeze-positive-holdout").out
    assert "settled 3 of 4 disputed regions (3 as target), and was unsure of 1" in said


def test_a_ruling_may_give_any_class(study):
    classes = "--class", "background=0", "unsure=1", "pool=2"
    review(study, *classes, value_of_b=2)
    for crop in CROPS:
        save(study.folder / f"saved/{crop}-r000-c000.png", np.zeros((32, 32)))
    study(*REGISTER, *classes, "--model", "m=saved", "--adjudicate", "--minimum-dispute-width", "1")
    rule(study, "class background", "class pool", "class unsure", "unsure", "unsure", "unsure")
    study("submit", "positive-holdout", "--out", "out")
    mask = pixels_of(study.folder / f"out/frozen/masks/{DRAWN_ON[0]}-r000-c000.png")
    assert [np.unique(mask[part]).tolist() for part in (SLIVER, ONLY_A, ONLY_B)] == [[0], [2], [1]]
    report = read(study, f"out/{REPORT}")
    assert report["rulings"]["settled_as"] == {"background": 1, "pool": 1, "unsure": 1}
    assert "disputes-without-ruling" not in codes(report)


def test_a_ruling_can_lift_a_crop_over_the_minimum_and_changes_no_object(study):
    flags = "--adjudicate", "--objects", "--model", "m=red.onnx", "--resamples=20", *PLAIN
    study("register", "holdout", *flags, "--minimum-positive-pixels", "100")
    rule(study, "target", "unsure", "background", "background")
    study("submit", "positive-holdout", "--out", "out")
    report = read(study, f"out/{REPORT}")
    assert report["samples"] == 1
    objects = report["results"]["m"]["objects"]
    assert objects["true_positives"] + objects["false_negatives"] == 1
    assert "rulings-settle-no-object" in codes(report)
    assert "recall-on-consensus-only" not in codes(report)


def test_rulings_that_do_not_belong_are_refused(study):
    def refused(code, *flags):
        return study("submit", "freeze-positive-holdout", *flags, code=code).err

    register(study, "--adjudicate")
    assert "rate serve holdout" in refused(2)
    with pytest.raises(InputError, match="their own labels"):
        described(study, " A")
    rule(study, "target", rater="B")
    assert "their own labels" in refused(2)
    rule(study, "class roof")
    assert "no label of the protocol" in refused(3)

    rule(study, "target", "target")
    log = study.folder / "rulings.jsonl"
    save(study.folder / "edited.jsonl", log.read_text().replace('"target"', '"background"', 1))
    assert "line 3: does not match its hash" in refused(3, "--rulings", "edited.jsonl")
    assert "is no log of rulings" in refused(2, "--rulings", "sites.csv")

    protocol = read(study, "protocol.json")
    save(study.folder / "wide.json", protocol | {"adjudication": {"minimum_width": 5}})
    assert "do not dispute under this protocol" in refused(3, "--protocol", "wide.json")
    save(study.folder / "old.json", protocol | {"schema_version": "1.0"})
    assert "adjudication" in refused(2, "--protocol", "old.json")
    save(study.folder / "none.json", protocol | {"adjudication": None})
    assert "allows no rulings" in refused(2, "--protocol", "none.json")

    save(study.folder / "review-b.json", read(study, "review-b.json") | {"reviewer": "c"})
    assert "rules on other reviews" in refused(3)


@pytest.mark.parametrize("change", ["total", "crop and total", "no log", "no trace"])
def test_an_evaluation_takes_no_count_of_rulings_on_trust(study, change):
    register(study, "--adjudicate")
    rule(study, "target", "unsure")
    study("submit", "freeze-positive-holdout", "--out", "frozen")
    frozen = Path(study.folder, "frozen")
    (frozen / "SHA256SUMS").unlink()
    report = read(study, f"frozen/{FREEZE}")
    if change.endswith("total"):
        report["rulings"]["unruled_regions"] = 0
    else:
        (frozen / "provenance/rulings.jsonl").unlink()
    if change == "crop and total":
        report["decisions"][2]["rulings"]["unruled_regions"] = 0
    if change == "no trace":
        report["rulings"] |= dict.fromkeys(["adjudicator", "sha256", "log_head"])
    save(frozen / FREEZE, report)
    code = 2 if change == "no log" else 3
    assert "rulings" in study("submit", "evaluate-positive-holdout", "frozen", code=code).err
