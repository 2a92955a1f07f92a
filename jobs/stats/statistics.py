"""What is computed from a resample.

A *measure* is computed from the multiplicities, on a worker. Every other statistic is arithmetic on
measures, done afterwards, so estimands share their totals and no code ever travels to a worker.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.auroc import BinnedAuroc, PairedAuroc, RankedAuroc
from jobs.stats.exact import quotient
from jobs.stats.quantiles import Quantile

ROUNDING = 1e-14  # relative to the terms of a sum, what is left below this is no more than their rounding


@dataclass(frozen=True, eq=False)
class Total:
    by_cluster: Floats

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.by_cluster.tobytes()).digest()


@dataclass(frozen=True, eq=False)
class Ratio:
    parts: tuple[Total, Total]

    def combine(self, values: list[Floats]) -> Floats:
        return quotient(*values)


@dataclass(frozen=True, eq=False)
class Kappa:
    parts: tuple[Total, ...]  # the weight that disagrees, each category's weight by one rater, then the other

    def combine(self, values: list[Floats]) -> Floats:
        """1 − observed / expected disagreement, which is exactly undefined where there is one category."""
        disagreeing, *margins = values
        first, second = margins[: len(margins) // 2], margins[len(margins) // 2 :]
        zero = np.zeros_like(disagreeing)
        weight = sum(second, zero)
        by_chance = sum((a * (weight - b) for a, b in zip(first, second, strict=True)), zero)
        return quotient(by_chance - disagreeing * weight, by_chance)


@dataclass(frozen=True, eq=False)
class Linear:
    parts: tuple["Statistic", ...]
    coefficients: tuple[float, ...]

    def combine(self, values: list[Floats]) -> Floats:
        terms = [factor * value for factor, value in zip(self.coefficients, values, strict=True)]
        total = sum(terms[1:], terms[0])
        # 0.1 + 0.2 − 0.3 must not earn the verdict "above".
        return np.where(np.abs(total) <= ROUNDING * np.abs(terms).max(axis=0), 0.0, total)


@dataclass(frozen=True, eq=False)
class Formula:
    parts: tuple["Statistic", ...]
    function: Callable[..., Floats]

    def combine(self, values: list[Floats]) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            result = np.asarray(self.function(*values), dtype=np.float64)
        return np.where(np.isfinite(result), result, np.nan)


Measure = Total | Quantile | RankedAuroc | PairedAuroc | BinnedAuroc
Statistic = Measure | Ratio | Kappa | Linear | Formula


def measures_in(statistic: Statistic) -> Iterator[Measure]:
    if isinstance(statistic, Measure):
        yield statistic
    else:
        for part in statistic.parts:
            yield from measures_in(part)


def values_of(statistic: Statistic, measured: Callable[[Measure], Floats]) -> Floats:
    if isinstance(statistic, Measure):
        return measured(statistic)
    return statistic.combine([values_of(part, measured) for part in statistic.parts])
