"""A map that does not lie on the labels pixel for pixel is never scored in silence."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from services.errors import InputError
from tests.ink_validation.files import BITS, EVERYWHERE, HOLE, INK, NOISE, SCORES, WHITE, image, resized

ALIGN = {"align": "top-left"}
TOP_LEFT = np.zeros_like(INK)
TOP_LEFT[:24, :32] = True
SQUARE = np.s_[:, :48]


def test_a_perfect_map_at_twice_the_scale_is_told_to_be_resized_and_is_then_perfect(validate):
    doubled = resized(WHITE, (96, 128))
    with pytest.raises(InputError, match="2 times the other's scale: resize the scores") as refusal:
        validate(doubled, BITS)
    assert "--align" not in str(refusal.value)
    assert validate(resized(doubled, BITS.shape), BITS)["evaluation"]["roc_auc"] == 1


def test_a_map_that_is_scaled_and_padded_is_told_to_declare_its_scale_and_is_then_perfect(validate):
    padded = np.pad(resized(WHITE, (96, 128)), (0, 8))
    with pytest.raises(InputError, match=r"also padded, do not resize them.*--map-scale"):
        validate(padded, BITS)
    assert validate(padded, BITS, map_scale=["1/2"])["evaluation"]["roc_auc"] == 1


def test_a_transposed_map_is_not_told_to_be_aligned(validate):
    with pytest.raises(InputError, match="transposed") as refusal:
        validate(WHITE.T, BITS)
    assert "--align" not in str(refusal.value)


@pytest.mark.parametrize("scores", [WHITE, SCORES], ids=["perfect", "fair"])
@pytest.mark.parametrize("shape", [(96, 128), (72, 96), (144, 192), (56, 72), (96, 64), (24, 32), (36, 48)])
def test_aligning_a_map_at_any_other_scale_is_refused(validate, scores, shape):
    mask = np.zeros_like(INK)
    mask[: shape[0], : shape[1]] = True
    with pytest.raises(InputError, match=r"does not lie on the labels.*once it is resized.*48 rows by 64"):
        validate(resized(scores, shape), BITS, mask, **ALIGN)


@pytest.mark.parametrize(
    ("scores", "change"),
    [
        (np.pad(WHITE, 6), "centred"),
        (WHITE[4:-4, 4:-4], "centred"),
        (np.pad(WHITE, (9, 0)), "bottom-right"),
        (np.pad(resized(WHITE, (96, 128)), ((0, 20), (0, 9))), "scaled by 0.5"),
        (WHITE.T, "is transposed"),
        (np.pad(WHITE.T, (0, 30)), "is transposed"),
        (np.rot90(WHITE), "clockwise by 90"),
        (np.rot90(WHITE, -1), "clockwise by 270"),
    ],
)
def test_aligning_a_map_whose_corner_is_not_the_labels_is_refused_with_what_to_do(validate, scores, change):
    with pytest.raises(InputError, match=f"does not lie on the labels.*{change}"):
        validate(scores, BITS, TOP_LEFT, **ALIGN)


@pytest.mark.parametrize(
    "changes",
    [
        {"prediction": resized(NOISE, (96, 128))},
        {"controls": {"c": resized(NOISE, (96, 128))}},
        {"controls": {"c": NOISE.T}, "mask": TOP_LEFT},
        {"mask": resized(EVERYWHERE, (24, 32))},
        {"training_mask": resized(HOLE, (96, 128))},
    ],
)
def test_a_map_that_shows_nothing_is_refused_if_its_shape_is_suspect_and_its_margin_is_no_padding(
    validate, changes
):
    with pytest.raises(InputError, match=r"would cut off is not blank.*(another scale|transposed)"):
        validate(**{"prediction": SCORES, "labels": BITS, "mask": EVERYWHERE} | ALIGN | changes)


def test_a_smaller_map_under_a_whole_mask_is_first_told_of_its_scale(validate):
    with pytest.raises(InputError, match=r"would drop .* masked pixels.*another scale"):
        validate(resized(WHITE, (24, 32)), BITS, **ALIGN)


@pytest.mark.parametrize("scores", [WHITE, SCORES, NOISE], ids=["perfect", "fair", "useless"])
@pytest.mark.parametrize("padding", [((0, 48), (0, 64)), ((0, 16), (0, 0)), ((0, 2), (0, 3))])
def test_padding_is_cropped_whatever_its_size(validate, scores, padding):
    expected = validate(scores, BITS)["evaluation"]
    padded_labels = validate(scores, np.pad(BITS, padding), np.pad(EVERYWHERE, padding), **ALIGN)
    padded_scores = validate(np.pad(scores, padding, constant_values=9), BITS, **ALIGN)
    assert padded_labels["evaluation"] == padded_scores["evaluation"] == expected


def test_scores_that_prove_their_corner_may_cover_more_or_less_than_the_labels(validate):
    expected = validate(WHITE, BITS, TOP_LEFT)["evaluation"]
    assert validate(WHITE, BITS[:24, :32], **ALIGN)["evaluation"] == expected
    assert validate(WHITE[:24, :32], BITS, TOP_LEFT, **ALIGN)["evaluation"] == expected


@pytest.mark.parametrize("seed", range(8))
def test_chance_does_not_refuse_a_useless_model_with_smooth_scores(validate, seed):
    field = gaussian_filter(np.random.default_rng(seed).random(INK.shape), 4)
    padding = ((0, 16), (0, 5))
    report = validate(field, np.pad(BITS, padding), np.pad(EVERYWHERE, padding), **ALIGN)
    assert report["evaluation"]["pixels"] == INK.size


@pytest.mark.parametrize(
    ("change", "words"),
    [(np.transpose, "is transposed."), (np.flipud, "top to bottom"), (np.fliplr, "left to right")],
)
def test_a_prediction_of_the_right_size_and_the_wrong_way_round_is_refused(validate, change, words):
    random = np.random.default_rng(0)
    labels = (random.random((16, 16)) < 0.2).repeat(4, axis=0).repeat(4, axis=1)
    scores = (random.integers(0, 120, labels.shape) + 120 * labels).astype(np.uint8)
    with pytest.raises(InputError, match=f"wrong way round.*{words}.*--align top-left"):
        validate(change(scores), labels)
    assert words in validate(change(scores), labels, **ALIGN)["warnings"][0]
    as_control = validate(scores, labels, controls={"c": change(scores)}, model_checkpoint_sha256="a" * 64)
    assert as_control["warnings"] == []


def test_a_few_marks_that_fit_better_when_mirrored_are_only_warned_of(validate):
    assert "top to bottom" in validate(np.flipud(SCORES[SQUARE]), BITS[SQUARE])["warnings"][0]


def stored_for(values, tag):
    """What a file with this tag stores, to show these values."""
    picture = Image.fromarray(values)
    picture.getexif()[274] = {6: 8, 8: 6}.get(tag, tag)
    return np.array(ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("tag", [2, 3, 6, 7])
def test_a_tagged_image_is_read_as_a_viewer_shows_it(validate, tag):
    expected = validate(SCORES, BITS)["evaluated_arrays_sha256"]
    report = validate(image(stored_for(SCORES, tag), orientation=tag), BITS)
    assert report["evaluated_arrays_sha256"] == expected
    assert "prediction is turned by its orientation tag" in report["warnings"][0]


@pytest.mark.parametrize("tag", [3, 6])
@pytest.mark.parametrize("tagged", ["prediction", "labels"])
def test_a_left_over_tag_is_refused_and_can_be_ignored(validate, tagged, tag):
    maps = {"prediction": SCORES, "labels": WHITE, "mask": EVERYWHERE}
    expected = validate(**maps)["evaluated_arrays_sha256"]
    maps[tagged] = image(maps[tagged], orientation=tag)
    with pytest.raises(InputError, match="--ignore-orientation"):
        validate(**maps)
    assert validate(**maps, ignore_orientation=True)["evaluated_arrays_sha256"] == expected


def test_a_real_prediction_is_cropped_when_padded_and_refused_when_rescaled(validate, shared_data):
    folder = shared_data / "ink" / "segment"
    scores, labels, mask = (
        np.array(Image.open(folder / f"{name}.png"))
        for name in ("prediction", "inklabels", "validation_mask")
    )
    labels = labels > 127
    padding = [(0, -side % 256) for side in labels.shape]
    padded = validate(scores, np.pad(labels, padding), np.pad(mask, padding), **ALIGN)
    assert padded["evaluation"] == validate(scores, labels, mask)["evaluation"]
    with pytest.raises(InputError, match="once it is resized"):
        validate(resized(scores, [round(1.1 * side) for side in labels.shape]), labels, mask, **ALIGN)
