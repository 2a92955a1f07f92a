"""Tells the grey values that JPEG or resizing leaves in a mask from the values of other classes.

A class that nobody mapped marks nothing, which is right. The same rule would take a blurred rim, and
every speckle of 254, out of the target. A class fills an area somewhere, and blur is thin everywhere.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from jobs.formats.annotations.mask_values import (
    WHITE,
    Values,
    channels_of,
    is_colour,
    kind_of,
    label_of,
    value_of,
)
from jobs.formats.annotations.options import Reading
from jobs.formats.regions import Flags
from jobs.notes.numbers import counted
from services.errors import InputError

MOST_THIN_CLASSES = 8
MOST_THIN_CLASSES_ON_RIM = 2
MOST_GREY_CLASSES = 16  # beside a white target
NEARLY_WHITE = 240
NEARLY_THE_SAME = 3
DARKEST_PAINT = 64
BLURRED_SHARE_OF_RIM = 0.2
BLOCKY_SHARE_OF_RIM = 0.4


def _neighbours(pixels: Values) -> Iterator[Values]:
    """The array, shifted to each of the nine places of a 3×3 square."""
    height, width = pixels.shape
    padded = np.pad(pixels, 1, mode="edge")
    for down in range(3):
        for across in range(3):
            yield padded[down : down + height, across : across + width]


def solid_values(values: Values) -> set[float]:
    """The values that fill a 3×3 square somewhere."""
    is_solid = np.ones(values.shape, dtype=bool)
    for shifted in _neighbours(values):
        is_solid &= shifted == values
    return set(np.unique(values[is_solid]).tolist())


def _rim(is_target: Flags) -> Flags:
    """The pixels just outside the target."""
    is_near = np.zeros_like(is_target)
    for shifted in _neighbours(is_target):
        is_near |= shifted
    return is_near & ~is_target


def _has_speckles(unmapped: Sequence[float]) -> bool:
    """Beside a white target, nobody makes dozens of grey classes, or one that is nearly white."""
    greys = [value for value in unmapped if value < WHITE]
    if len(greys) > MOST_GREY_CLASSES:
        return True
    return max(greys, default=0) >= NEARLY_WHITE


def _is_nearly(value: float, target: float) -> bool:
    """A colour profile, or a brush that was picked by eye, moves a colour by a step or two."""
    if not is_colour(value) or not is_colour(target):
        return False
    steps = np.subtract(channels_of(value), channels_of(target))
    is_a_paint = max(channels_of(target)) >= DARKEST_PAINT  # and no class number that is kept in a channel
    return is_a_paint and bool(np.abs(steps).max() <= NEARLY_THE_SAME)


def _check_no_twin_colour(unmapped: Sequence[float], how: Reading, where: str) -> None:
    for label in how.positive:
        target = value_of(label) or 0
        for value in unmapped:
            if _is_nearly(value, target):
                twin = label_of(value, how)
                raise InputError(
                    f"{where}: has the colour {twin}, which is nearly the target's. Say what it is, with "
                    f"--positive '{twin}' or --background '{twin}'."
                )


def _share_of_rim(values: Values, targets: Sequence[float], blends: Sequence[float]) -> float:
    is_target = np.isin(values, targets)
    on_rim = values[_rim(is_target)]
    if not on_rim.size:
        return 0
    return float(np.isin(on_rim, blends).mean())


def _is_blurred(values: Values, targets: Sequence[float], unmapped: Sequence[float]) -> bool:
    if WHITE in targets and _has_speckles(unmapped):
        return True
    solid = solid_values(values)
    thin = [value for value in unmapped if value not in solid]
    if len(thin) > MOST_THIN_CLASSES:
        return True

    # One or two thin values may be small classes, unless they lie between values that could be blended.
    if len(thin) <= MOST_THIN_CLASSES_ON_RIM:
        lowest = min([0, *solid, *targets])
        highest = max([0, *solid, *targets])
        thin = [value for value in thin if lowest < value < highest]
    if not thin:
        return False
    return _share_of_rim(values, targets, thin) >= BLURRED_SHARE_OF_RIM


def _shortest_run(values: Values) -> int:
    """The fewest equal rows that follow each other. Those at the edges may be cut, and do not count."""
    changes = np.flatnonzero((values[1:] != values[:-1]).any(axis=1))
    runs = np.diff(changes)
    return int(runs.min()) if len(runs) else 1


def _is_enlarged_blur(values: Values, targets: Sequence[float], unmapped: Sequence[float]) -> bool:
    """Enlarging by the nearest neighbour makes a solid block of each grey pixel. So keep one pixel a block.

    A few plain rectangles look like blocks too, so this asks for more than `_is_blurred` does.
    """
    highest = max(targets, default=0)
    blends = [value for value in unmapped if 0 < value < highest]
    are_class_numbers = highest <= MOST_GREY_CLASSES
    if are_class_numbers or len(blends) <= MOST_THIN_CLASSES_ON_RIM:
        return False
    small = values[:: _shortest_run(values), :: _shortest_run(values.T)]
    solid = solid_values(small)
    thin = [value for value in blends if value not in solid]
    if len(thin) <= MOST_THIN_CLASSES_ON_RIM:
        return False
    return _share_of_rim(small, targets, thin) >= BLOCKY_SHARE_OF_RIM


def threshold_advice(present: Sequence[float]) -> str:
    shades = [value for value in present if math.isfinite(value)]
    if len(shades) > 2 and shades[-2] <= 1 and shades[-1] >= WHITE:
        shades.pop()  # beside fractions, it is a code for no data
    highest = 0.0
    for value in shades:
        highest = max(highest, *channels_of(value))
    if highest <= 1:
        half = 0.5
    elif NEARLY_WHITE <= highest <= WHITE:
        half = 128
    else:
        half = math.ceil(highest / 2)
    return (
        f"If it has one class, give --mask-threshold {half:g}: values from there up are its paint. If it has "
        "several, export it again without loss or smoothing, or give each value to --positive, --background "
        "or --ignore."
    )


def check_sharp(values: Values, present: Sequence[float], how: Reading, where: str) -> None:
    """`present` has the mask's values, from the lowest up."""
    if not present:
        return
    targets = [value for value in present if kind_of(value, how) == "positive"]
    if not how.positive:
        targets = [present[-1]]
    elif not targets and kind_of(WHITE, how) == "positive":
        targets = [WHITE]  # blur may leave nothing quite white

    # 0 marks nothing, and an unmapped 255 has a refusal of its own.
    accounted_for = {0, WHITE, *targets}
    unmapped = []
    for value in present:
        if value not in accounted_for and not kind_of(value, how):
            unmapped.append(value)
    if not unmapped:
        return
    if not _is_blurred(values, targets, unmapped) and not _is_enlarged_blur(values, targets, unmapped):
        _check_no_twin_colour(unmapped, how, where)
        return
    shown = ", ".join(label_of(value, how) for value in unmapped[:5])
    raise InputError(
        f"{where}: has {counted(len(unmapped), 'grey or blended value')} that nobody mapped, "
        f"such as {shown}, as JPEG or resizing leaves. {threshold_advice(present)}"
    )
