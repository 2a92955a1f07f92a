"""What is computed from a resample.

A *measure* is computed from the multiplicities, on a worker: a total, or a figure of ranks. Every other
statistic is arithmetic on measures, done afterwards. So estimands share their totals, and no code ever
travels to a worker. Each `combine` gets an array for each part, with one value for each resample.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.auroc import BinnedAuroc, PairedAuroc, RankedAuroc
from jobs.stats.average_precision import BinnedAveragePrecision
from jobs.stats.exact import quotient
from jobs.stats.quantiles import Quantile

ROUNDING = 1e-14  # relative to the terms of a sum, what is left below this is no more than their rounding


@dataclass(frozen=True, eq=False)
class Total:
    """Σ wy, kept as one sum for each cluster."""

    by_cluster: Floats

    @cached_property
    def digest(self) -> bytes:
        """Equal totals have equal digests, and are resampled once."""
        content = self.by_cluster.tobytes()
        return hashlib.sha256(content).digest()


@dataclass(frozen=True, eq=False)
class Ratio:
    """Σ wy / Σ wx. A mean is the ratio in which every x is 1."""

    parts: tuple[Total, Total]

    def combine(self, values: list[Floats]) -> Floats:
        numerator, denominator = values
        return quotient(numerator, denominator)


@dataclass(frozen=True, eq=False)
class Kappa:
    """1 − observed disagreement / disagreement by chance.

    Unlike (pₒ − pₑ) / (1 − pₑ), this form has a denominator of exactly zero where there is one category.
    """

    parts: tuple[Total, ...]  # the weight that disagrees, each category's weight by one rater, then the other

    def combine(self, values: list[Floats]) -> Floats:
        disagreeing, *margins = values
        categories = len(margins) // 2
        first_rater = margins[:categories]
        second_rater = margins[categories:]

        weight = np.zeros_like(disagreeing)
        for in_category in second_rater:
            weight += in_category

        # Both disagreements are shares times weight², which cancels.
        observed = disagreeing * weight
        by_chance = np.zeros_like(disagreeing)
        for first, second in zip(first_rater, second_rater, strict=True):
            by_chance += first * (weight - second)
        return quotient(by_chance - observed, by_chance)


@dataclass(frozen=True, eq=False)
class Linear:
    """The sum of other statistics, each times its coefficient. A difference has 1 and −1."""

    parts: tuple["Statistic", ...]
    coefficients: tuple[float, ...]

    def combine(self, values: list[Floats]) -> Floats:
        terms = []
        for coefficient, value in zip(self.coefficients, values, strict=True):
            terms.append(coefficient * value)
        total = terms[0]
        for term in terms[1:]:
            total = total + term

        # 0.1 + 0.2 − 0.3 must not earn the verdict "above".
        largest_term = np.abs(terms).max(axis=0)
        is_rounding = np.abs(total) <= ROUNDING * largest_term
        return np.where(is_rounding, 0.0, total)


@dataclass(frozen=True, eq=False)
class Formula:
    """A job's own function of other statistics. A result that is not finite is undefined."""

    parts: tuple["Statistic", ...]
    function: Callable[..., Floats]

    def combine(self, values: list[Floats]) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            result = self.function(*values)
        result = np.asarray(result, dtype=np.float64)
        is_defined = np.isfinite(result)
        return np.where(is_defined, result, np.nan)


Measure = Total | Quantile | RankedAuroc | PairedAuroc | BinnedAuroc | BinnedAveragePrecision
Statistic = Measure | Ratio | Kappa | Linear | Formula


def measures_in(statistic: Statistic) -> Iterator[Measure]:
    """The measures that the statistic is made of. One that it uses twice comes twice."""
    if isinstance(statistic, Measure):
        yield statistic
        return
    for part in statistic.parts:
        yield from measures_in(part)


def values_of(statistic: Statistic, measured: Callable[[Measure], Floats]) -> Floats:
    """The statistic's values, given a way to look up those of any measure."""
    if isinstance(statistic, Measure):
        return measured(statistic)
    values = [values_of(part, measured) for part in statistic.parts]
    return statistic.combine(values)
