"""What the interval of a share needs to know: each cluster's part and whole, and how much was counted.

A share is a mean of 0s and 1s, or a ratio whose part lies within its whole in every row, such as a recall.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from jobs.stats.arrays import Floats

MAX_UNITS_IN_A_ROW = 10**6  # amounts in finer steps than this are taken as continuous
WHOLE_NUMBER_TOLERANCE = 1e-8
ROWS_AT_ONCE = 2**13


@dataclass(frozen=True, eq=False)
class Share:
    """One term of an estimand: `coefficient` times the sum of `parts` over the sum of `wholes`."""

    parts: Floats  # each cluster's weighted total
    wholes: Floats
    # The rows or pixels in the whole, or fewer if their weights differ. Infinite for continuous amounts.
    trials: float
    coefficient: float = 1.0
    is_averaged: bool = field(default=False, metadata={"packed": False})  # by `average_of_defined`
    # In a difference, the size to reckon a failing cluster by, if that is more than a typical cluster's.
    # It is a fraction of the sum of the wholes.
    paired_size: float = field(default=0.0, metadata={"packed": "unless default"})
    # How far it would move if the model failed on one more heavy cluster. A difference allows for that.
    failure_pull: float = field(default=0.0, metadata={"packed": "unless default"})

    @property
    def typical_size(self) -> float:
        """The root mean square of the clusters' wholes, zeros aside, as a fraction of their sum."""
        squares = np.square(self.wholes / self.wholes.sum())
        mean_square = squares.sum() / np.count_nonzero(self.wholes)
        return math.sqrt(mean_square)


def common_unit(parts: Floats, wholes: Floats) -> float:
    """The largest amount of which every part and whole is a whole multiple, or 0 if there is none.

    It is 1 for most counts, and 0.25 for the areas 0.5, 1.25 and 2. Asking whether the numbers are whole
    would be simpler, but then the same fields would get one interval in hectares and another in acres.
    """
    largest = float(wholes.max(initial=0))
    if largest == 0:
        return 0.0
    units = 1  # in the largest whole
    for start in range(0, len(wholes), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        fractions = np.concatenate([wholes[rows], parts[rows]]) / largest
        while (misfit := _worst_misfit(fractions, units)) is not None:
            needed = Fraction(misfit).limit_denominator(MAX_UNITS_IN_A_ROW).denominator
            finer = math.lcm(units, needed)
            if finer == units or finer > MAX_UNITS_IN_A_ROW:
                return 0.0
            units = finer
    return largest / units


def _worst_misfit(fractions: Floats, units: int) -> float | None:
    """The fraction that is furthest from a multiple of 1 / units, or None if all are multiples."""
    multiples = fractions * units
    gaps = np.abs(multiples - np.rint(multiples))
    worst = gaps.argmax()
    if gaps[worst] <= WHOLE_NUMBER_TOLERANCE:
        return None
    return float(fractions[worst])
