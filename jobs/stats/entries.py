"""Rows sorted by value, for the estimators that depend on ranks: quantiles and AUROC.

Rows with the same value in the same cluster are merged into one entry. So the entries are the same,
whatever the order of the rows.
"""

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
        rows = len(values)
        order = np.lexsort((clusters, values))
        values = values[order] + 0.0  # adding zero turns −0.0 into 0.0
        clusters = clusters[order]
        weights = weights[order]

        value_changes = values[1:] != values[:-1]
        cluster_changes = clusters[1:] != clusters[:-1]
        starts_entry = np.ones(rows, dtype=bool)
        starts_entry[1:] = value_changes | cluster_changes
        entry_of_row = np.cumsum(starts_entry) - 1
        count = int(starts_entry.sum())

        return cls(
            values=values[starts_entry],
            clusters=clusters[starts_entry].astype(np.int32),
            weights=group_sums(weights, entry_of_row, count, rows),
        )

    def __len__(self) -> int:
        return len(self.values)

    def cluster_weights(self, clusters: int) -> Floats:
        """The total weight of each of that many clusters."""
        return group_sums(self.weights, self.clusters, clusters, len(self))

    def scaled_weights(self, scale: Floats) -> Floats:
        """Each entry's weight in a resample that draws its cluster once."""
        return self.weights * scale[self.clusters]


def slices(resamples: int, cells_each: int) -> Iterator[slice]:
    """Runs of resamples whose working arrays stay small."""
    fitting = CELLS_AT_ONCE // max(cells_each, 1)
    step = max(1, fitting)
    for start in range(0, resamples, step):
        yield slice(start, start + step)
