"""Adjusts weights so that the sample reproduces totals that are known for the population.

Post-stratification multiplies the weights of each class, or post-stratum, by the factor that gives its known
count. Linear calibration adds β · (x − its post-stratum's mean of x) to that factor, with the β that meets
the known totals of x. That second step leaves the counts as they are, so together the two meet everything.

The weights are those of cells: rows of one cluster that the adjustment treats alike.
"""

from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats, Integers
from jobs.stats.exact import row_sums

SINGULAR = 1e-11  # a variable with less of its own variation than this is a combination of the others


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: Floats  # of each cell, before the adjustment
    poststrata: Integers  # of each cell, numbered from 0. They are ignored if there are no `counts`
    counts: Floats  # the population's rows in each post-stratum
    variables: Floats  # a row a variable, and a column a cell
    totals: Floats  # of each variable, in the population

    def adjustments(self, factors: Floats) -> Floats:
        """What to multiply each cell's weight by, once a resample has multiplied it by its factor.

        A row is a resample. It is NaN if that resample cannot meet the totals.
        """
        weights = factors * self.weights
        if not len(self.counts):
            variables = np.broadcast_to(self.variables[:, None, :], (len(self.totals), *weights.shape))
            return 1 + self._slopes_times(variables, weights, reached=weights)

        found = self._sums_by_poststratum(weights)
        found[found <= 0] = np.nan  # an empty post-stratum cannot be scaled to its count
        scaling: Floats = (self.counts / found)[:, self.poststrata]
        if not len(self.totals):
            scaling[np.isnan(found).any(axis=1)] = np.nan
            return scaling

        centred = np.empty((len(self.totals), *weights.shape))
        for place, variable in enumerate(self.variables):
            means = self._sums_by_poststratum(weights * variable) / found
            centred[place] = variable - means[:, self.poststrata]
        return scaling + self._slopes_times(centred, weights, reached=weights * scaling)

    def _slopes_times(self, centred: Floats, weights: Floats, reached: Floats) -> Floats:
        """β · x for each cell, where β makes up what the weights `reached` so far lack of the totals."""
        resamples = len(weights)
        count = len(self.totals)
        lacking = np.empty((resamples, count))
        sizes = np.empty((resamples, count))
        products = np.empty((resamples, count, count))
        for first, variable in enumerate(self.variables):
            lacking[:, first] = self.totals[first] - row_sums(reached * variable)
            sizes[:, first] = row_sums(np.abs(weights) * np.square(variable))
            weighted = weights * centred[first]
            for second in range(first + 1):
                product = row_sums(weighted * centred[second])
                products[:, first, second] = products[:, second, first] = product

        slopes = _solve(products, lacking, np.sqrt(sizes))
        change = np.zeros_like(weights)
        for place in range(count):
            change += slopes[:, place, None] * centred[place]
        return change

    def _sums_by_poststratum(self, values: Floats) -> Floats:
        sums = np.empty((len(values), len(self.counts)))
        for resample, row in enumerate(values):
            sums[resample] = np.bincount(self.poststrata, row, len(self.counts))
        return sums


def _solve(products: Floats, lacking: Floats, sizes: Floats) -> Floats:
    """β in products · β = lacking, for each resample, or NaN. Dividing by `sizes` takes the units out."""
    sizes = np.where(sizes > 0, sizes, 1.0)
    scaled = products / sizes[:, :, None] / sizes[:, None, :]
    scaled[~np.isfinite(scaled).all(axis=(1, 2))] = 0
    is_solvable = np.abs(np.linalg.eigvalsh(scaled)).min(axis=1) > SINGULAR

    slopes = np.full_like(lacking, np.nan)
    right_sides = (lacking / sizes)[is_solvable, :, None]
    solved = np.linalg.solve(scaled[is_solvable], right_sides)
    slopes[is_solvable] = solved[:, :, 0] / sizes[is_solvable]
    return slopes
