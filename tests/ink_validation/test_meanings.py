"""Each pixel is read as it was meant, or refused with advice that leads to the right figure."""

import re

import numpy as np
import pytest
import rasterio.shutil
from scipy.ndimage import gaussian_filter

from services.errors import InputError
from tests.ink_validation.files import (
    BITS,
    EVERYWHERE,
    HOLE,
    INK,
    NOISE,
    SCORES,
    WHITE,
    blurred,
    geotiff,
    holed,
    image,
    layer,
    through_jpeg,
)

UNIT = SCORES / np.float32(255)
MASK = 255 * (~HOLE).astype(np.uint8)
SOFT = {"label_scale": "uint8", "label_threshold": 0.5}


def confusion(scored, predicted=SCORES >= 128):
    return {
        "tp": (scored & INK & predicted).sum(),
        "tn": (scored & ~INK & ~predicted).sum(),
        "fp": (scored & ~INK & predicted).sum(),
        "fn": (scored & INK & ~predicted).sum(),
    }


@pytest.fixture
def run(validate):
    def run(**changes):
        return validate(**{"prediction": SCORES, "labels": BITS, "mask": EVERYWHERE} | changes)

    return run


def codes(report):
    return [each["code"] for each in report["warning_codes"]]


def advised(message, condition):
    """The options that the message tells the user to pass under this condition."""
    (flags,) = re.findall(rf"{condition}.*?pass (--.*?)(?:[.,] |\.$)", message)
    options = {}
    for flag, value in re.findall(r"--([a-z-]+) (\S+)", flags):
        if flag in ("nodata", "paint-in-alpha"):
            value = [value]
        options[flag.replace("-", "_")] = float(value) if flag.endswith("threshold") else value
    return options


TAGGED = {
    "labels, 255": {"labels": geotiff(holed(BITS, 255), nodata=255)},
    "labels, −9999": {"labels": geotiff(holed(INK, -9999, "i2"), nodata=-9999)},
    "labels, NaN": {"labels": geotiff(holed(INK, np.nan, "f4"), nodata=np.nan)},
    "labels, mask band": {"labels": geotiff(WHITE, valid=~HOLE)},
    "labels, PNG key": {"labels": image(holed(WHITE, 128), transparency=128)},
    "soft labels, 255": {"labels": geotiff(holed(200 * BITS, 255), nodata=255), **SOFT},
    "prediction, 255": {"prediction": geotiff(holed(SCORES, 255), nodata=255)},
    "prediction, 65535": {"prediction": geotiff(holed(SCORES.astype("u2") * 257, 65535), nodata=65535)},
    "prediction, −9999": {"prediction": geotiff(holed(UNIT, -9999), nodata=-9999)},
    "prediction, NaN": {"prediction": geotiff(holed(UNIT, np.nan), nodata=np.nan)},
    "prediction, mask band": {"prediction": geotiff(holed(SCORES, 0), valid=~HOLE)},
    "prediction, PNG key": {"prediction": image(holed(SCORES, 255), transparency=255)},
    "prediction, a stated 0": {"prediction": holed(SCORES, 0), "nodata": ["prediction=0"]},
    "control, 255": {"controls": {"c": geotiff(holed(NOISE, 255), nodata=255)}},
    "every control, NaN": {"controls": {"c": holed(UNIT, np.nan)}, "nodata": ["controls=NaN"]},
    "one control, NaN": {"controls": {"a b": holed(UNIT, np.nan)}, "nodata": ["controls/a b=nan"]},
}


@pytest.mark.parametrize("case", TAGGED)
def test_nodata_is_scored_in_no_map_and_is_counted(run, case):
    report = run(**TAGGED[case])

    assert report["evaluation"]["confusion"] == confusion(~HOLE)
    assert report["evaluation"]["roc_auc"] == run(mask=~HOLE)["evaluation"]["roc_auc"]
    assert all(each["metrics"]["pixels"] == (~HOLE).sum() for each in report["controls"])
    known_ink = 0 if "labels" in case else (INK & HOLE).sum()
    assert report["nodata"] == {"unscored_pixels": HOLE.sum(), "unscored_ink_pixels": known_ink}
    assert "ink-unscored" in codes(report)


def test_pixels_that_two_inputs_lack_are_counted_once_and_only_inside_the_mask(run):
    mask = EVERYWHERE.copy()
    mask[:16] = False
    report = run(**TAGGED["labels, 255"], **TAGGED["prediction, NaN"], mask=mask)
    assert report["nodata"]["unscored_pixels"] == 16 * 24
    for name in ("labels", "prediction"):
        assert report["inputs"][name]["nodata"] == {
            "stated": None,
            "pixels": 24 * 24,
            "unscored_pixels": 16 * 24,
        }


@pytest.mark.parametrize("rule", [{}, {"mask_rule": "positive"}, {"mask_threshold": 0.5}])
def test_nodata_in_a_mask_is_outside_it(run, rule):
    mask = geotiff(holed(EVERYWHERE, 255, "u1"), nodata=255)
    report = run(mask=mask, training_mask=mask, **rule)
    assert report["evaluation"]["confusion"] == confusion(~HOLE)
    assert report["measured_training_overlap"]["training_pixels"] == (~HOLE).sum()
    assert report["inputs"]["validation_mask"]["nodata"]["pixels"] == HOLE.sum()


@pytest.mark.parametrize(
    "changes",
    [
        {"labels": geotiff(BITS, nodata=0), "prediction": geotiff(SCORES, scale=1 / 255)},
        {"labels": image(WHITE, transparency=0)},
        {"labels": image(BITS, palette=[255, 255, 255, 200, 0, 0], transparency=0)},
        {"prediction": geotiff(np.where(SCORES < 50, 0, SCORES), nodata=0)},
        {
            "prediction": geotiff(np.where(SCORES > 200, 255, SCORES), nodata=255),
            "nodata": ["prediction=none"],
        },
        {"labels": geotiff(WHITE, valid=INK), "nodata": ["labels=none"]},
        {"prediction": image(SCORES, "JPEG2000"), "labels": image(WHITE, "JPEG2000")},
    ],
)
def test_a_nodata_of_0_and_a_tag_that_the_user_overrules_are_scored(run, changes):
    report = run(**changes)
    assert report["evaluation"]["confusion"] == confusion(EVERYWHERE)
    assert report["nodata"]["unscored_pixels"] == 0


def test_labels_and_masks_of_0_and_255_keep_their_marks_under_a_tag_of_255(run):
    labels = geotiff(WHITE, nodata=255)
    report = run(labels=labels, mask=geotiff(MASK, nodata=255))
    assert report["evaluation"]["confusion"] == confusion(~HOLE)
    assert codes(report).count("ink-tagged-mark") == 2

    followed = run(labels=labels, **advised(report["warnings"][0], "does mean no data"))
    assert followed["evaluation"]["confusion"] == confusion(~INK)


SPECKLED = np.where(INK & (NOISE > 128), 2, BITS)
FAINT = blurred(90 * BITS)
# What is given, the condition in the refusal that holds for it, and the pixels that should then be scored.
ADVICE = {
    "labels from JPEG": ({"labels": through_jpeg(WHITE)}, "JPEG", EVERYWHERE),
    "resized labels": ({"labels": blurred(WHITE)}, "resizing", EVERYWHERE),
    "resized labels of dark grey": ({"labels": FAINT}, "resizing", EVERYWHERE),
    "resized labels on a grey ground": ({"labels": FAINT + 150}, "resizing", EVERYWHERE),
    "float labels to 255": ({"labels": blurred(WHITE).astype("f4")}, "resizing", EVERYWHERE),
    "float labels to 1": ({"labels": blurred(WHITE) / 255}, "resizing", EVERYWHERE),
    "labels of one grey": ({"labels": 38 * BITS}, "above 0 is ink", EVERYWHERE),
    "16-bit labels": ({"labels": 65535 * BITS.astype("u2")}, "above 0 is ink", EVERYWHERE),
    "two classes of ink": ({"labels": SPECKLED}, "above 0 is ink", EVERYWHERE),
    "two classes in int64": ({"labels": SPECKLED.astype("i8")}, "above 0 is ink", EVERYWHERE),
    "ink as 1 and as 255": ({"labels": np.where(HOLE, WHITE, BITS)}, "above 0 is ink", EVERYWHERE),
    "an untagged 255": ({"labels": holed(BITS, 255)}, "without data", ~HOLE),
    "an untagged 128": ({"labels": holed(WHITE, 128)}, "without data", ~HOLE),
    "an untagged −1": ({"labels": holed(INK, -1, "i1")}, "without data", ~HOLE),
    "an untagged NaN": ({"labels": holed(INK, np.nan, "f4")}, "without data", ~HOLE),
    "soft labels with −9999": ({"labels": holed(WHITE, -9999, "i2"), **SOFT}, "without data", ~HOLE),
    "black paint": ({"labels": image(layer([0, 0, 0], WHITE))}, "opaque is marked", EVERYWHERE),
    "red paint": ({"labels": image(layer([255, 0, 0], WHITE))}, "opaque is marked", EVERYWHERE),
    "black paint on a white key": (
        {"labels": image(255 - WHITE, transparency=255)},
        "opaque is marked",
        EVERYWHERE,
    ),
    "black paint in a palette": (
        {"labels": image(BITS, palette=[255] * 3 + [0] * 3, transparency=0)},
        "opaque is marked",
        EVERYWHERE,
    ),
    "labels with a transparent hole": (
        {"labels": image(np.dstack([WHITE, MASK]))},
        "not to be scored",
        ~HOLE,
    ),
    "a mask from JPEG": ({"mask": through_jpeg(MASK)}, "JPEG", ~HOLE),
    "a resized mask": ({"mask": blurred(MASK)}, "resizing", ~HOLE),
    "a mask of numbered regions": ({"mask": ~HOLE * (1 + BITS)}, "above 0 is inside", ~HOLE),
    "a mask with an untagged 255": ({"mask": holed(EVERYWHERE, 255, "u1")}, "without data", ~HOLE),
    "a painted mask": ({"mask": image(layer([0, 0, 0], MASK))}, "opaque is marked", ~HOLE),
    "scores with NaN": ({"prediction": holed(UNIT, np.nan)}, "without data", ~HOLE),
    "scores with −9999": ({"prediction": holed(UNIT, -9999)}, "without data", ~HOLE),
    "scores with the lowest float": ({"prediction": holed(UNIT, np.finfo("f4").min)}, "without data", ~HOLE),
    "scores with a transparent hole": (
        {"prediction": image(np.dstack([SCORES, MASK]))},
        "not to be scored",
        ~HOLE,
    ),
    "a control with NaN": ({"controls": {"+3 é": holed(UNIT, np.nan)}}, "without data", ~HOLE),
    "a blank control with a tagged 255": (
        {"controls": {"c": geotiff(255 - MASK, nodata=255)}},
        "hold no data",
        ~HOLE,
    ),
    "scores with a left-over scale": ({"prediction": geotiff(SCORES, scale=0.01)}, "left over", EVERYWHERE),
    "float scores to 255": ({"prediction": SCORES.astype("f4")}, "run to 255", EVERYWHERE),
    "8-bit scores in 16 bits": ({"prediction": SCORES.astype("u2")}, "run to 255", EVERYWHERE),
}


@pytest.mark.parametrize("case", ADVICE)
def test_a_refusals_advice_leads_to_the_right_figure(run, case):
    given, condition, scored = ADVICE[case]
    with pytest.raises(InputError) as refusal:
        run(**given)
    report = run(**given | advised(str(refusal.value), condition))
    assert report["evaluation"]["confusion"] == confusion(scored)


@pytest.mark.parametrize(
    ("prediction", "condition", "scored"),
    [
        (BITS, "run to 1,", EVERYWHERE),
        (geotiff(holed(BITS, 255), nodata=255), "run to 1,", ~HOLE),
        (geotiff(WHITE, nodata=255), "the marked ones", EVERYWHERE),
    ],
)
def test_a_perfect_binary_prediction_is_perfect_once_its_meaning_is_given(run, prediction, condition, scored):
    with pytest.raises(InputError) as refusal:
        run(prediction=prediction)
    report = run(prediction=prediction, **advised(str(refusal.value), condition))
    assert report["evaluation"]["confusion"] == confusion(scored, predicted=INK)


def test_a_tagged_mark_leaves_the_mask_band_in_force(run):
    report = run(labels=geotiff(WHITE, valid=~HOLE, nodata=255))
    assert report["evaluation"]["confusion"] == confusion(~HOLE)


def test_noise_that_the_positive_rule_takes_into_a_mask_is_refused(run):
    mask = through_jpeg(MASK)
    with pytest.raises(InputError, match="speckled") as refusal:
        run(mask=mask, mask_rule="positive")
    for condition, scored in (("are noise", ~HOLE), ("is meant", mask > 0)):
        report = run(mask=mask, **advised(str(refusal.value), condition))
        assert report["evaluation"]["confusion"] == confusion(scored)


def test_a_soft_edge_under_the_positive_rule_is_scored_with_a_warning(run):
    soft = gaussian_filter(MASK, 2)
    report = run(mask=soft, mask_rule="positive")
    assert report["evaluation"]["confusion"] == confusion(soft > 0)
    assert "ink-mask-noise" in codes(report)
    assert "ink-mask-noise" not in codes(run(mask=1 + BITS, mask_rule="positive"))


def test_a_threshold_drops_a_few_stray_values_and_a_smoothed_background(run):
    stray = WHITE.copy()
    stray[0, :3] = 1
    for labels in (stray, np.maximum(WHITE, 13)):
        assert run(labels=labels, **SOFT)["evaluation"]["confusion"] == confusion(EVERYWHERE)
    with pytest.raises(InputError, match="are not soft labels"):
        run(labels=holed(SPECKLED, 255), **SOFT)


def test_a_threshold_does_not_make_background_of_the_ones_beside_an_untagged_255(run):
    labels = holed(BITS, 255)
    with pytest.raises(InputError, match="Drop --label-scale and --label-threshold") as refusal:
        run(labels=labels, **SOFT)
    report = run(labels=labels, **advised(str(refusal.value), "without data"))
    assert report["evaluation"]["confusion"] == confusion(~HOLE)


def test_soft_paint_needs_a_threshold_too(run):
    given = {"labels": image(layer([0, 0, 0], blurred(WHITE))), "paint_in_alpha": ["labels"]}
    with pytest.raises(InputError) as refusal:
        run(**given)
    report = run(**given | advised(str(refusal.value), "anti-aliasing"))
    assert report["evaluation"]["confusion"] == confusion(EVERYWHERE)


def test_a_mask_threshold_keeps_a_training_mask_of_0_and_1(run):
    report = run(mask=through_jpeg(MASK), training_mask=BITS, mask_threshold=0.5)
    assert report["measured_training_overlap"]["overlap_pixels"] == (INK & ~HOLE).sum()
    assert report["inputs"]["validation_mask"]["binarization_threshold"] == 0.5


def test_dark_ink_on_white_is_warned_of(run):
    assert "ink-mostly-ink" in codes(run(labels=255 - WHITE))
    assert "ink-mostly-ink" not in codes(run(prediction=255 - SCORES))


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 100), (np.uint16, 4095), (np.uint16, 10_000)])
def test_scores_on_another_usual_scale_are_asked_about(run, dtype, top):
    stored = np.rint(UNIT * top).astype(dtype)
    with pytest.raises(InputError, match=f"run to {top:,}, divide them"):
        run(prediction=stored)
    assert run(prediction=stored / top)["evaluation"]["confusion"] == confusion(EVERYWHERE, stored >= top / 2)


@pytest.mark.parametrize("ground", [0, 255])
def test_labels_whose_palette_may_mark_either_colour_are_refused(run, ground):
    with pytest.raises(InputError, match="either could be what is marked"):
        run(labels=image(1 - BITS, palette=[255, 0, 0, ground, ground, ground]))


def test_percentages_with_a_low_peak_are_known_by_the_ink_that_they_find(run):
    stored = 10 + 60 * BITS
    with pytest.raises(InputError, match="run to 100, divide them"):
        run(prediction=stored)
    assert run(prediction=stored / 100)["evaluation"]["confusion"] == confusion(EVERYWHERE, INK)


def test_scores_that_pass_nowhere_are_warned_of(run):
    assert "ink-nothing-passes" in codes(run(prediction=NOISE % 80))
    assert "ink-nothing-passes" in codes(run(prediction=100 * BITS, prediction_scale="uint8"))
    assert "ink-nothing-passes" not in codes(run(prediction=100 * BITS, threshold=0.2))


def test_the_warning_of_nodata_says_how_to_score_saturated_pixels_after_all(run):
    prediction = geotiff(np.where(SCORES > 200, 255, SCORES), nodata=255)
    (warning, _) = run(prediction=prediction)["warnings"]
    report = run(prediction=prediction, **advised(warning, "left over"))
    assert report["evaluation"]["confusion"] == confusion(EVERYWHERE)


def with_sidecar(values, nodata):
    def write(path):
        image(values)(path)
        band = f'<PAMRasterBand band="1"><NoDataValue>{nodata}</NoDataValue></PAMRasterBand>'
        path.with_name(f"{path.name}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")

    return write


def test_a_value_that_only_a_sidecar_marks_is_not_scored(run):
    scores = with_sidecar(holed(SCORES, 255), "2.55000000000000E+02")
    assert run(prediction=scores)["evaluation"]["confusion"] == confusion(~HOLE)
    assert run(prediction=scores, nodata=["prediction=none"])["evaluation"]["pixels"] == INK.size
    assert run(labels=with_sidecar(holed(BITS, 255), 255))["evaluation"]["confusion"] == confusion(~HOLE)
    for harmless in (with_sidecar(WHITE, 255), with_sidecar(BITS, 0), with_sidecar(BITS, -9999)):
        assert run(labels=harmless)["evaluation"]["confusion"] == confusion(EVERYWHERE)
    with pytest.raises(InputError, match="--nodata prediction=none"):
        run(prediction=with_sidecar(WHITE, 255))
    with pytest.raises(InputError, match="cannot be read, and may mark nodata"):
        run(prediction=with_sidecar(SCORES, "<"))


def test_a_mask_file_beside_a_map_is_refused_where_it_matters(run, tmp_path):
    path = tmp_path / "scores.tif"
    geotiff(SCORES)(path)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as file:
        file.write_mask(~HOLE)
    with pytest.raises(InputError, match=r"scores\.tif\.msk marks 576 pixels"):
        run(prediction=path)
    assert run(prediction=path, mask=MASK)["evaluation"]["confusion"] == confusion(~HOLE)
    assert run(prediction=path, nodata=["prediction=none"])["evaluation"]["pixels"] == INK.size
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        rasterio.shutil.copy(path, tmp_path / "new.tif", driver="GTiff")
    assert run(prediction=tmp_path / "new.tif")["evaluation"]["confusion"] == confusion(~HOLE)


def test_whatever_is_the_wrong_way_round_gets_a_hint(run):
    assert codes(run(prediction=255 - SCORES))[0] == "ink-inverted-scores"
    assert codes(run(labels=1 - BITS))[0] == "ink-mostly-ink"
    assert codes(run(labels=BITS[::-1], align="top-left"))[0] == "ink-better-fit"
    assert codes(run(mask=image(MASK, orientation=3)))[0] == "ink-turned-alone"
    assert codes(run(prediction=NOISE)) == ["ink-no-checkpoint"]


@pytest.mark.parametrize("grey", [0, 255])
def test_a_colour_that_is_tagged_as_nodata_is_not_scored_unless_it_is_black(run, grey):
    scores = holed(SCORES, grey)

    def write(path):
        place = rasterio.Affine(2, 0, 0, 0, -2, 0)
        with rasterio.open(path, "w", "GTiff", *scores.shape[::-1], 3, None, place, "uint8") as file:
            file.write(np.stack([scores] * 3))
            file.update_tags(NODATA_VALUES=f"{grey} {grey} {grey}")

    scored = ~HOLE if grey else EVERYWHERE
    assert run(prediction=write)["evaluation"]["confusion"] == confusion(scored, scores >= 128)
