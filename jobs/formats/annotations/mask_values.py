"""The values of a mask, and the labels by which a user names them.

A value is a stored number, a palette's index, or a colour that is packed into one number.
"""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.regions import Flags

Values = NDArray[Any]

WHITE = 255

_COLOUR = 1 << 24  # added to a packed colour, to tell it from a grey value
_GREY_STEP = 0x010101  # from one grey colour to the next
_COLOUR_LABEL = re.compile(r"#[0-9a-fA-F]{6}")
_LARGEST_TYPED_IN_FULL = 2**32


def is_colour_label(label: str) -> bool:
    return _COLOUR_LABEL.fullmatch(label) is not None


def is_colour(value: float) -> bool:
    return _COLOUR <= value < 2 * _COLOUR


def value_of(label: str) -> float | None:
    """The value that a user means by `1`, `-9999.0`, `nan` or `#ff0000`. None for any other label."""
    label = label.strip()
    if is_colour_label(label):
        colour = int(label[1:], 16)
        if colour % _GREY_STEP == 0:
            return colour // _GREY_STEP
        return _COLOUR + colour
    try:
        return float(label)
    except ValueError:
        return None


def channels_of(value: float) -> list[float]:
    """Red, green and blue, or the one channel of a grey value."""
    if not is_colour(value):
        return [value]
    colour = int(value) - _COLOUR
    return list(colour.to_bytes(3))


def packed(bands: Values) -> Values:
    """One value a pixel, from one band or from red, green and blue."""
    if len(bands) == 1:
        return np.asarray(bands[0])
    red, green, blue = bands.astype(np.int32)
    is_grey = (red == green) & (red == blue)
    colours = _COLOUR | red << 16 | green << 8 | blue
    values: Values = np.where(is_grey, red, colours)
    return values


def _is_same(first: float, second: float) -> bool:
    if math.isnan(first):
        return math.isnan(second)
    # Nobody types all 39 digits of a float32's lowest value.
    if abs(first) > _LARGEST_TYPED_IN_FULL:
        return math.isclose(first, second, rel_tol=1e-5)
    return first == second


def _naming(value: float, how: Reading) -> tuple[str, Kind] | None:
    for label, kind in how.named_labels():
        named = value_of(label)
        if named is not None and _is_same(named, value):
            return label, kind
    return None


def kind_of(value: float, how: Reading) -> Kind | None:
    """The kind that the user gave this value, however they spelled it."""
    naming = _naming(value, how)
    if naming is None:
        return None
    _, kind = naming
    return kind


def as_flag(value: float) -> str:
    """As it is typed after a flag, in a shell."""
    if is_colour(value):
        return f"'#{int(value) - _COLOUR:06x}'"
    return f"{value:g}"


def label_of(value: float, how: Reading) -> str:
    """As the user spelled it, if they did."""
    if naming := _naming(value, how):
        label, _ = naming
        return label
    if is_colour(value):
        colour = int(value) - _COLOUR
        return f"#{colour:06x}"
    return f"{value:.10g}"


def pixels_with(values: Values, value: float) -> Flags:
    if math.isnan(value):
        return np.asarray(np.isnan(values))
    return np.asarray(values == value)
