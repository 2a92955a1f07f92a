"""Textures and a crop's layer, against their rules applied to one pixel at a time."""

import numpy as np
import pytest

from jobs.positive_holdout.report.drawing import LEGEND, _layer
from jobs.reports.textures import textured


@pytest.mark.parametrize("shape", [(9, 14), (14, 9)])
def test_each_colour_gets_its_own_texture_and_no_other(shape):
    textures = ["striped", "plain", "dotted", "barred", "striped"]  # the sixth colour has none
    indices = np.random.default_rng(0).integers(6, size=shape, dtype=np.uint8)
    drawn, _ = textured(indices, [0] * 4 * 6, textures)
    for (row, column), index in np.ndenumerate(indices):
        expected = index
        if index in (0, 4) and (row + column) % 4 == 0:
            expected = 6
        if index == 2 and row % 4 == 0 and column % 4 == 0:
            expected = 7
        if index == 3 and row % 4 == 0:
            expected = 8
        assert drawn[row, column] == expected


def test_each_pixel_gets_the_paint_of_its_label_and_prediction():
    mask = np.uint8([[paint.label for paint in LEGEND]])
    prediction = np.uint8([[paint.predicted for paint in LEGEND]])
    indices, _ = _layer(mask, prediction)
    assert indices.dtype == np.uint8 and indices.tolist() == [list(range(len(LEGEND)))]
