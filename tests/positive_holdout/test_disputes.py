"""The consensus, the disputed pixels, and each figure's range, against plain loops over tiny crops."""

import json
import shutil
from collections import Counter
from itertools import product
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.formats.regions import runs_of
from jobs.positive_holdout.disputes.ranges import accuracy_range, mean_iou_range, rate_range
from jobs.positive_holdout.disputes.stage import count_disputes
from jobs.positive_holdout.labels.crop_labels import Labels, Opinion
from jobs.positive_holdout.labels.schemas import ExactSample, Region
from jobs.positive_holdout.scoring.rates import IOU, RATES, Confusion
from tests.support.imported import CROPS, PLAIN, evaluate, imported_study, in_tile, marked_by_red, said_by
from tests.support.studies import Study

PIXELS = 6
CLASSES = {"a": 0, "b": 3, "c": 4, "d": 254}
RULES = st.sampled_from(["unanimous", "majority"])


def labels_of(votes, rule, classes=None, no_data=None):
    """`votes` has a row for each reviewer. 255 is a pixel that the reviewer left alone."""
    opinions = []
    for row in votes:
        if classes:
            regions = {
                "classes": {name: Region(mask=runs_of(row == value)) for name, value in classes.items()}
            }
        else:
            regions = {
                "positive": Region(mask=runs_of(row == 1)),
                "background": Region(mask=runs_of(row == 0)),
            }
        sample = ExactSample(
            id="crop",
            image_sha256="0" * 64,
            full_image_inspected=True,
            decision="approve-positive",
            **regions,
        )
        opinions.append(Opinion(review="review", reviewer="script", sample=sample))
    return Labels(
        size=(votes.shape[1], 1),
        opinions=opinions,
        minimum_positive_pixels=0,
        complete=False,
        no_data=None if no_data is None else runs_of(no_data),
        classes=classes,
        consensus=rule,
    )


def plain_consensus(column, rule):
    [(value, support)] = Counter(column.tolist()).most_common(1)
    has_won = support == len(column) if rule == "unanimous" else 2 * support > len(column)
    return value if has_won else 255


def confusion(mask, prediction, value):
    kinds = Counter(
        (label == value, said == value) for label, said in zip(mask, prediction, strict=True) if label != 255
    )
    return Confusion(kinds[True, True], kinds[True, False], kinds[False, True], kinds[False, False])


def ends(values):
    defined = [value for value in values if value is not None]
    return (min(defined), max(defined)) if defined else None


@given(st.integers(1, 6), RULES, st.integers(0, 10_000))
def test_a_pixel_is_scored_where_all_or_more_than_half_of_the_reviewers_agree(reviewers, rule, seed):
    votes = np.random.default_rng(seed).choice([0, 3, 254, 255], (reviewers, 40), p=[0.55, 0.25, 0.1, 0.1])
    labels = labels_of(votes, rule, CLASSES)
    mask, _ = labels.decide(labels.marks())
    assert mask[0].tolist() == [plain_consensus(column, rule) for column in votes.T]


@given(st.integers(2, 4), RULES, st.integers(0, 10_000))
def test_the_range_of_a_targets_rate_is_what_trying_every_outcome_gives(reviewers, rule, seed):
    random = np.random.default_rng(seed)
    votes = random.choice([0, 1, 255], (reviewers, PIXELS), p=[0.4, 0.45, 0.15])
    no_data = random.random(PIXELS) < 0.1
    prediction, other = random.choice([0, 1, 255], (2, PIXELS), p=[0.47, 0.47, 0.06]).astype(np.uint8)
    found = count_disputes(labels_of(votes, rule, no_data=no_data), [prediction[None], other[None]])

    mask = np.array([plain_consensus(column, rule) for column in votes.T])
    is_marked = (votes == 1).any(axis=0) & ~no_data
    is_disputed = is_marked & (mask == 255)
    assert found.of_all == (is_marked.sum(), (is_marked & (votes == 1).all(axis=0)).sum(), is_disputed.sum())

    is_out = no_data | (prediction == 255) | (other == 255)
    mask[is_out] = 255
    choices = [
        (0, 1) if is_open else (label,) for label, is_open in zip(mask, is_disputed & ~is_out, strict=True)
    ]
    outcomes = [confusion(outcome, prediction, 1) for outcome in product(*choices)]
    for rate in RATES:
        wanted = ends(map(rate.of, outcomes))
        assert rate_range(rate, confusion(mask, prediction, 1), found.undecided[0][0]) == wanted


@given(st.integers(2, 4), RULES, st.integers(0, 10_000))
def test_no_outcome_of_the_disputed_classes_leaves_a_range(reviewers, rule, seed):
    random = np.random.default_rng(seed)
    values = list(CLASSES.values())
    votes = random.choice([*values, 255], (reviewers, PIXELS), p=[0.5, 0.25, 0.1, 0.05, 0.1])
    prediction = random.choice(values, PIXELS, p=[0.5, 0.3, 0.15, 0.05]).astype(np.uint8)
    found = count_disputes(labels_of(votes, rule, CLASSES), [prediction[None]])
    [undecided] = found.undecided

    mask = [plain_consensus(column, rule) for column in votes.T]
    choices = []
    for label, column in zip(mask, votes.T, strict=True):
        given_classes = set(column.tolist()) - {255}
        choices.append(given_classes if label == 255 and len(given_classes) > 1 else {label})
    assert found.of_all.disputed == sum(len(each) > 1 for each in choices)

    scored = [confusion(mask, prediction, value) for value in values]
    outcomes = [[confusion(outcome, prediction, value) for value in values] for outcome in product(*choices)]
    for place, value in enumerate(values):
        assert found.by_class[place].marked == (votes == value).any(axis=0).sum()
        assert found.by_class[place].disputed == sum(len(each) > 1 and value in each for each in choices)
        for rate in RATES:
            wanted = ends(rate.of(outcome[place]) for outcome in outcomes)
            assert rate_range(rate, scored[place], undecided[place]) == wanted

    pixels = sum(outcomes[0][0])
    if pixels == 0:
        assert accuracy_range(scored, undecided) is mean_iou_range(scored, undecided) is None
        return
    accuracies = [sum(of_class.tp for of_class in outcome) / pixels for outcome in outcomes]
    assert accuracy_range(scored, undecided) == ends(accuracies)
    low, high = mean_iou_range(scored, undecided)
    for outcome in outcomes:
        mean = fmean(iou for iou in map(IOU.of, outcome) if iou is not None)
        assert low - 1e-12 <= mean <= high + 1e-12


def test_the_page_the_terminal_and_the_report_give_the_disputed_share(jobs, tmp_path, tmp_path_factory):
    shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), tmp_path, dirs_exist_ok=True)
    disputes = evaluate(jobs, "--model=m=red.onnx", *PLAIN)["disputes"]

    def stacked(pixels_of):
        return np.stack([pixels_of(crop) for crop in CROPS])

    by_any = stacked(lambda crop: in_tile(crop, said_by(crop, "a")))
    by_all = stacked(lambda crop: in_tile(crop, said_by(crop, "b")))
    predicted = stacked(marked_by_red)
    share = 1 - by_all.sum() / by_any.sum()
    assert disputes["disputed_share"] == pytest.approx(share)
    assert disputes["agreement"] == pytest.approx(1 - share)
    low, high = disputes["intervals"]["disputed_share"]["ci"]
    assert low < share < high
    # The model marks none of the disputed pixels.
    ious = [(truth & predicted).sum() / (truth | predicted).sum() for truth in (by_any, by_all)]
    assert disputes["ranges"]["m"]["pixel_iou"] == ious

    sentence = f"{share:.1%} of the marked pixels were disputed and left unscored."
    assert sentence in (tmp_path / "out/report.html").read_text()
    assert sentence in jobs("submit", "positive-holdout").out


def test_a_protocol_of_schema_1_has_no_consensus_rule(jobs, tmp_path):
    study = Study(tmp_path).declare_predictions()
    with study.edit("protocol.json") as protocol:
        protocol["consensus"] = "majority"
    assert "has no consensus" in jobs("submit", "positive-holdout", code=2).err

    with study.edit("protocol.json") as protocol:
        protocol["schema_version"] = "2.0"
    jobs("submit", "positive-holdout", "--out=out")
    report = json.loads((tmp_path / "out/positive-evaluation-report.json").read_text())
    codes = [note["code"] for note in report["limitation_codes"]]
    assert "majority-labels" in codes
    assert "recall-on-consensus-only" not in codes
    assert report["disputes"]["consensus"] == "majority"


def test_a_crop_that_a_dispute_puts_under_the_minimum_is_not_forgotten(jobs, tmp_path):
    study = Study(tmp_path).declare_predictions()
    squares = {"a": [[0, 0], [9, 0], [9, 9], [0, 9]], "b": [[10, 10], [19, 10], [19, 19], [10, 19]]}
    for reviewer, square in squares.items():
        with study.edit(f"review-{reviewer}.json") as review:
            for sample in review["samples"]:
                sample["decision"] = "defer"
            first, second, *_ = review["samples"]
            first.update(decision="approve-positive", positive_polygons=[square], background_polygons=[])
            both = list(squares.values())
            second.update(decision="approve-positive", positive_polygons=both, background_polygons=[])
    done = jobs("submit", "positive-holdout", "--out=out")
    disputes = json.loads((tmp_path / "out/positive-evaluation-report.json").read_text())["disputes"]
    assert (disputes["marked_pixels"], disputes["disputed_pixels"]) == (200, 0)
    assert disputes["under_the_minimum"] == {"crops": 1, "marked_pixels": 200, "disputed_pixels": 200}
    assert "too few agreed pixels, 50.0% were disputed" in done.out
