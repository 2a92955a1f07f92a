"""Weighted quantiles: the smallest value whose cumulative weight reaches the share q."""

import math
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Evaluator, Floats
from jobs.stats.entries import Entries, slices
from jobs.stats.exact import ClusterTotals, group_sums

# Without it, rounding decides whether half of some equal weights reaches half of their sum.
TOLERANCE = 1e-12
# About how many cells of a matrix product cost as much as one step of a cumulative sum.
PRODUCT_ADVANTAGE = 60


@dataclass(frozen=True, eq=False)
class Quantile:
    entries: Entries
    q: float

    def evaluator(self, scale: Floats) -> Evaluator:
        """A product with the totals of runs of entries finds the quantile's run; only that is scanned."""
        entries, cluster_count = self.entries, len(scale)
        if not len(entries):
            return lambda multiplicities: np.full(len(multiplicities), np.nan)
        runs = max(1, min(math.isqrt(PRODUCT_ADVANTAGE * len(entries) // cluster_count), len(entries) // 16))
        length = -(-len(entries) // runs)
        padding = (0, runs * length - len(entries))
        scaled = entries.weights * scale[entries.clusters]
        weights = np.pad(scaled / scaled.max(), padding).reshape(runs, length)  # equal weights add exactly
        clusters = np.pad(entries.clusters, padding).reshape(runs, length)
        by_run = [group_sums(weights[run], clusters[run], cluster_count, length) for run in range(runs)]
        run_totals = ClusterTotals(np.column_stack(by_run), np.ones(cluster_count))

        def quantiles(multiplicities: Floats) -> Floats:
            reached = np.pad(np.cumsum(run_totals.resampled(multiplicities), axis=1), ((0, 0), (1, 0)))
            target = self.q * reached[:, -1] * (1 - TOLERANCE)
            run = np.argmax(reached[:, 1:] >= target[:, None], axis=1)
            remaining = target - reached[np.arange(len(run)), run]
            place = run * length
            for part in slices(len(run), length):
                drawn = np.take_along_axis(multiplicities[part], clusters[run[part]], axis=1)
                within = np.cumsum(drawn * weights[run[part]], axis=1)
                # The scan rounds, and may end a hair short of the run's exact total.
                needed = np.minimum(remaining[part], within[:, -1])
                place[part] += np.argmax(within >= needed[:, None], axis=1)
            return np.where(reached[:, -1] > 0, entries.values[place], np.nan)

        return quantiles
