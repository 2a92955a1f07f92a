"""The rows of a sample that count, with their weighted totals by cluster, and what a figure rests on."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jobs.stats.arrays import Flags, Floats, Integers
from jobs.stats.entries import Entries
from jobs.stats.exact import exact_sum, group_sums
from jobs.stats.statistics import Total
from jobs.stats.support import Support, dominance, worst_dominance
from services.errors import InputError

MAX_MAGNITUDE = 1e60  # so that squares of weighted totals stay finite
EVERY_ROW = slice(None)


class UsedRows:
    def __init__(
        self, cluster_count: int, clusters: Integers, weights: Floats, used: Flags, origin: object
    ) -> None:
        """The arrays have a value for every row, used or not, as in `Sample`."""
        self._cluster_count = cluster_count
        self._all_clusters = clusters
        self._all_weights = weights
        self._used = used
        self._origin = origin

    def pick(self, column: ArrayLike) -> NDArray[Any]:
        """The column's values in the rows that are used. The other methods work on such values."""
        values = np.asarray(column)
        if values.shape != self._used.shape:
            raise ValueError(f"A column has the shape {values.shape}, for {len(self._used)} rows.")
        if self.are_all:
            return values
        return values[self._used]

    def numbers(self, column: ArrayLike) -> Floats:
        return checked_numbers(self.pick(column))

    def entries(self, values: Floats, rows: Flags | slice = EVERY_ROW) -> Entries:
        clusters = self._clusters[rows]
        weights = self._weights[rows]
        return Entries.merged(values[rows], clusters, weights)

    def total(self, values: Floats | Flags) -> Total:
        weighted = self._weights * values
        by_cluster = group_sums(weighted, self._clusters, self._cluster_count, self._largest_cluster)
        return Total(by_cluster)

    def trials(self, wholes: Floats, total: Total, unit: float) -> float:
        """Kish's effective number of units in the whole, (Σ wx)² / Σ w²x / unit."""
        if unit == 0:
            return math.inf
        squares = self._weights * wholes
        squares *= self._weights
        sum_of_squares = exact_sum(squares)
        if sum_of_squares == 0:
            return math.inf
        whole = total.by_cluster.sum()
        return float(whole / sum_of_squares * whole / unit)

    def resting_on(self, *cluster_weights: Floats) -> Support:
        """The support of a figure in which clusters count by these weights, such as their events."""
        clusters = self.support.fewest_clusters
        found = [dominance(weights, clusters) for weights in cluster_weights]
        return replace(self.support, dominated_by=worst_dominance(found))

    @cached_property
    def are_all(self) -> bool:
        return bool(self._used.all())

    @cached_property
    def _clusters(self) -> Integers:
        return self.pick(self._all_clusters)

    @cached_property
    def _weights(self) -> Floats:
        return self.pick(self._all_weights)

    @cached_property
    def _largest_cluster(self) -> int:
        rows_by_cluster = np.bincount(self._clusters)
        return int(rows_by_cluster.max(initial=0))

    @cached_property
    def total_weight(self) -> Total:
        ones = np.ones(len(self._weights), dtype=bool)
        return self.total(ones)

    @cached_property
    def support(self) -> Support:
        cluster_weights = self.total_weight.by_cluster
        clusters = int(np.count_nonzero(cluster_weights))

        # Kish's effective sample size is (Σ w)² / Σ w².
        weight = cluster_weights.sum()
        squares = self.total(self._weights)
        sum_of_squares = squares.by_cluster.sum()
        effective_sample_size = 0.0
        if sum_of_squares > 0:
            effective_sample_size = float(weight**2 / sum_of_squares)

        return Support(
            rows=len(self._weights),
            holds_rows=cluster_weights > 0,
            effective_sample_size=effective_sample_size,
            fewest_clusters=clusters,
            dominated_by=dominance(cluster_weights, clusters),
            members={self._origin: np.packbits(self._used)},
        )


def checked_numbers(column: NDArray[Any]) -> Floats:
    values = column.astype(np.float64, copy=False)
    lowest = values.min(initial=0)
    highest = values.max(initial=0)
    if not -MAX_MAGNITUDE <= lowest <= highest <= MAX_MAGNITUDE:  # NaN fails this too
        raise InputError(f"A value or weight is missing, infinite, or larger than {MAX_MAGNITUDE:g}.")
    return values
