"""Whether a map's scores follow the labels clearly better in one placement than in another."""

import math
from dataclasses import dataclass

import numpy as np

from jobs.formats.maps import Values
from jobs.stats.arrays import Flags, Floats

FEWEST_POINTS = 100
BLOCKS_A_SIDE = 8
FEWEST_BLOCKS = 8

# What it takes to prove that another placement is the right one.
FEWEST_MARKS = 6  # a few large blots can fit a useless map by chance
GOOD_CORRELATION = 0.5
STANDARD_ERRORS = 5


@dataclass(frozen=True)
class Contest:
    """Two placements' correlations with the labels, at the masked points where both have a score."""

    given: float
    other: float
    error: float  # the standard error of their difference
    marks: int  # separate areas of ink

    @property
    def favours_other(self) -> bool:
        return _is_clearly_better(self.other, self.given, self.error)

    @property
    def proves_other(self) -> bool:
        """The other fits well, and the given one hardly at all. A map that is only inverted does not pass."""
        is_far_better = self.other >= GOOD_CORRELATION and abs(self.given) <= self.other / 2
        is_sure = self.marks >= FEWEST_MARKS and self.other - self.given >= STANDARD_ERRORS * self.error
        return is_far_better and is_sure

    @property
    def favours_given(self) -> bool:
        return _is_clearly_better(self.given, self.other, self.error)


def _is_clearly_better(better: float, worse: float, error: float) -> bool:
    """The gain must be large as well as sure: labels that were drawn a pixel to one side are no mistake."""
    gain = better - worse
    # A nearly perfect fit needs no test, and a few letters would be too few for one.
    halves_the_misfit = better >= 0.8 and gain >= max(0.02, 1 - better)
    # Below 0.15, evenly spaced lines of text can fit by their spacing alone.
    is_beyond_chance = better >= 0.15 and gain >= max(0.2 * better, 3 * error)
    return halves_the_misfit or is_beyond_chance


def compare(labels: Flags, mask: Flags, given: Values, other: Values) -> Contest | None:
    """None if too little of the mask has both scores, or only one class does."""
    is_used = mask & ~np.isnan(given) & ~np.isnan(other)
    points = np.count_nonzero(is_used)
    if points < max(FEWEST_POINTS, np.count_nonzero(mask) / 2):
        return None

    ink = _standardised(labels[is_used])
    if not ink.any():
        return None
    given_products = ink * _standardised(given[is_used])
    other_products = ink * _standardised(other[is_used])
    return Contest(
        given=float(given_products.mean()),
        other=float(other_products.mean()),
        error=_error_of_mean(other_products - given_products, is_used),
        marks=_count_marks(labels & is_used),
    )


def _count_marks(is_ink: Flags) -> int:
    from scipy import ndimage

    _, count = ndimage.label(is_ink)
    return int(count)


def _standardised(values: Values) -> Floats:
    deviations: Floats = values - values.mean(dtype=np.float64)
    spread = float(deviations.std())
    if spread == 0:
        return np.zeros(len(values))
    return deviations / spread


def _error_of_mean(values: Floats, is_used: Flags) -> float:
    """From blocks of the grid, since neighbouring points are not independent."""
    height, width = is_used.shape
    rows, columns = np.nonzero(is_used)
    block_rows = rows * BLOCKS_A_SIDE // height
    block_columns = columns * BLOCKS_A_SIDE // width
    blocks = block_rows * BLOCKS_A_SIDE + block_columns
    if np.count_nonzero(np.bincount(blocks)) < FEWEST_BLOCKS:
        return math.inf
    deviations = np.bincount(blocks, values - values.mean())
    return math.sqrt(np.square(deviations).sum()) / len(values)
