"""Weighted quantiles: the smallest value whose cumulative weight reaches the share q of all the weight.

Adding up every entry in every resample would be slow. So the sorted entries are cut into blocks. One matrix
product gives each block's weight in each resample, and only the block that holds the quantile is scanned.
"""

import math
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Evaluator, Floats, Integers
from jobs.stats.entries import Entries, slices
from jobs.stats.exact import ClusterTotals, Summing, group_sums

# Without it, rounding decides whether half of some equal weights reaches half of their sum.
TOLERANCE = 1e-12
# About how many cells of a matrix product cost as much as one step of a cumulative sum.
PRODUCT_ADVANTAGE = 60
SHORTEST_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Quantile:
    entries: Entries
    q: float

    def evaluator(self, scale: Floats, summing: Summing = ClusterTotals) -> Evaluator:
        if len(self.entries) == 0:
            return _undefined
        values = self.entries.values
        blocks = _Blocks(self.entries, scale, summing)

        def evaluate(multiplicities: Floats) -> Floats:
            cumulative = blocks.cumulative_weights(multiplicities)
            total = cumulative[:, -1]
            target = self.q * total * (1 - TOLERANCE)
            place = blocks.first_entry_reaching(target, cumulative, multiplicities)
            return np.where(total > 0, values[place], np.nan)

        return evaluate


def _undefined(multiplicities: Floats) -> Floats:
    return np.full(len(multiplicities), np.nan)


class _Blocks:
    """The sorted entries in blocks of equal length, a row a block. Weightless entries fill up the end."""

    def __init__(self, entries: Entries, scale: Floats, summing: Summing) -> None:
        cluster_count = len(scale)
        count = _block_count(len(entries), cluster_count)
        length = math.ceil(len(entries) / count)
        filling = count * length - len(entries)

        weights = entries.scaled_weights(scale)
        weights /= weights.max()  # equal weights become 1, and add up exactly
        weights = np.pad(weights, (0, filling))
        clusters = np.pad(entries.clusters, (0, filling))
        self._length = length
        self._weights = weights.reshape(count, length)
        self._clusters = clusters.reshape(count, length)

        columns = []
        for own_weights, own_clusters in zip(self._weights, self._clusters, strict=True):
            by_cluster = group_sums(own_weights, own_clusters, cluster_count, length)
            columns.append(by_cluster)
        already_scaled = np.ones(cluster_count)
        self._totals = summing(np.column_stack(columns), already_scaled)

    def cumulative_weights(self, multiplicities: Floats) -> Floats:
        """A row a resample. Column k is the weight of the first k blocks."""
        block_weights = self._totals.resampled(multiplicities)
        resamples, count = block_weights.shape
        cumulative = np.zeros((resamples, count + 1))
        cumulative[:, 1:] = block_weights.cumsum(axis=1)
        return cumulative

    def first_entry_reaching(self, target: Floats, cumulative: Floats, multiplicities: Floats) -> Integers:
        """For each resample, the place of the entry at which the cumulative weight reaches its target."""
        resamples = len(target)
        block = _first_reaching(cumulative[:, 1:], target)
        before_block = cumulative[np.arange(resamples), block]
        remaining = target - before_block

        place = block * self._length
        for few in slices(resamples, self._length):
            place[few] += self._scan(block[few], remaining[few], multiplicities[few])
        return place

    def _scan(self, block: Integers, remaining: Floats, multiplicities: Floats) -> Integers:
        """For each resample, the place within its block at which the remaining weight is reached."""
        clusters = self._clusters[block]
        drawn = np.take_along_axis(multiplicities, clusters, axis=1)
        weights = drawn * self._weights[block]
        cumulative = weights.cumsum(axis=1)
        # The scan rounds, and may end a hair short of the block's exact total.
        needed = np.minimum(remaining, cumulative[:, -1])
        return _first_reaching(cumulative, needed)


def _block_count(entries: int, clusters: int) -> int:
    """More blocks make the product dearer and the scan cheaper. With this many they cost the same."""
    balanced = math.isqrt(PRODUCT_ADVANTAGE * entries // clusters)
    most = entries // SHORTEST_BLOCK
    return max(1, min(balanced, most))


def _first_reaching(cumulative: Floats, target: Floats) -> Integers:
    """For each row, the first column that is at least that row's target."""
    has_reached = cumulative >= target[:, None]
    first: Integers = has_reached.argmax(axis=1)
    return first
