import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, jaccard_score, precision_score, roc_auc_score

from jobs.ink_validation.scoring.estimands import TITLES, estimands_of
from jobs.stats import DEFAULT_METHOD, Design, Sample, difference, korn_graubard, share_interval
from jobs.stats.draws import Draws


def weighted_metrics(values, ink, weights):
    predicted, scores = values >= 128, (values / np.float32(255)).astype(float)
    return [
        roc_auc_score(ink, scores, sample_weight=weights),
        balanced_accuracy_score(ink, predicted, sample_weight=weights),
        np.average(predicted[~ink], weights=weights[~ink]),
        f1_score(ink, predicted, sample_weight=weights),
        np.average(scores[ink], weights=weights[ink]) - np.average(scores[~ink], weights=weights[~ink]),
        np.average(predicted[ink], weights=weights[ink]),
        precision_score(ink, predicted, sample_weight=weights),
        jaccard_score(ink, predicted, sample_weight=weights),
    ]


def test_errors_are_those_of_resampling_whole_masked_tiles_for_both_maps_at_once(validate, scene):
    prediction, labels, noise = scene
    mask = np.ones_like(labels)
    mask[:25, :17] = False
    rows, columns = np.nonzero(mask)
    cells, tile = np.unique(rows // 10 * 100 + columns // 10, return_inverse=True)
    draws = Draws(Design((len(cells),)), "rao-wu", 3).multiplicities(0, 8)
    own, control = (
        np.array([weighted_metrics(each[mask], labels[mask], draw[tile]) for draw in draws])
        for each in (prediction, noise)
    )

    found = validate(prediction, labels, mask, {"c": noise}, tile_size=10, resamples=8, seed=3)["intervals"]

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

    report = validate(values, labels, tile_size=8, resamples=30, method="rao-wu")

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


@pytest.mark.parametrize("method", ["rao-wu", DEFAULT_METHOD])
@pytest.mark.parametrize("inked", [1, 3, 10])
def test_blank_tiles_lend_no_trust_to_figures_that_need_ink(validate, inked, method):
    labels = np.zeros((100, 100), bool)
    labels[2:8, : 10 * inked] = True
    scores = 0.7 * np.random.default_rng(0).random(labels.shape) + 0.3 * labels

    found = validate(scores, labels, controls={"c": scores[::-1]}, tile_size=10, method=method)["intervals"]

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


def by_tile(flags, side=8):
    return flags.reshape(-1, side, flags.shape[1] // side, side).sum(axis=(1, 3)).ravel()


def test_a_share_gets_the_interval_of_its_tiles_counts(validate, scene):
    prediction, labels, _ = scene
    predicted = prediction >= 128

    found = validate(prediction, labels, tile_size=8)["intervals"]

    assert found["method"] == DEFAULT_METHOD
    estimates = found["prediction"]["metrics"]
    assert {each["interval_method"] for each in estimates.values()} == {DEFAULT_METHOD}
    for name, whole in (("recall", labels), ("false_positive_rate", ~labels)):
        expected = share_interval(by_tile(predicted & whole), by_tile(whole), unit=1)
        assert estimates[name]["ci"] == pytest.approx(expected)
    iou_limits = np.array(estimates["iou"]["ci"])
    assert estimates["f1"]["ci"] == pytest.approx(2 * iou_limits / (1 + iou_limits))


def test_a_perfect_map_has_intervals_with_width_except_under_rao_wu(validate, scene):
    _, labels, _ = scene
    new, old = (
        validate(labels, labels, tile_size=8, **method)["intervals"]["prediction"]["metrics"]
        for method in ({}, {"method": "rao-wu"})
    )
    low, high = new.pop("false_positive_rate")["ci"]
    assert low == 0 < high < 0.1
    for name, estimate in new.items():
        low, high = estimate["ci"]
        assert 0.8 < low < high == 1 and not estimate["descriptive"]
        assert old[name]["ci"] == [1, 1] and old[name]["descriptive"]


def test_the_auc_of_a_binary_map_has_the_interval_of_the_balanced_accuracy_that_it_equals(validate, scene):
    prediction, labels, noise = scene
    found = validate(prediction >= 128, labels, None, {"c": noise >= 128}, tile_size=8)["intervals"]
    for estimates in (found["prediction"]["metrics"], found["controls"][0]["primary_minus_control"]):
        assert estimates["roc_auc"]["ci"] == pytest.approx(estimates["balanced_accuracy"]["ci"], abs=5e-4)


def test_with_many_tiles_the_aucs_interval_is_close_to_the_bootstraps(validate):
    random = np.random.default_rng(0)
    labels = random.random((128, 128)) < 0.3
    scores = (0.6 * random.random(labels.shape) + 0.1 * labels).astype("f4")
    new, old = (
        validate(scores, labels, tile_size=2, resamples=1000, method=method)["intervals"]["prediction"]
        for method in (DEFAULT_METHOD, "rao-wu")
    )
    auc = old["metrics"]["roc_auc"]
    assert new["metrics"]["roc_auc"]["ci"] == pytest.approx(auc["ci"], abs=0.2 * auc["se"])


@pytest.mark.parametrize(("metric", "blank_tiles"), [("f1", 0), ("roc_auc", 60), ("balanced_accuracy", 60)])
def test_two_perfect_maps_differ_by_what_the_enlarged_imagined_tile_could_do(validate, metric, blank_tiles):
    labels = np.zeros((8, 8 * (20 + blank_tiles)), bool)
    labels[:2, : 8 * 20] = True
    report = validate(labels, labels, None, {"c": labels}, tile_size=8)
    low, high = report["intervals"]["controls"][0]["primary_minus_control"][metric]["ci"]

    # The imagined tile is 0.2 of one of 20 inked tiles, or 0.4 for a perfect F1.
    size = (0.4 if metric == "f1" else 0.2) / 20
    t_of_19 = 2.093024
    # Guessing on one tile costs half of it. For F1, it adds 24 pixels of false ink to a whole of 640.
    failure = 24 / (640 + 24) if metric == "f1" else 0.5 / 20
    margin = (1 + t_of_19) * size / (1 + size) + 1.96**2 / 3 * failure
    assert [-low, high] == pytest.approx([margin] * 2, rel=0.005)


@pytest.mark.parametrize(("failing_class", "tile_count"), [(1, 60), (0, 20)], ids=["missed ink", "false ink"])
def test_a_map_that_was_lucky_with_its_failures_is_not_above_a_steady_one(failing_class, tile_count):
    """One gets a class all wrong on 3% of the tiles, and the other 3% of it on each. So they are tied."""
    random = np.random.default_rng(0)
    tiles = Sample.of_clusters(tile_count)
    held = []
    for _ in range(50):
        pixels = [np.full(tile_count, 10_000), 100 * np.ceil(random.lognormal(2, 1, tile_count))]
        by_map = []
        for wrong_share in (random.random(tile_count) < 0.03, 0.03):
            counts = np.zeros((2, tile_count, 2), int)  # by class, tile and bin
            counts[0, :, 0], counts[1, :, 1] = pixels
            wrong = np.rint(wrong_share * pixels[failing_class]).astype(int)
            counts[failing_class, :, failing_class] -= wrong
            counts[failing_class, :, 1 - failing_class] += wrong
            by_map.append(estimands_of(tiles, counts, counts[:, :, 1].astype(float), 1, 0.0))
        gaps = [difference(by_map[0][metric], by_map[1][metric]) for metric in TITLES]
        limits = [korn_graubard.limits(tiles.design, gap.shares, 0.95, is_paired=True) for gap in gaps]
        held.append([low <= 0 <= high for low, high in limits])
    assert np.mean(held, axis=0).min() >= 0.91
