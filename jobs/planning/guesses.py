"""Populations made from guesses: of a share, of two models' shares, or of a mean."""

import math
from dataclasses import dataclass

import numpy as np

from jobs.planning import intervals
from jobs.planning.studies import Outcome
from jobs.stats import Design
from jobs.stats.arrays import Floats, Integers
from jobs.stats.estimands import SHARE
from jobs.stats.shares import Share
from jobs.stats.support import ENOUGH_CLUSTERS


@dataclass(frozen=True)
class Sampling:
    """How the items to be labelled come in clusters. By default each is its own."""

    cluster_size: float = 1.0  # the mean number of items
    size_spread: float = 0.0  # the sizes' standard deviation over their mean
    correlation: float = 0.0  # between two items of one cluster
    prevalence: float = 1.0  # the share of items that the figure counts, such as the positives for a recall
    population: int | None = None  # of clusters
    level: float = 0.95

    def design(self, clusters: int) -> Design:
        return Design((clusters,), populations=(float(self.population),) if self.population else ())

    def counted_items(self, clusters: int, random: np.random.Generator) -> Integers:
        """In each cluster. Sizes are lognormal, and rounded up or down at random to keep their mean."""
        sizes = np.full(clusters, self.cluster_size, dtype=float)
        if self.size_spread:
            sigma = math.sqrt(math.log1p(self.size_spread**2))
            sizes *= random.lognormal(-(sigma**2) / 2, sigma, clusters)
        items: Integers = np.floor(sizes + random.random(clusters)).astype(np.int64)
        if self.prevalence < 1:
            items = np.asarray(random.binomial(items, self.prevalence))
        return items


@dataclass(frozen=True)
class _Guessed:
    sampling: Sampling

    @property
    def smallest(self) -> int:
        return ENOUGH_CLUSTERS

    @property
    def units(self) -> float:
        return self.sampling.population or math.inf

    @property
    def allowance(self) -> float:
        return 1.0

    def _counts(self, chances: list[float], size: int, random: np.random.Generator) -> Floats:
        """A row a kind of item, and a column a cluster. A cluster's own chances are Dirichlet's."""
        items = self.sampling.counted_items(size, random)
        correlation = self.sampling.correlation
        own_chances: Floats = np.array(chances)
        if correlation == 1:  # every cluster is wholly of one kind
            own_chances = random.multinomial(1, chances, size).astype(float)
        elif correlation:
            own_chances = random.dirichlet(own_chances * (1 - correlation) / correlation, size)
        return random.multinomial(items, own_chances).T.astype(float)


@dataclass(frozen=True)
class GuessedShare(_Guessed):
    share: float

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        hits, misses = self._counts([self.share, 1 - self.share], size, random)
        items = hits + misses
        shares = [Share(hits, items, items.sum())]
        design = self.sampling.design(size)
        return intervals.of_shares(design, shares, self.share, self.sampling.level, SHARE, is_paired=False)


@dataclass(frozen=True)
class GuessedPair(_Guessed):
    """Two models, on the same items."""

    share: float  # of the baseline
    gain: float
    disagreement: float  # the share of items that just one of them gets right

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        gained = (self.disagreement + self.gain) / 2
        lost = (self.disagreement - self.gain) / 2
        chances = [self.share - lost, gained, lost, 1 - self.share - gained]
        chances = [max(chance, 0.0) for chance in chances]  # one that should be 0 may round below it
        both, only_new, only_old, neither = self._counts(chances, size, random)

        items = both + only_new + only_old + neither
        shares = [
            Share(both + only_new, items, items.sum()),
            Share(both + only_old, items, items.sum(), -1.0),
        ]
        design = self.sampling.design(size)
        return intervals.of_shares(design, shares, self.gain, self.sampling.level, (-1, 1), is_paired=True)


@dataclass(frozen=True)
class GuessedMean(_Guessed):
    """Normal values about 0, since no margin depends on the mean itself."""

    sd: float

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        items = self.sampling.counted_items(size, random)
        correlation = self.sampling.correlation
        # The variance of each cluster's sum.
        variances = correlation * items.astype(float) ** 2 + (1 - correlation) * items
        sums = self.sd * np.sqrt(variances) * random.normal(size=size)
        count = max(items.sum(), 1)
        mean = sums.sum() / count
        influences = (sums - mean * items) / count + mean / size
        return intervals.of_influences(
            self.sampling.design(size), influences, items > 0, 0.0, self.sampling.level
        )
