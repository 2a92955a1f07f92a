"""Shares a study out among strata, and draws it from a pilot's units.

A pilot is itself a sample, and may have been a lucky one. So each simulated study first makes up a population
that could have given the pilot, by weighing its units at random (the Bayesian bootstrap), and draws there.
"""

import math
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats, Integers
from jobs.stats.support import ENOUGH_CLUSTERS

HALVINGS = 80  # enough to find a multiple to its last digit
FOR_UNSEEN_UNITS = 6  # `benchmarks/plan_promises.py` measures what it does
ROUNDING = 1e-12


def in_proportion(size: int, proportions: Floats, fewest: Floats, most: Floats) -> Integers:
    """Whole numbers that add up to `size`, and follow the proportions as far as their limits allow."""
    low, high = 0.0, size / proportions.min()
    for _ in range(HALVINGS):
        multiple = (low + high) / 2
        if np.clip(multiple * proportions, fewest, most).sum() < size:
            low = multiple
        else:
            high = multiple
    exact = np.clip(high * proportions, fewest, most)
    sizes: Integers = np.floor(exact).astype(np.int64)
    by_remainder = np.argsort(sizes - exact, kind="stable")
    sizes[by_remainder[: max(0, size - sizes.sum())]] += 1
    return sizes


@dataclass(frozen=True)
class PilotStrata:
    """The pilot's strata, each with its units in one run of numbers."""

    sizes: tuple[int, ...]
    populations: tuple[float, ...]  # empty if they are not known

    @property
    def smallest(self) -> int:
        return max(ENOUGH_CLUSTERS, 2 * len(self.sizes))

    @property
    def units(self) -> float:
        return sum(map(math.floor, self.populations)) or math.inf

    def allocate(self, size: int) -> Integers:
        """In the pilot's proportions, with two or more in each stratum, and no more than it has."""
        most = np.floor(self.populations) if self.populations else np.full(len(self.sizes), np.inf)
        return in_proportion(size, np.array(self.sizes, dtype=float), np.minimum(2, most), most)

    def draw(self, sizes: Integers, random: np.random.Generator) -> tuple[Floats, Integers]:
        """Each pilot unit's weight in a made-up population, with a mean of 1, and the units drawn from it."""
        weights = []
        counts = []
        for in_pilot, in_study in zip(self.sizes, sizes, strict=True):
            chances = random.dirichlet(np.ones(in_pilot))
            weights.append(chances * in_pilot)
            counts.append(random.multinomial(in_study, chances))
        return np.concatenate(weights), np.repeat(np.arange(sum(self.sizes)), np.concatenate(counts))

    def allowance(self, influences: Floats | None) -> float:
        """By how much a study's variance may exceed that of the made-up populations.

        Populations made from n units have (n − 1) / (n + 1) of their variance. Nor do they hold any unit
        worse than the pilot's worst, while a large study will. The more that a few units make up the pilot's
        variance, the more such units there are to come. Give no `influences` if no unit can be worse.
        """
        n = sum(self.sizes) / len(self.sizes)
        for_size = (n + 1) / max(n - 1, 1)
        if influences is None:
            return for_size
        means = np.add.reduceat(influences, np.cumsum(self.sizes) - self.sizes) / self.sizes
        deviations = np.abs(influences - np.repeat(means, self.sizes))
        if deviations.max() <= ROUNDING * np.abs(influences).max():
            return for_size
        squares = np.square(deviations / deviations.max())
        concentration = np.square(squares).sum() / squares.sum() ** 2  # 1 if one unit makes all the variance
        return for_size * float(1 + FOR_UNSEEN_UNITS * concentration)
