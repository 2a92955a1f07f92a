"""What a survey's design adds to its clusters: calibrated weights, or replicate weights of its own.

Either can give two rows of one cluster different factors in a resample. So measures are then kept by *cell*:
the rows of one cluster that every resample treats alike.
"""

import math
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats, Integers
from jobs.stats.calibration import Calibration


@dataclass(frozen=True, eq=False)
class Replicates:
    """The replicate weights that a survey's makers supply, in place of its strata and clusters."""

    factors: Floats  # over the full weights: a row a replicate, and a column a cell
    scales: Floats  # of each replicate's squared deviation
    freedom: int
    may_be_jackknife: bool

    def standard_error(self, values: Floats, estimate: float) -> float:
        """√(Σ scale · (value − estimate)²). The squares are about the full sample's estimate."""
        squares = self.scales * np.square(values - estimate)
        return math.sqrt(np.nansum(squares))


@dataclass(frozen=True, eq=False)
class Cells:
    clusters: Integers  # each cell's cluster
    calibration: Calibration | None = None
    replicates: Replicates | None = None
