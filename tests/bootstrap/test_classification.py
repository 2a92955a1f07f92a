"""Precision, recall, F1 and accuracy from a label and a prediction, against scikit-learn."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from jobs.bootstrap import estimate
from jobs.stats import Design
from jobs.stats.draws import Draws
from services.errors import InputError


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(2)
    truth = random.choice(["cat", "dog", "fox"], 200)
    columns = {"site": np.arange(200) % 10, "w": random.uniform(1, 5, 200), "truth": truth}
    for model, right in (("old", 0.5), ("new", 0.8)):
        columns[model] = np.where(random.random(200) < right, truth, random.choice(["cat", "dog"], 200))
    return pl.DataFrame(columns)


def by_sklearn(rows, kind, model, weights, positive="cat"):
    if kind == "accuracy":
        return metrics.accuracy_score(rows["truth"], rows[model], sample_weight=weights)
    score = getattr(metrics, f"{kind}_score")
    return score(rows["truth"] == positive, rows[model] == positive, sample_weight=weights)


def test_the_flags_give_four_figures_a_model_and_their_paired_differences(jobs, rows):
    rows.write_csv(jobs.folder / "t.csv")
    flags = ["--label", "truth", "--prediction", "old", "new", "--positive", "cat", "--resamples", 5]
    flags += ["--cluster", "site", "--weight", "w", "--json"]
    found = jobs.here("submit", "bootstrap", "t.csv", *flags).json()["estimates"]
    assert len(found) == 12
    weights = rows["w"].to_numpy()
    draws = Draws(Design((10,)), "rao-wu", 0).multiplicities(0, 5)[:, rows["site"]]
    for kind in ("precision", "recall", "f1", "accuracy"):
        assert found[f"{kind}_old"]["estimate"] == pytest.approx(by_sklearn(rows, kind, "old", weights))
        gains = []
        for drawn in draws * weights:
            gains.append(by_sklearn(rows, kind, "new", drawn) - by_sklearn(rows, kind, "old", drawn))
        difference = found[f"{kind}_new_minus_old"]
        assert difference["se"] == pytest.approx(np.std(gains, ddof=1))
        assert difference["interval_method"] == "korn-graubard"

    flags += ["--positive", "dog"]
    found = jobs.here("submit", "bootstrap", "t.csv", *flags).json()["estimates"]
    assert found["f1_dog_new"]["estimate"] == pytest.approx(by_sklearn(rows, "f1", "new", weights, "dog"))


@pytest.mark.parametrize(
    ("label", "prediction", "positive"),
    [
        ([1, 1, 1, 0], [1, 0, 0, 1], None),
        (["Yes", "yes", "yes", "no"], [True, False, False, True], None),
        (["yes", "yes", "yes", "no"], ["yes", "no", "no", "yes"], "yes"),
        ([0, 0, 0, 1], [0, 1, 1, 0], 0),
        ([2, 2, 2, 7], [2.0, 1.0, 7.0, 2.0], 2),
    ],
)
def test_classes_are_read_as_users_write_them(label, prediction, positive):
    keys = {"label": "y", "prediction": "p", "positive": positive}
    asked = {kind: {"kind": kind, **keys} for kind in ("precision", "recall", "f1")}
    found = estimate({"y": label, "p": prediction}, asked, resamples=2)
    assert [each.estimate for each in found.values()] == pytest.approx([1 / 2, 1 / 3, 2 / 5])
    assert [each.rows for each in found.values()] == [2, 3, 4]


def test_a_model_that_predicts_nothing_has_no_precision():
    asked = {kind: {"kind": kind, "label": "y", "prediction": "s > 1"} for kind in ("precision", "f1")}
    found = estimate({"y": [1, 1, 0], "s": [0.2, 0.9, 0.4]}, asked, resamples=2)
    assert (found["precision"].estimate, found["f1"].estimate) == (None, 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "classes other than 0 and 1, such as cat, dog, fox"),
        ({"positive": "cats"}, "Did you mean 'cat'"),
        ({"label": "site", "prediction": "w", "kind": "accuracy"}, "give its threshold"),
        ({"prediction": "site"}, "'cat' is not '0'"),
    ],
)
def test_classes_that_cannot_be_meant_are_refused(rows, keys, message):
    with pytest.raises(InputError, match=message):
        estimate(rows, {"f1": {"kind": "f1", "label": "truth", "prediction": "new"} | keys})
