from unittest import mock

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.formats.maps import base
from services.errors import InputError

LABELS = np.array([[0, 1, 0, 1]], np.uint8)
SCORES = np.array([[0, 255, 127, 128]], np.uint8)
COMPLETE = {"held_out": True, "training_overlap": "none", "label_ancestry": "independent"}


def row(*values, dtype="uint8"):
    return np.array([values], dtype)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (SCORES, "uint8"),
        (SCORES.astype("int64"), "uint8"),
        (SCORES.astype("float32"), "uint8"),
        (SCORES.astype("uint16") * 257, "auto"),
        (SCORES.astype("int32") * 257, "uint16"),
        (SCORES / np.float32(255), "unit"),
    ],
)
def test_every_scale_gives_the_same_scores(validate, values, scale):
    report, plain = validate(values, LABELS, prediction_scale=scale), validate(SCORES, LABELS)
    assert report["evaluated_arrays_sha256"] == plain["evaluated_arrays_sha256"]
    assert report["evaluation"]["confusion"] == {"tp": 2, "tn": 2, "fp": 0, "fn": 0}


def test_a_score_on_the_threshold_is_ink_and_a_label_on_it_is_not(validate):
    values = row(0.7, 0.8, 0.6, 0.7, dtype="float32")  # float32's 0.7 is below float64's
    report = validate(values, values, threshold=0.7, label_scale="unit", label_threshold=0.7)
    assert report["evaluation"]["confusion"] == {"tp": 1, "tn": 1, "fp": 2, "fn": 0}


@pytest.mark.parametrize(
    ("labels", "scale"),
    [(row(127, 128, 0, 235), "uint8"), (row(32767, 32768, 0, 65535, dtype="uint16"), "uint16")],
)
def test_soft_labels_and_positive_masks_are_cut_and_recorded(validate, labels, scale):
    report = validate(
        SCORES, labels, row(1, 9, 0, 200), label_scale=scale, label_threshold=0.5, mask_rule="positive"
    )
    assert report["evaluation"]["confusion"] == {"tp": 2, "tn": 1, "fp": 0, "fn": 0}
    recorded = {"source_scale": scale, "binarization_threshold": 0.5, "binarization_comparison": ">"}
    assert report["inputs"]["labels"].items() >= recorded.items()
    assert report["inputs"]["validation_mask"]["source_rule"] == "positive"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"prediction": row(0, 1.5, 0, 1, dtype="f4")},
            r"row 0, column 1: 1.5 is outside.*--prediction-scale",
        ),
        ({"prediction": row(0, 1, -0.1, 1, dtype="f4")}, r"column 2: -0.1 is outside.*sigmoid"),
        ({"prediction": row(0, 1e300, 0, 1, dtype="f8")}, "is outside"),
        ({"prediction": row(0, np.nan, 0, 1, dtype="f2"), "mask": row(1, 0, 1, 1)}, "nan is not a number"),
        ({"prediction": row(0, 1, 0, 1, dtype="i8")}, "int64 values.*--prediction-scale"),
        (
            {"prediction": row(0, 300, 0, 1, dtype="u2"), "prediction_scale": "uint8"},
            r"300 is outside \[0, 255\]",
        ),
        (
            {"prediction": row(0, 0.9, 0, 1, dtype="f4"), "prediction_scale": "uint8"},
            "--prediction-scale auto",
        ),
        ({"prediction_scale": "uint16"}, "8-bit values, not uint16"),
        ({"prediction_scale": "unit"}, r"255 is outside \[0, 1\]"),
        ({"controls": {"c": row(0, 2, 0, 1, dtype="f4")}}, "controls/c, row 0, column 1"),
        ({"labels": row(0, 235, 0, 255)}, "235 is not allowed.*--label-scale uint8 --label-threshold 0.5"),
        ({"labels": row(0, 1, 0, 255)}, "255 is not allowed"),
        ({"labels": row(0, 0.5, 0, 1, dtype="f4")}, "--label-scale unit"),
        ({"labels": row(0, np.nan, 0, 1, dtype="f4")}, "not a number"),
        ({"label_scale": "uint8"}, "needs an explicit --label-threshold"),
        ({"label_scale": "uint8", "label_threshold": 127}, "--label-threshold is 127"),
        ({"label_threshold": 0.5}, "--label-scale"),
        ({"mask": row(0, 7, 255, 255)}, "--mask-rule positive"),
        ({"mask": row(1, np.nan, 1, 1, dtype="f4"), "mask_rule": "positive"}, "not a number"),
        ({"mask_threshold": 128}, "--mask-threshold is 128"),
        ({"mask_threshold": 0.5, "mask_rule": "positive"}, "two rules"),
        ({"nodata": ["255"]}, "Give INPUT=VALUE"),
        ({"nodata": ["labels=white"]}, "Give INPUT=VALUE"),
        ({"nodata": ["training-mask=9"]}, "no input of this run.*prediction, labels, validation-mask"),
        ({"nodata": ["labels=9", "labels=8"]}, "two values"),
        ({"paint_in_alpha": ["prediction"]}, "only for the labels and masks"),
        ({"paint_in_alpha": ["labels"]}, "has no transparency"),
        ({"paint_in_alpha": ["labels"], "nodata": ["labels=alpha"]}, "cannot be both"),
        ({"mask": row(0, 1, 0, 0), "nodata": ["prediction=255"]}, "nodata in prediction, so nothing"),
        ({"mask": row(0, 0, 0, 0)}, "the mask is empty"),
        ({"labels": row(0, 9, 0, 1), "mask": row(9, 1, 1, 1)}, "labels, row 0.*\nvalidation_mask, row 0"),
        ({"prediction": row(0, 1, 2)}, "has 1 rows by 4 columns.* has 1 rows by 3 columns.*--align top-left"),
        ({"prediction": SCORES.T}, "transposed"),
        ({"threshold": float("nan")}, "--threshold is nan"),
        ({"model_window": "17x256"}, "--model-window"),
        ({"model_window": "17x0x4"}, "--model-window"),
        ({"model_checkpoint_sha256": "abc"}, "64 hexadecimal"),
        ({"ground_truth_source_url": "labels.png"}, "whole URL"),
        ({"split_id": "a\nb", "resamples": 1}, "--split-id.*\nresamples is 1"),
        ({"controls": {"a": SCORES, "A": SCORES}}, "Two controls"),
        ({"controls": {"": SCORES}}, "NAME=FILE"),
        ({"controls": {str(each): SCORES for each in range(33)}}, "the limit is 32"),
    ],
)
def test_bad_input_gets_a_message_with_the_place_and_the_fix(validate, changes, message):
    with pytest.raises(InputError, match=message):
        validate(**{"prediction": SCORES, "labels": LABELS} | changes)


@pytest.mark.parametrize("text", ["17x64x32", "17,64,32", "17 X 64 X 32", "17×64×32"])
def test_the_window_is_read_as_people_type_it(validate, text):
    report = validate(SCORES, LABELS, model_window=text)
    assert (report["model"]["window_voxels_zyx"], report["intervals"]["tile_size"]) == ([17, 64, 32], 64)


def test_padded_labels_are_cropped_on_request_unless_masked_pixels_would_go(validate, scene):
    prediction, labels, _ = scene
    padded, mask = np.pad(labels, (0, 9), constant_values=True), np.pad(np.ones_like(labels), (0, 9))
    with mock.patch.object(base, "STRIP_PIXELS", 200):
        report, plain = validate(prediction, padded, mask, align="top-left"), validate(prediction, labels)
    assert report["alignment"] == {"rule": "top-left", "evaluated_shape": [48, 64]}
    assert report["inputs"]["labels"]["shape"] == [57, 73]
    assert report["evaluated_arrays_sha256"] == plain["evaluated_arrays_sha256"]

    mask[0, -1] = mask[-1, 0] = mask[-1, -1] = True
    with pytest.raises(InputError, match="would drop 3 masked pixels"):
        validate(prediction, padded, mask, align="top-left")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"held_out": False}, "--held-out"),
        ({"training_overlap": "unknown"}, "overlap is unknown"),
        ({"training_overlap": "present"}, "overlap is present"),
        ({"label_ancestry": "related"}, "ancestry is related"),
        ({"label_ancestry": "unknown"}, "ancestry is unknown"),
        ({"mask": LABELS}, "no background"),
        ({"controls": {}}, "--control"),
        ({"training_mask": row(0, 0, 0, 1)}, "overlaps 1 of the 4"),
    ],
)
def test_each_condition_alone_fails_the_gate(validate, changes, reason):
    report = validate(SCORES, LABELS, **COMPLETE | {"controls": {"c": 255 - SCORES}} | changes)
    (found,) = report["readiness_reasons"]
    assert reason in found and report["prize_evidence_ready"] is False


def test_a_prediction_that_is_always_wrong_passes_the_gate(validate):
    report = validate(255 - SCORES, LABELS, controls={"c": SCORES}, **COMPLETE)
    assert (report["evaluation"]["roc_auc"], report["prize_evidence_ready"]) == (0, True)


def test_likely_mistakes_are_warned_of(validate):
    warnings = " ".join(
        validate(LABELS, LABELS, None, {"c": LABELS}, training_mask=0 * LABELS, prediction_scale="uint8")[
            "warnings"
        ]
    )
    for words in (
        "as the prediction",
        "as the labels",
        "largest value is 1",
        "mask is empty",
        "No checkpoint",
    ):
        assert words in warnings


def test_a_copy_in_another_format_is_warned_of_and_another_map_is_not(validate, scene):
    prediction, labels, noise = scene
    controls = {"a": noise, "b": noise.astype("uint16") * 257, "c": prediction / np.float32(255)}
    assert validate(prediction, labels, controls=controls, model_checkpoint_sha256="a" * 64)["warnings"] == [
        "The control b scores exactly as the control a does. A copy tests nothing.",
        "The control c scores exactly as the prediction does. A copy tests nothing.",
    ]


def test_a_boolean_mask_that_tifffile_saved_as_min_is_white_is_warned_of(validate, tmp_path):
    tifffile.imwrite(tmp_path / "mask.tif", row(0, 0, 0, 1, dtype=bool))
    report = validate(SCORES, LABELS, tmp_path / "mask.tif")
    assert report["evaluation"]["pixels"] == 3
    assert "validation_mask is a min-is-white TIFF" in report["warnings"][0]


@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32), rows=st.integers(1, 30), columns=st.integers(1, 30), padding=st.integers(0, 4)
)
def test_overlap_and_nearness_agree_with_a_plain_loop(validate, seed, rows, columns, padding):
    random = np.random.default_rng(seed)
    mask, training = random.random((23, 19)) < 0.6, random.random((23 + padding, 19 + padding)) < 0.006
    near = sum(
        training[max(0, y - rows) : y + rows + 1, max(0, x - columns) : x + columns + 1].any()
        for y, x in np.argwhere(mask)
    )
    with mock.patch.object(base, "STRIP_PIXELS", 70):
        options = {"training_mask": training, "model_window": f"1x{rows}x{columns}", "align": "top-left"}
        found = validate(mask, mask, mask, tile_size=32, **options)["measured_training_overlap"]
    assert found["overlap_pixels"] == (mask & training[:23, :19]).sum()
    assert (found["within_window_pixels"], found["within_window_share"]) == (near, near / mask.sum())
