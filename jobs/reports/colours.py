"""A colour for each class: the same in a map's GeoTIFF, on its page, and on the page of its holdout."""

import colorsys
from collections.abc import Sequence

Colour = tuple[int, int, int]

NEAR_BLACK = (40, 40, 40)
_GREY = (225, 225, 220)  # for the value 0, which is most often the background
# Okabe and Ito's, which stay distinct with the common kinds of colour blindness.
_FIRST = (
    (0, 114, 178),
    (0, 158, 115),
    (230, 159, 0),
    (213, 94, 0),
    (204, 121, 167),
    (86, 180, 233),
    (240, 228, 66),
    NEAR_BLACK,
)
_HUE_STEP = 0.618  # the golden ratio's, which keeps any number of hues apart


def colours_of(values: Sequence[int]) -> dict[int, Colour]:
    coloured = [value for value in values if value != 0]
    colours = dict(zip(coloured, _FIRST, strict=False))
    if 0 in values:
        colours[0] = _GREY
    for place, value in enumerate(coloured[len(_FIRST) :]):
        red, green, blue = colorsys.hsv_to_rgb(place * _HUE_STEP % 1, 0.6, 200)
        colours[value] = round(red), round(green), round(blue)
    return colours
