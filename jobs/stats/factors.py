"""What each resample multiplies the weights by, where that is more than how often a cluster is drawn.

1. A cluster's factor comes from the draw, or from the table's replicate weights.
2. With a population size, it is pulled towards 1: 1 + √(1 − n / N) · (factor − 1), after Rao and Wu.
3. With known totals, the weights are calibrated again, as those of the sample itself were.
"""

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.draws import Draws
from jobs.stats.settings import Method


class Factors:
    """They apply to the sample's final weights, so the sample itself has the factor 1 everywhere."""

    def __init__(self, design: Design, method: Method, seed: int) -> None:
        self._design = design
        self._draws = Draws(design, method, seed)
        self._calibration = design.cells.calibration if design.cells else None
        if self._calibration:
            each_once = np.ones((1, design.width))
            self._in_sample = self._calibration.adjustments(each_once)

    def of_range(self, start: int, stop: int) -> Floats:
        """A row a resample, and a column a cell. A resample that cannot be calibrated is NaN."""
        replicates = self._design.replicates
        factors = replicates.factors[start:stop].copy() if replicates else self._drawn(start, stop)
        if self._calibration:
            factors *= self._calibration.adjustments(factors) / self._in_sample
        return factors

    def _drawn(self, start: int, stop: int) -> Floats:
        design = self._design
        factors = self._draws.multiplicities(start, stop) * self._draws.scale
        if design.populations:
            factors = 1 + np.sqrt(design.unsampled_of_each) * (factors - 1)
        if design.cells:
            factors = factors.take(design.cells.clusters, axis=1)
        return factors
