"""A declared scale and offset between a map and its labels."""

import math

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.formats.maps import Map, Rows
from jobs.ink_validation.inputs.positions import PositionedMap
from jobs.ink_validation.spec import Position
from services.errors import InputError


class InMemory(Map):
    def __init__(self, values):
        super().__init__("map", *values.shape, values.dtype)
        self._values = values

    def _decode(self, top, bottom):
        return Rows(self._values[top:bottom])


def enlarged(values, factor):
    return values.repeat(factor, axis=0).repeat(factor, axis=1)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    scale=st.sampled_from([0.25, 0.5, 1, 1.5, 2, 3]),
    offset=st.tuples(st.integers(-9, 9), st.integers(-9, 9)),
    top=st.integers(0, 19),
)
def test_each_label_takes_the_score_under_its_centre(scale, offset, top):
    stored = np.arange(1, 1 + 13 * 17).reshape(13, 17)
    position = Position(scale=scale, offset=offset, stored=stored.shape, onto=(20, 25))
    found = PositionedMap(InMemory(stored), position).read(top, 20)
    for (row, column), value in np.ndenumerate(found):
        down = math.floor((top + row + 0.5 - offset[0]) / scale)
        across = math.floor((column + 0.5 - offset[1]) / scale)
        if 0 <= down < 13 and 0 <= across < 17:
            assert value == stored[down, across]
        elif min(down, across) < 0 or down > 13 or across > 17:
            assert value == 0


def test_a_map_of_half_the_size_scores_as_if_it_were_enlarged(validate, scene):
    prediction, labels, control = scene
    half = prediction[::2, ::2]
    report = validate(half, labels[:, :63], controls={"c": control[:, :63]}, map_scale=["prediction=2"])
    expected = validate(enlarged(half, 2)[:, :63], labels[:, :63], controls={"c": control[:, :63]})
    assert report["evaluated_arrays_sha256"] == expected["evaluated_arrays_sha256"]
    assert report["intervals"] == expected["intervals"]
    assert report["inputs"]["prediction"]["shape"] == [24, 32]
    assert "scale of 2" in report["inputs"]["prediction"]["conversions"][0]


def test_a_size_that_was_rounded_down_still_covers_the_labels(validate, scene):
    prediction, labels, _ = scene
    report = validate(prediction[:46:2, ::2], labels[:47], map_scale=["2"])
    assert report["evaluation"]["pixels"] == 47 * 64


def test_a_cropped_map_is_scored_where_the_mask_lies_within_it(validate, scene):
    prediction, labels, _ = scene
    mask = np.zeros_like(labels)
    mask[8:40, 12:60] = True
    report = validate(prediction[8:, 12:], labels, mask, map_offset=["8,12"])
    assert report["evaluation"] == validate(prediction, labels, mask)["evaluation"]
    with pytest.raises(InputError, match="covers rows 8 to 47 and columns 12 to 63"):
        validate(prediction[8:, 12:], labels, map_offset=["8,12"])


def test_nodata_moves_with_its_map(validate, scene):
    prediction, labels, _ = scene
    half = prediction[::2, ::2].copy()
    half[:3, :5] = 255
    report = validate(half, labels, map_scale=["2"], nodata=["prediction=255"])
    assert report["nodata"]["unscored_pixels"] == 6 * 10


def test_a_declaration_that_the_scores_contradict_is_refused(validate, scene):
    _, labels, _ = scene
    scores = labels * np.uint8(200)
    with pytest.raises(InputError, match=r"once it is laid at the offset -4,-12.*Check its declared"):
        validate(np.pad(scores, ((4, 12), (12, 4)))[:, :], labels[:, :56], map_offset=["-12,-4"])
    with pytest.raises(InputError, match="once it is left as it is"):
        validate(scores, labels, map_scale=["2"])


def test_a_georeference_must_agree_with_the_declaration(validate, scene):
    prediction, labels, _ = scene

    def as_geotiff(values, pixel):
        def write(path):
            grid = {"crs": "EPSG:32632", "transform": rasterio.Affine(pixel, 0, 5e5, 0, -pixel, 5e6)}
            height, width = values.shape
            with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="uint8", **grid) as file:
                file.write(values.astype(np.uint8), 1)

        return write

    others = as_geotiff(labels, 10), np.ones_like(labels)
    assert validate(as_geotiff(prediction[::2, ::2], 20), *others, map_scale=["2"])["evaluation"]["pixels"]
    with pytest.raises(InputError, match="its georeferencing puts a corner"):
        validate(as_geotiff(prediction[::2, ::2], 30), *others, map_scale=["2"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map_scale": ["0"]}, "from 1/1024 to 1024"),
        ({"map_scale": ["nan"]}, "from 1/1024 to 1024"),
        ({"map_scale": ["2", "3"]}, "two values"),
        ({"map_scale": ["labels=2"]}, "only for a prediction or a control"),
        ({"map_offset": ["4"]}, "Give Y,X"),
    ],
)
def test_a_bad_declaration_is_refused(validate, scene, options, message):
    with pytest.raises(InputError, match=message):
        validate(*scene[:2], **options)
