"""Average precision, from histograms of scores.

    AP = Σ over the bins of (the bin's share of all positives) × (the precision of that bin and all above it)

Scores in one bin tie, and nothing is interpolated. This is scikit-learn's `average_precision_score`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Evaluator, Floats
from jobs.stats.exact import ClusterTotals, quotient, row_sums


@dataclass(frozen=True, eq=False)
class BinnedAveragePrecision:
    """From each cluster's histograms (a row a cluster, bins in rising order)."""

    positives: NDArray[Any]
    negatives: NDArray[Any]

    def evaluator(self, scale: Floats) -> Evaluator:
        positives = ClusterTotals(self.positives[:, ::-1], scale)
        negatives = ClusterTotals(self.negatives[:, ::-1], scale)

        def evaluate(multiplicities: Floats) -> Floats:
            positive = positives.resampled(multiplicities)
            negative = negatives.resampled(multiplicities)
            hits = np.cumsum(positive, axis=1)
            predicted = hits + np.cumsum(negative, axis=1)
            precision = np.nan_to_num(quotient(hits, predicted))  # where it is undefined, it weighs nothing
            return quotient(row_sums(positive * precision), row_sums(positive))

        return evaluate
