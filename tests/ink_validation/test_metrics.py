import csv
import hashlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from jobs.formats.maps import base
from jobs.ink_validation.scoring import float_scores, spool
from jobs.ink_validation.scoring.tally import twice_wins


def scaled(values):
    return values.astype(np.float32) / np.float32({"uint8": 255, "uint16": 65535}.get(values.dtype.name, 1))


def by_scikit_learn(scores, ink, threshold):
    predicted, scores = scores >= np.float32(threshold), scores.astype(float)
    tn, fp, fn, tp = metrics.confusion_matrix(ink, predicted).ravel().tolist()
    return {"tp": tp, "tn": tn, "fp": fp, "fn": fn}, {
        "roc_auc": metrics.roc_auc_score(ink, scores),
        "precision": metrics.precision_score(ink, predicted) if predicted.any() else None,
        "recall": metrics.recall_score(ink, predicted),
        "specificity": tn / (tn + fp),
        "false_positive_rate": fp / (tn + fp),
        "f1": metrics.f1_score(ink, predicted),
        "iou": metrics.jaccard_score(ink, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(ink, predicted),
        "brier": metrics.brier_score_loss(ink, scores),
        "ink_probability_mean": scores[ink].mean(),
        "background_probability_mean": scores[~ink].mean(),
        "ink_background_margin": scores[ink].mean() - scores[~ink].mean(),
    }


SPREADS = {
    "even": lambda even: even,
    "five values": lambda even: np.round(4 * even) / 4,
    "half zeros of either sign": lambda even: np.where(even < 0.5, np.copysign(0, even - 0.25), even),
    "tiny": lambda even: even**60,
    "a sliver around one half": lambda even: 0.5 + 1e-6 * (even - 0.5),
    "saturated": lambda even: 1 - even**12,
    "constant": lambda even: np.full_like(even, 0.5),
}


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32", "float64"])
@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(1, 40), st.integers(2, 40)),
    spread=st.sampled_from(list(SPREADS)),
    threshold=st.sampled_from([0, 0.1, 0.25, 0.5, 0.7, 128 / 255, 1]),
    tile_size=st.sampled_from([5, 16, 256]),
    few_keys=st.sampled_from([100, 2**17]),
)
def test_every_metric_agrees_with_scikit_learn(
    validate, dtype, seed, shape, spread, threshold, tile_size, few_keys
):
    random = np.random.default_rng(seed)
    labels, mask = random.random(shape) < random.random(), random.random(shape) < 0.8
    labels[0, :2], mask[0, :2] = (True, False), True
    values = SPREADS[spread](random.random(shape) ** (1 - 0.5 * labels))
    values = (np.rint(values * np.iinfo(dtype).max) if "int" in dtype else values).astype(dtype)
    with (
        mock.patch.object(base, "STRIP_PIXELS", 130),
        mock.patch.object(float_scores, "FEW_KEYS", few_keys),
        mock.patch.object(spool, "KEYS_AT_ONCE", 50),
    ):
        found = validate(values, labels, mask, threshold=threshold, tile_size=tile_size)["evaluation"]
    confusion, expected = by_scikit_learn(scaled(values)[mask], labels[mask], threshold)
    assert found["confusion"] == confusion
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_more_than_2_to_the_24_pixels_in_one_class_lose_nothing(validate, dtype):
    """scikit-learn gets each distinct pixel once, with its count as a weight."""
    random = np.random.default_rng(2)
    labels = random.random((100, 4099)) < 0.02
    values = random.random(labels.shape) ** (1 - 0.5 * labels)
    values[random.random(labels.shape) < 0.3] = 0.25
    values = (255 * values if dtype == "uint8" else values).astype(dtype)
    repeats = random.integers(38, 50, len(labels))

    found = validate(values.repeat(repeats, axis=0), labels.repeat(repeats, axis=0))["evaluation"]

    ink, scores, weights = labels.ravel(), scaled(values).ravel().astype(float), repeats.repeat(4099)
    assert found["ground_truth_background_pixels"] == weights[~ink].sum() > 2**24
    assert found["confusion"]["tn"] == weights[~ink & (scores < 0.5)].sum()
    for name, expected in {
        "roc_auc": metrics.roc_auc_score(ink, scores, sample_weight=weights),
        "brier": metrics.brier_score_loss(ink, scores, sample_weight=weights),
        "background_probability_mean": np.average(scores[~ink], weights=weights[~ink]),
    }.items():
        assert found[name] == pytest.approx(expected, rel=0, abs=1e-12)


def test_pairs_are_counted_past_the_range_of_int64():
    assert twice_wins([2**31, 0], [0, 2**31]) == 2**63


@pytest.mark.parametrize(("is_ink", "missing"), [(False, "ink"), (True, "background")])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_one_class_gives_nulls_with_reasons(validate, is_ink, missing, dtype):
    zeros = np.zeros((20, 20), dtype)
    report = validate(zeros, np.full((20, 20), is_ink), controls={"c": zeros}, tile_size=4)
    nulls = {name for name, value in report["evaluation"].items() if value is None}
    assert {"roc_auc", "balanced_accuracy", "precision", "ink_background_margin"} <= nulls
    assert set(report["undefined"]["prediction"]) == nulls
    assert report["undefined"]["control c"]["roc_auc"] == f"The mask holds no {missing}."
    assert report["controls"][0]["primary_minus_control_roc_auc"] is None
    assert report["intervals"]["prediction"]["metrics"]["roc_auc"]["ci"] is None


def test_controls_are_sorted_and_subtracted_from_the_prediction(validate, scene):
    prediction, labels, noise = scene
    report = validate(prediction, labels, controls={"b": noise, "a": 255 - prediction})
    assert [each["name"] for each in report["controls"]] == ["a", "b"]
    assert report["controls"][1]["metrics"] == validate(noise, labels)["evaluation"]
    for control in report["controls"]:
        for name in ("roc_auc", "balanced_accuracy", "ink_background_margin"):
            assert (
                control[f"primary_minus_control_{name}"]
                == report["evaluation"][name] - control["metrics"][name]
            )


def test_the_arrays_digest_follows_its_recipe_whatever_the_storage(validate, scene):
    prediction, labels, noise = scene
    mask = noise > 40
    arrays = {
        "prediction": scaled(prediction).astype("<f4"),
        "labels": labels.astype("u1"),
        "validation_mask": mask.astype("u1"),
        "control:z": scaled(noise).astype("<f4"),
        "control:é": scaled(prediction[::-1]).astype("<f4"),
    }
    digest = hashlib.sha256()
    for name, array in arrays.items():
        digest.update(len(name.encode()).to_bytes(8, "big") + name.encode())
        for number in (array.ndim, *array.shape):
            digest.update(number.to_bytes(8, "big"))
        digest.update(array.tobytes())

    controls = {"é": prediction[::-1], "z": noise}
    stored_otherwise = np.asfortranarray(scaled(prediction).astype(">f8")), 255 * labels, mask.astype(float)
    with mock.patch.object(base, "STRIP_PIXELS", 500):
        reports = [validate(*maps, controls) for maps in ((prediction, labels, mask), stored_otherwise)]
    assert [each["evaluated_arrays_sha256"] for each in reports] == [digest.hexdigest()] * 2


def test_a_real_segment_gives_its_independent_results(validate, shared_data):
    folder = shared_data / "ink" / "segment"
    first, *others = rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    report = validate(
        folder / first["file"],
        folder / "inklabels.png",
        folder / "validation_mask.png",
        {each["file"]: folder / each["file"] for each in others},
        label_scale="uint8",
        label_threshold=0.5,
    )
    found = {first["file"]: report["evaluation"]} | {
        each["name"]: each["metrics"] for each in report["controls"]
    }
    for row in rows:
        assert round(found[row["file"]]["roc_auc"], 6) == float(row["roc_auc"])
        assert found[row["file"]]["confusion"] == {name: int(row[name]) for name in ("tp", "tn", "fp", "fn")}
