import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

from jobs.ink_validation.scoring.estimands import TITLES
from jobs.stats import Design
from jobs.stats.draws import Draws


def weighted_metrics(values, ink, weights):
    predicted, scores = values >= 128, (values / np.float32(255)).astype(float)
    return [
        roc_auc_score(ink, scores, sample_weight=weights),
        balanced_accuracy_score(ink, predicted, sample_weight=weights),
        np.average(predicted[~ink], weights=weights[~ink]),
        f1_score(ink, predicted, sample_weight=weights),
        np.average(scores[ink], weights=weights[ink]) - np.average(scores[~ink], weights=weights[~ink]),
    ]


def test_errors_are_those_of_resampling_whole_masked_tiles_for_both_maps_at_once(validate, scene):
    prediction, labels, noise = scene
    mask = np.ones_like(labels)
    mask[:25, :17] = False
    rows, columns = np.nonzero(mask)
    cells, tile = np.unique(rows // 10 * 100 + columns // 10, return_inverse=True)
    draws = Draws(Design((len(cells),)), "rao-wu", 3).multiplicities(0, 30)
    own, control = (
        np.array([weighted_metrics(each[mask], labels[mask], draw[tile]) for draw in draws])
        for each in (prediction, noise)
    )

    found = validate(prediction, labels, mask, {"c": noise}, tile_size=10, resamples=30, seed=3)["intervals"]

    assert found["tiles"] == len(cells) == 33
    for estimates, resampled in (
        (found["prediction"]["metrics"], own),
        (found["controls"][0]["metrics"], control),
        (found["controls"][0]["primary_minus_control"], own - control),
    ):
        assert [estimates[name]["se"] for name in TITLES] == pytest.approx(resampled.std(axis=0, ddof=1))
    assert found["controls"][0]["primary_minus_control"]["roc_auc"]["verdict"] == "above"


@pytest.mark.parametrize(
    "squeeze",
    [
        lambda even: even,
        lambda even: even**9 / 1e6,
        lambda even: 1 - 1e-4 * (1 - even),
        lambda even: np.maximum(even - 0.8, 0),
        lambda even: (even * 900).astype(np.uint16),
    ],
)
def test_binning_keeps_the_interval_of_scores_in_a_sliver_of_the_range(validate, scene, squeeze):
    _, labels, _ = scene
    values = squeeze(np.random.default_rng(0).random(labels.shape) ** (1 - 0.6 * labels))
    values = values if values.dtype == np.uint16 else values.astype(np.float32)
    rows, columns = np.indices(labels.shape).reshape(2, -1)
    exact = [
        roc_auc_score(labels.ravel(), values.ravel(), sample_weight=draw[rows // 8 * 8 + columns // 8])
        for draw in Draws(Design((48,)), "rao-wu", 0).multiplicities(0, 30)
    ]

    report = validate(values, labels, tile_size=8, resamples=30)

    found = report["intervals"]["prediction"]
    auc = found["metrics"]["roc_auc"]
    assert abs(found["roc_auc_binning_error"]) < 2e-4
    assert auc["se"] == pytest.approx(np.std(exact, ddof=1), rel=0.01)
    assert auc["estimate"] == report["evaluation"]["roc_auc"] == pytest.approx(np.mean(auc["ci"]), abs=1e-12)


def test_one_tile_gives_no_interval_and_a_few_a_descriptive_one(validate, scene):
    one, few = (
        validate(*scene[:2], tile_size=size)["intervals"]["prediction"]["metrics"] for size in (64, 32)
    )
    assert one["roc_auc"]["ci"] is None and one["roc_auc"]["warnings"]
    assert few["roc_auc"]["ci"] and few["roc_auc"]["descriptive"]


@pytest.mark.parametrize("inked", [1, 3, 10])
def test_blank_tiles_lend_no_trust_to_figures_that_need_ink(validate, inked):
    labels = np.zeros((100, 100), bool)
    labels[2:8, : 10 * inked] = True
    scores = 0.7 * np.random.default_rng(0).random(labels.shape) + 0.3 * labels

    found = validate(scores, labels, controls={"c": scores[::-1]}, tile_size=10)["intervals"]

    for estimates in (found["prediction"]["metrics"], found["controls"][0]["primary_minus_control"]):
        rate = estimates.pop("false_positive_rate")
        assert (rate["clusters"], rate["descriptive"]) == (100, False)
        for each in estimates.values():
            assert (each["clusters"], each["degrees_of_freedom"]) == (inked, inked - 1 or None)
            assert (each["ci"] is None, each["descriptive"]) == (inked == 1, inked < 10)


def test_tiles_double_until_they_are_few_enough(validate):
    labels = np.random.default_rng(0).random((130, 130)) < 0.5
    found = validate(labels, labels, tile_size=1)["intervals"]
    assert (found["requested_tile_size"], found["tile_size"], found["tiles"]) == (1, 4, 33**2)
