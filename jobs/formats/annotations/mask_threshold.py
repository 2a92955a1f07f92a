"""Applies `--mask-threshold`, which sharpens a mask that went through JPEG or resizing.

Each channel is judged by itself, so a red class and a green one stay apart. What reaches the threshold
takes the value that the user named: at 128, the pixel (201, 14, 9) becomes the target `#ff0000`. Grey
paint that nobody named becomes 1.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jobs.formats.annotations.mask_values import (
    WHITE,
    Values,
    channels_of,
    is_colour,
    kind_of,
    packed,
    value_of,
)
from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.maps.storage import HIGHEST_CLASS_NUMBER
from jobs.formats.regions import Flags
from services.errors import InputError

_UNNAMED_PAINT = 1
_LARGEST_VALUE = 2**31
_FAR_BELOW_ZERO = -99  # further than resizing overshoots
# Each code, with the most that paint beside it reaches.
_CODES_ABOVE = {WHITE: HIGHEST_CLASS_NUMBER, 32767: WHITE, 65535: WHITE}
_NOISE = 3
_FEW_PIXELS = 8
_OTHER_SHADE = 32  # a grey this far below the lightest paint is no noise of it
_FLAT_SIDE = 5  # of a square of one grey, which no soft edge holds


def _sharpened(bands: Values, threshold: float) -> Values:
    """Each pixel as 0, white, or a pure colour."""
    is_over = bands >= threshold
    pure = packed(is_over * np.uint8(WHITE))
    return pure.astype(np.int32)


def _sharpened_value(value: float, threshold: float) -> int:
    channels = np.array(channels_of(value))
    return int(_sharpened(channels, threshold))


def _named_values(how: Reading) -> list[tuple[int, Kind]]:
    """Those of the target come last, so that they win. What is ignored has been taken out already."""
    named: list[tuple[int, Kind]] = []
    for label, kind in reversed(how.named_labels()):
        value = value_of(label)
        if not value or kind == "ignore":
            continue
        if not float(value).is_integer() or abs(value) >= _LARGEST_VALUE:
            raise InputError(f"--{kind} {label}: with --mask-threshold, name only whole numbers and colours.")
        named.append((int(value), kind))
    return named


def _paint_of_target(value: int, threshold: float) -> int:
    if value == _UNNAMED_PAINT:
        return WHITE
    paint = _sharpened_value(value, threshold)
    if not paint:
        raise InputError(f"--mask-threshold {threshold:g}: the target's own value is below it. Lower it.")
    return paint


def _check_scale(bands: Values, no_data: Flags, threshold: float, where: str) -> None:
    highest = bands[:, ~no_data].max(initial=0)
    if 0 < highest <= 1 < threshold:
        raise InputError(
            f"{where}: its highest value is {highest:g}, so --mask-threshold {threshold:g} would leave "
            "nothing. Save every mask on one scale, and give a threshold within it."
        )


def _stray_code(values: Values, threshold: float) -> float | None:
    """A value that lies so far from the shades of the paint that it must mean something else."""
    lowest = values.min(initial=0)
    if lowest <= _FAR_BELOW_ZERO or (lowest == -1 and (values[values < 0] == -1).all()):
        return float(lowest)
    highest = values.max(initial=0)
    next_highest = values[values < highest].max(initial=0)
    if highest in _CODES_ABOVE and threshold <= next_highest <= _CODES_ABOVE[highest]:
        return float(highest)
    return None


def _check_no_stray_code(values: Values, threshold: float, how: Reading, where: str) -> None:
    """The threshold would turn it into paint, or into background, without a word."""
    code = _stray_code(values, threshold)
    if code is not None and not kind_of(code, how):
        raise InputError(
            f"{where}: has the value {code:g}, which often means no data, and is not tagged as nodata. "
            f"Say what it is, with --ignore={code:g}, --background={code:g} or --positive={code:g}."
        )


def _check_one_grey_class(values: Values, threshold: float, how: Reading, where: str) -> None:
    """Only a named grey itself is spared. The noise around it would become paint, or background."""
    if kind_of(0, how) == "positive":  # then all that is light is the ground
        return
    for label, kind in how.named_labels():
        grey = value_of(label)
        if kind == "positive" or grey is None or not HIGHEST_CLASS_NUMBER < grey <= WHITE:
            continue
        is_near = (values >= grey - _NOISE) & (values <= grey + _NOISE) & (values != grey)
        would_change = is_near if kind == "ignore" else is_near & (values >= threshold)
        if np.count_nonzero(would_change) > _FEW_PIXELS:
            raise InputError(
                f"{where}: has noise around the value {label}, and one threshold cannot keep several grey "
                "classes apart. Export it again without loss or smoothing."
            )


def _flat_grey(greys: Values, threshold: float) -> int | None:
    """A grey that reaches the threshold and fills whole areas, well below the lightest paint."""
    is_between = (greys >= threshold) & (greys <= int(greys.max()) - _OTHER_SHADE)
    if not is_between.any() or min(greys.shape) < _FLAT_SIDE:
        return None
    grey = int(np.bincount(greys[is_between]).argmax())
    is_near = (greys >= grey - _NOISE) & (greys <= grey + _NOISE)
    is_flat_down = np.asarray(sliding_window_view(is_near, _FLAT_SIDE, axis=0).all(axis=-1))
    is_inside = sliding_window_view(is_flat_down, _FLAT_SIDE, axis=1).all(axis=-1)
    # A blurred edge spreads over many greys, and one that was enlarged is a thin band.
    is_the_main_grey = 2 * np.count_nonzero(is_near) > np.count_nonzero(is_between)
    fills_areas = np.count_nonzero(is_inside) > max(_FEW_PIXELS, np.count_nonzero(is_near) / 4)
    return grey if is_the_main_grey and fills_areas else None


def _check_no_flat_grey(bands: Values, no_data: Flags, threshold: float, how: Reading, where: str) -> None:
    takes_all_paint = threshold <= HIGHEST_CLASS_NUMBER or how.alpha == "paint"
    is_grey = bands.dtype == np.uint8 and (bands == bands[0]).all()
    if takes_all_paint or not is_grey or kind_of(0, how) == "positive":
        return
    grey = _flat_grey(np.where(no_data, 0, bands[0]), threshold)
    if grey is None or any(kind_of(near, how) for near in range(grey - _NOISE, grey + _NOISE + 1)):
        return
    raise InputError(
        f"{where}: has areas of the flat grey {grey} beside lighter paint, and --mask-threshold "
        f"{threshold:g} would merge the two. If it is the target too, give --positive {grey}. If it is "
        f"another class, give --background {grey} or --ignore {grey}."
    )


def thresholded(bands: Values, no_data: Flags, threshold: float, how: Reading, where: str) -> Values:
    _check_no_stray_code(bands[:, ~no_data], threshold, how, where)
    _check_one_grey_class(packed(bands)[~no_data], threshold, how, where)
    _check_scale(bands, no_data, threshold, where)
    _check_no_flat_grey(bands, no_data, threshold, how, where)
    if not how.positive and kind_of(_UNNAMED_PAINT, how):
        raise InputError("--mask-threshold: 1 is not the target here, so name the target with --positive.")
    sharp = _sharpened(bands, threshold)
    values = sharp.copy()
    values[sharp == WHITE] = _UNNAMED_PAINT

    named = _named_values(how)
    is_dark_on_light = kind_of(0, how) == "positive"
    exact_backgrounds = []
    for value, kind in named:
        if kind == "positive":
            values[sharp == _paint_of_target(value, threshold)] = value
            continue
        exact_backgrounds.append(value)
        paint = _sharpened_value(value, threshold)
        if paint and (is_colour(paint) or is_dark_on_light):
            values[sharp == paint] = value

    # A value that the user called background stays so, whichever side of the threshold it lies on.
    stored = packed(bands)
    for value in exact_backgrounds:
        values[stored == value] = value
    return values
