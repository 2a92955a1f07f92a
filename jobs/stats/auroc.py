"""Weighted AUROC: the share of pairs of a positive and a negative that the score puts in order.

A pair weighs the product of its rows' weights, and a tie counts one half.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Evaluator, Floats
from jobs.stats.entries import Entries, slices
from jobs.stats.exact import ClusterTotals, quotient, row_sums

MAX_PAIRED_CLUSTERS = 512
CLUSTER_PAIRS_AN_ENTRY = 16  # up to here the quadratic form is the quicker


@dataclass(frozen=True, eq=False)
class RankedAuroc:
    """A cumulative sum over the sorted scores, in each resample."""

    positives: Entries
    negatives: Entries

    def evaluator(self, scale: Floats) -> Evaluator:
        positives, negatives = self.positives, self.negatives
        positive_weights = positives.weights * scale[positives.clusters]
        negative_weights = negatives.weights * scale[negatives.clusters]
        below = np.searchsorted(negatives.values, positives.values, side="left")
        not_above = np.searchsorted(negatives.values, positives.values, side="right")

        def areas(multiplicities: Floats) -> Floats:
            result = np.empty(len(multiplicities))
            for part in slices(len(result), len(positives) + len(negatives)):
                drawn = multiplicities[part]
                positive = drawn.take(positives.clusters, axis=1) * positive_weights
                passed = np.zeros((len(drawn), len(negatives) + 1))
                np.cumsum(drawn.take(negatives.clusters, axis=1) * negative_weights, 1, out=passed[:, 1:])
                beaten_twice = passed.take(below, axis=1) + passed.take(not_above, axis=1)
                result[part] = _share(
                    row_sums(positive * beaten_twice) / 2, row_sums(positive), passed[:, -1]
                )
            return result

        return areas


@dataclass(frozen=True, eq=False)
class PairedAuroc:
    """A quadratic form in the multiplicities, whose cost does not grow with the rows."""

    wins: Floats  # [h, g]: the weight of the pairs in which cluster g's positives beat cluster h's negatives
    positives: Floats
    negatives: Floats

    def evaluator(self, scale: Floats) -> Evaluator:
        totals = ClusterTotals(np.column_stack([self.wins * scale, self.positives, self.negatives]), scale)

        def areas(multiplicities: Floats) -> Floats:
            resampled = totals.resampled(multiplicities)
            return _share(row_sums(resampled[:, :-2] * multiplicities), resampled[:, -2], resampled[:, -1])

        return areas


@dataclass(frozen=True, eq=False)
class BinnedAuroc:
    """From each cluster's histograms (a row a cluster, bins in rising order). Scores in one bin tie."""

    positives: NDArray[Any]
    negatives: NDArray[Any]

    def evaluator(self, scale: Floats) -> Evaluator:
        positives, negatives = ClusterTotals(self.positives, scale), ClusterTotals(self.negatives, scale)

        def areas(multiplicities: Floats) -> Floats:
            positive, negative = positives.resampled(multiplicities), negatives.resampled(multiplicities)
            passed = np.cumsum(negative, axis=1)
            return _share(row_sums(positive * (passed - negative / 2)), row_sums(positive), passed[:, -1])

        return areas


def auroc_of(positives: Entries, negatives: Entries, clusters: int) -> RankedAuroc | PairedAuroc:
    entries = len(positives) + len(negatives)
    if clusters > MAX_PAIRED_CLUSTERS or clusters**2 > CLUSTER_PAIRS_AN_ENTRY * entries:
        return RankedAuroc(positives, negatives)
    wins = np.zeros((clusters, clusters))
    positive_clusters = positives.clusters.astype(np.intp)
    for cluster in np.unique(negatives.clusters):
        own = negatives.clusters == cluster
        passed = np.concatenate([[0], np.cumsum(negatives.weights[own])])
        for side in ("left", "right"):
            # The weight beaten rises in steps along the sorted positives. Ties are passed on one side only.
            steps = np.searchsorted(positives.values, negatives.values[own], side=side)
            beaten = np.repeat(passed, np.diff(steps, prepend=0, append=len(positives)))
            wins[cluster] += np.bincount(positive_clusters, positives.weights * beaten, clusters) / 2
    return PairedAuroc(wins, positives.cluster_weights(clusters), negatives.cluster_weights(clusters))


def _share(wins: Floats, positive_weight: Floats, negative_weight: Floats) -> Floats:
    share = quotient(wins, positive_weight * negative_weight)
    # The two sides are summed in different orders, which must not spoil a perfect score.
    return np.where(share > 1 - 1e-14, 1.0, share)
