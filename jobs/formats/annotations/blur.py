"""Tells the grey values that JPEG or resizing leaves in a mask from the values of other classes.

A class that nobody mapped marks nothing, which is right. The same rule would take a blurred rim, and
every speckle of 254, out of the target. A class fills an area somewhere, and blur is thin everywhere.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from jobs.formats.annotations.mask_pixels import WHITE, Mask, Values, is_colour, label_of, naming
from jobs.formats.annotations.options import Reading
from jobs.formats.regions import Flags
from services.errors import InputError

MOST_THIN_CLASSES = 8
MOST_GREY_CLASSES = 16  # beside a white target
NEARLY_WHITE = 240
BLURRED_SHARE_OF_RIM = 0.2


def _neighbours(pixels: Values) -> Iterator[Values]:
    """The array, shifted to each of the nine places of a 3×3 square."""
    height, width = pixels.shape
    padded = np.pad(pixels, 1, mode="edge")
    for down in range(3):
        for across in range(3):
            yield padded[down : down + height, across : across + width]


def _solid_values(values: Values) -> set[float]:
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


def _is_blurred(values: Values, targets: Sequence[float], unmapped: Sequence[float]) -> bool:
    if WHITE in targets:
        greys = [value for value in unmapped if value < WHITE]
        if len(greys) > MOST_GREY_CLASSES or max(greys, default=0) >= NEARLY_WHITE:
            return True
    solid = _solid_values(values)
    thin = [value for value in unmapped if value not in solid]
    if len(thin) > MOST_THIN_CLASSES:
        return True

    # A blend lies between the two values that were blended.
    ends = [0, *solid, *targets]
    blends = [value for value in thin if min(ends) < value < max(ends)]
    on_rim = values[_rim(np.isin(values, targets))]
    if not blends or not on_rim.size:
        return False
    return bool(np.isin(on_rim, blends).mean() >= BLURRED_SHARE_OF_RIM)


def threshold_advice(highest: float) -> str:
    if highest <= 1:
        half = 0.5
    elif is_colour(highest) or NEARLY_WHITE <= highest <= WHITE:
        half = 128
    else:
        half = highest / 2
    return (
        f"If it has one class, give --mask-threshold {half:g}: values from there up are its paint. If it has "
        "several, export it again without loss or smoothing, or give each value to --positive, --background "
        "or --ignore."
    )


def check_sharp(mask: Mask, present: Sequence[float], how: Reading, where: str) -> None:
    """`present` has the mask's values, from the lowest up."""
    targets = []
    unmapped = []
    for value in present:
        named = naming(value, how)
        if named and named[1] == "positive":
            targets.append(value)
        elif not named and value not in (0, WHITE):  # an unmapped 255 has a refusal of its own
            unmapped.append(value)
    if not how.positive and present:
        targets = [present[-1]]
        unmapped = [value for value in unmapped if value != present[-1]]
    if naming(WHITE, how) and WHITE not in present and not targets:  # blur may leave nothing quite white
        targets = [WHITE]
    if not unmapped or not _is_blurred(mask.values, targets, unmapped):
        return
    shown = ", ".join(label_of(value, how) for value in unmapped[:5])
    raise InputError(
        f"{where}: has {len(unmapped):,} grey or blended value(s) that nobody mapped, such as {shown}, as "
        f"JPEG or resizing leaves. {threshold_advice(present[-1])}"
    )
