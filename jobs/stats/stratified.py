"""Totals and ratios from a stratified random sample that was drawn without replacement.

    sample = StratifiedSample.of(stratum_of_unit, population=[200_000, 9_800_000])
    forest = total(sample, is_forest, most=1)
    recall = ratio(sample, hits, misses, most_hits=[1, 0], most_misses=[0, 1])

Estimates and standard errors are Stehman's (2014), with the finite-population correction. The intervals come
from `jobs.stats.reach`, which must know the most that a unit could hold. That is how they allow for what a
stratum may hide although its sample showed none of it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from jobs.stats.arrays import Floats, Integers
from jobs.stats.reach import reach

# A cluster that the sample missed is taken to differ from its stratum's mean by this much of the fullest
# sampled cluster, or by as much as any sampled one does. A single pixel can always be wholly wrong.
UNSEEN_CLUSTER = 0.3
LIMIT_TOLERANCE = 1e-13  # of a ratio's limits, well inside what a verifier compares


@dataclass(frozen=True)
class Figure:
    estimate: float
    se: float | None  # None if a stratum that could vary has only one sampled unit
    ci: tuple[float, float]

    def times(self, factor: float) -> "Figure":
        """The same figure in other units."""
        low, high = self.ci
        error = None if self.se is None else self.se * factor
        return Figure(self.estimate * factor, error, (low * factor, high * factor))


@dataclass(frozen=True)
class StratifiedSample:
    """Every stratum has at least one sampled unit."""

    strata: Integers  # of each sampled unit, from 0
    population: Floats  # the units in each stratum
    sizes: Floats  # of each sampled unit, such as its area
    extents: Floats  # the sum of the sizes of all units in each stratum
    clustered: bool  # a unit is a tile of many pixels

    @classmethod
    def of(
        cls,
        strata: ArrayLike,
        population: ArrayLike,
        *,
        sizes: ArrayLike | None = None,
        extents: ArrayLike | None = None,
        clustered: bool = False,
    ) -> Self:
        """Without `sizes` and `extents`, every unit has the size 1, and a total is Horvitz and Thompson's.

        With them, a stratum's total is its extent times the sample's value for each unit of size.
        """
        of_unit = np.asarray(strata, dtype=np.intp)
        units = np.asarray(population, dtype=float)
        if sizes is None:
            return cls(of_unit, units, np.ones(len(of_unit)), units, clustered)
        return cls(of_unit, units, np.asarray(sizes, float), np.asarray(extents, float), clustered)

    def sums(self, values: Floats) -> Floats:
        """Over each stratum's sampled units."""
        return np.asarray(np.bincount(self.strata, values, len(self.population)), dtype=float)

    @cached_property
    def drawn(self) -> Floats:
        return self.sums(np.ones(len(self.strata)))

    @cached_property
    def sampled_extents(self) -> Floats:
        return self.sums(self.sizes)

    @cached_property
    def weights(self) -> Floats:
        """A total is the sum of the units' values, each times its weight."""
        return (self.extents / self.sampled_extents)[self.strata]

    @cached_property
    def variance_factors(self) -> Floats:
        """(1 − n/N) / n, which turns the variance of a stratum's units into that of their mean."""
        return (1 - self.drawn / self.population) / self.drawn

    def means(self, values: Floats) -> Floats:
        """In each stratum, for each unit of size."""
        return self.sums(values) / self.sampled_extents

    def residuals(self, values: Floats) -> Floats:
        """How far each unit is from its stratum's mean, for each unit of the stratum's mean size."""
        expected = self.means(values)[self.strata] * self.sizes
        mean_sizes = self.sampled_extents / self.drawn
        return (values - expected) / mean_sizes[self.strata]

    def variances(self, residuals: Floats) -> Floats:
        """Of each stratum's units. Zero where only one was drawn."""
        return self.sums(residuals**2) / np.maximum(self.drawn - 1, 1)

    def quantile(self, level: float) -> float:
        from scipy.special import stdtrit

        freedom = max(1, len(self.strata) - len(self.population))
        return float(stdtrit(freedom, (1 + level) / 2))


@dataclass(frozen=True)
class _Side:
    """How far values can go in one direction, for each unit of size."""

    ends: Floats  # in each stratum
    in_a_cluster: float  # how far the fullest sampled cluster could move
    worst_seen: float = math.inf  # the most that a sampled cluster adds in this direction


def _standard_error(sample: StratifiedSample, values: Floats, spans: Floats) -> float | None:
    is_lone = (sample.drawn == 1) & (sample.population > 1)
    if np.any(is_lone & (spans > 0)):
        return None
    variances = sample.variances(sample.residuals(values))
    return math.sqrt(np.sum(sample.extents**2 * sample.variance_factors * variances))


def _margin(sample: StratifiedSample, values: Floats, side: _Side, spans: Floats, quantile: float) -> float:
    """How far the total may lie above its estimate. For the other side, give minus the values."""
    residuals = sample.residuals(values)
    # One unit shows no variance, so its stratum gets the largest that is possible.
    variances = np.where(sample.drawn == 1, spans**2 / 4, sample.variances(residuals))
    rooms = np.maximum(side.ends - sample.means(values), 0)
    if sample.clustered and side.in_a_cluster:
        # In a ratio, clusters also differ by their hits. That is no sign of misses in another stratum.
        anywhere = min(np.abs(residuals).max(), side.worst_seen)
        steps = np.full(len(rooms), max(anywhere, UNSEEN_CLUSTER * side.in_a_cluster))
        np.maximum.at(steps, sample.strata, np.abs(residuals))
        rooms = np.where(sample.drawn == 1, rooms, np.minimum(rooms, steps))
    return reach(sample.extents, rooms, variances, sample.variance_factors, quantile)


def _for_each_stratum(sample: StratifiedSample, most: ArrayLike) -> Floats:
    return np.broadcast_to(np.asarray(most, dtype=float), sample.population.shape)


def total(
    sample: StratifiedSample,
    values: ArrayLike,
    *,
    most: ArrayLike,
    auxiliary: tuple[ArrayLike, ArrayLike] | None = None,
    level: float = 0.95,
) -> Figure:
    """The population's total of a value that lies between 0 and `most` for each unit of size.

    `auxiliary` is a guess of the value that is known everywhere, such as a map's own count: first for each
    sampled unit, and then each stratum's total. Only the guess's error is then estimated from the sample.
    """
    amounts = np.asarray(values, dtype=float)
    highest = _for_each_stratum(sample, most)
    fullest = float(np.max(amounts / sample.sizes))
    if auxiliary is not None:
        guesses, known_totals = (np.asarray(each, dtype=float) for each in auxiliary)
        fullest = max(fullest, float(np.max(guesses / sample.sizes)))
        known_means = known_totals / sample.extents
        amounts = amounts - guesses + known_means[sample.strata] * sample.sizes

    ceiling = float(np.sum(sample.extents * highest))
    estimate = float(np.clip(np.sum(sample.weights * amounts), 0, ceiling))
    quantile = sample.quantile(level)
    below = _margin(sample, -amounts, _Side(np.zeros_like(highest), fullest), highest, quantile)
    above = _margin(sample, amounts, _Side(highest, fullest), highest, quantile)
    limits = max(estimate - below, 0.0), min(estimate + above, ceiling)
    return Figure(estimate, _standard_error(sample, amounts, highest), limits)


def ratio(
    sample: StratifiedSample,
    hits: ArrayLike,
    misses: ArrayLike,
    *,
    most_hits: ArrayLike,
    most_misses: ArrayLike,
    level: float = 0.95,
) -> Figure | None:
    """The total of hits over that of hits and misses, such as a recall. None if the sample has neither.

    `most_hits` and `most_misses` are for each unit of size, in each stratum or in all. Zero says that a
    stratum can have none: where a map shows no forest, no forest can be hit.
    """
    hit, missed = np.asarray(hits, dtype=float), np.asarray(misses, dtype=float)
    hit_ends, miss_ends = _for_each_stratum(sample, most_hits), _for_each_stratum(sample, most_misses)
    hit_total = float(np.sum(sample.weights * hit))
    whole = hit_total + float(np.sum(sample.weights * missed))
    if whole == 0:
        return None

    estimate = hit_total / whole
    residuals = hit - estimate * (hit + missed)
    error = _standard_error(sample, residuals, hit_ends + miss_ends)
    quantile = sample.quantile(level)
    low = _lower_limit(sample, hit, missed, hit_ends, miss_ends, quantile)
    high = 1 - _lower_limit(sample, missed, hit, miss_ends, hit_ends, quantile)
    limits = min(low, estimate), max(high, estimate)
    return Figure(estimate, None if error is None else error / whole, limits)


def _lower_limit(
    sample: StratifiedSample, hits: Floats, misses: Floats, hit_ends: Floats, miss_ends: Floats, t: float
) -> float:
    """Fieller's: the lowest ratio R at which the total of R·misses − (1 − R)·hits could still be zero."""
    from scipy.optimize import brentq

    fullest = float(np.max((hits + misses) / sample.sizes))
    most_missed = float(np.max(misses / sample.sizes))

    def highest_total(share: float) -> float:
        values = share * misses - (1 - share) * hits
        side = _Side(share * miss_ends, share * fullest, share * most_missed)
        spans = share * miss_ends + (1 - share) * hit_ends
        return float(np.sum(sample.weights * values)) + _margin(sample, values, side, spans, t)

    # Where a few hits could all be chance, the total at R = 0 is zero but for rounding.
    is_open = highest_total(0) >= -LIMIT_TOLERANCE * np.sum(sample.weights * hits)
    if is_open:
        return 0.0
    return float(brentq(highest_total, 0, 1, xtol=LIMIT_TOLERANCE))
