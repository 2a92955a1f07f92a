"""Keeps each pixel's probability as one of 256 levels, so that curves can be drawn with no model at hand.

Level k holds the probabilities from `edges[k]` up to, and not including, `edges[k + 1]`. The edges are short
decimals, and so the same on every machine. They are 0.01 apart from 0.1 to 0.9, and ever closer towards 0
and 1, where a sure model puts most of its pixels. The registered threshold is always one of them.
"""

from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import Pixels, Size, decode_grey
from jobs.inference.decisions import LOGIT_MARGIN
from services.errors import InputError

# The edges up to one half, by power of ten: under -3, the digits 25 stand for 2.5e-3. The rest mirror them.
_DIGITS = {
    -7: [10, 20, 30, 50],
    -6: [10, 15, 20, 30, 50, 70],
    -5: [10, 15, 20, 25, 30, 40, 50, 60, 80],
    -4: [*range(10, 20, 2), *range(20, 50, 5), *range(50, 100, 10)],
    -3: [*range(10, 20, 2), *range(20, 50, 5), *range(50, 100, 10)],
    -2: [*range(10, 20, 1), *range(20, 50, 2), *range(50, 100, 5)],
    -1: [*range(10, 51)],
}
_FLOAT32_ROUNDING = 3e-7  # of a probability, relative to itself


@cache
def level_edges(threshold: float) -> tuple[float, ...]:
    """Each level's lowest probability, in rising order from 0."""
    edges = {0.0, threshold}
    for power, all_digits in _DIGITS.items():
        for digits in all_digits:
            edge = Decimal(digits).scaleb(power - 1)
            edges.add(float(edge))
            edges.add(float(1 - edge))
    return tuple(sorted(edges))


def threshold_level(threshold: float) -> int:
    """The lowest level that is predicted to be the target."""
    return level_edges(threshold).index(threshold)


def levels_of(probabilities: NDArray[Any], threshold: float) -> Pixels:
    # A mask compares in the probabilities' own type. So must this, or a pixel could change sides.
    inner_edges = np.array(level_edges(threshold)[1:], probabilities.dtype)
    levels = np.searchsorted(inner_edges, probabilities, side="right")
    return np.asarray(levels, np.uint8)


def decode_levels(png: bytes, where: str, size: Size, threshold: float) -> Pixels:
    levels = decode_grey(png, where, size)
    if levels.max() >= len(level_edges(threshold)):
        raise InputError(f"{where}: holds the level {levels.max()}, which stands for no probability.")
    return levels


def count_unexplained(probabilities: NDArray[Any], recorded: Sequence[Pixels], threshold: float) -> int:
    """How many recorded levels are further from these probabilities than other hardware could put them."""
    exact = probabilities.astype(np.float64).clip(0, 1)
    slope = exact * (1 - exact)  # of the probability against its logit
    margin = LOGIT_MARGIN * slope + _FLOAT32_ROUNDING * exact
    lowest = levels_of(exact - margin, threshold)
    highest = levels_of(exact + margin, threshold)
    levels = np.stack(recorded)
    return int(np.count_nonzero((levels < lowest) | (levels > highest)))
