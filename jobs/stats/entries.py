"""Rows in a canonical order, for the estimators that depend on ranks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats, Integers
from jobs.stats.exact import group_sums

CELLS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Entries:
    """The total weight of each value in each cluster, sorted by value and then by cluster."""

    values: Floats
    clusters: Integers
    weights: Floats

    @classmethod
    def merged(cls, values: Floats, clusters: Integers, weights: Floats) -> "Entries":
        order = np.lexsort((clusters, values))
        values, clusters = values[order] + 0.0, clusters[order]  # adding zero turns −0.0 into 0.0
        is_first = np.ones(len(order), dtype=bool)
        is_first[1:] = (values[1:] != values[:-1]) | (clusters[1:] != clusters[:-1])
        sums = group_sums(weights[order], np.cumsum(is_first) - 1, int(is_first.sum()), len(order))
        return cls(values[is_first], clusters[is_first].astype(np.int32), sums)

    def __len__(self) -> int:
        return len(self.values)

    def cluster_weights(self, clusters: int) -> Floats:
        return group_sums(self.weights, self.clusters, clusters, len(self))


def slices(resamples: int, cells_each: int) -> Iterator[slice]:
    """Runs of resamples whose working arrays stay small."""
    step = max(1, CELLS_AT_ONCE // max(cells_each, 1))
    return (slice(start, start + step) for start in range(0, resamples, step))
