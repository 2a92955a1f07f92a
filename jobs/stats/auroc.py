"""Weighted AUROC: the share of pairs of a positive and a negative that the score puts in order.

    AUROC = wins / (weight of the positives × weight of the negatives)

A pair weighs the product of its rows' weights. It is a win if the positive has the higher score, and half
a win if they tie. The three classes here count the wins in different ways, each quickest for some input.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.stats.arrays import Evaluator, Floats
from jobs.stats.entries import Entries, slices
from jobs.stats.exact import ClusterTotals, Summing, quotient, row_sums

# Up to these, `PairedAuroc` is quicker than `RankedAuroc`.
MAX_PAIRED_CLUSTERS = 512
CLUSTER_PAIRS_AN_ENTRY = 16

NEARLY_PERFECT = 1 - 1e-14


def _auroc(wins: Floats, positive_weight: Floats, negative_weight: Floats) -> Floats:
    pairs = positive_weight * negative_weight
    share = quotient(wins, pairs)
    # The wins and the pairs are summed in different orders, which must not spoil a perfect score.
    return np.where(share > NEARLY_PERFECT, 1.0, share)


@dataclass(frozen=True, eq=False)
class RankedAuroc:
    """For many clusters: each resample adds up the negatives' weights in the order of their scores."""

    positives: Entries
    negatives: Entries

    def evaluator(self, scale: Floats) -> Evaluator:
        positives = self.positives
        negatives = self.negatives
        positive_weights = positives.scaled_weights(scale)
        negative_weights = negatives.scaled_weights(scale)
        # For each positive, how many negatives score lower, and how many lower or the same.
        lower = negatives.values.searchsorted(positives.values, side="left")
        lower_or_tied = negatives.values.searchsorted(positives.values, side="right")
        entries = len(positives) + len(negatives)

        def of_few_resamples(drawn: Floats) -> Floats:
            positive = drawn.take(positives.clusters, axis=1) * positive_weights
            negative = drawn.take(negatives.clusters, axis=1) * negative_weights
            # Column k is the weight of the k lowest negatives.
            cumulative = np.zeros((len(drawn), len(negatives) + 1))
            np.cumsum(negative, axis=1, out=cumulative[:, 1:])
            # A lower negative is counted twice here, and a tied one once.
            beaten_twice = cumulative.take(lower, axis=1)
            beaten_twice += cumulative.take(lower_or_tied, axis=1)

            wins = row_sums(positive * beaten_twice) / 2
            positive_weight = row_sums(positive)
            negative_weight = cumulative[:, -1]
            return _auroc(wins, positive_weight, negative_weight)

        def evaluate(multiplicities: Floats) -> Floats:
            resamples = len(multiplicities)
            areas = np.empty(resamples)
            for few in slices(resamples, entries):
                areas[few] = of_few_resamples(multiplicities[few])
            return areas

        return evaluate


@dataclass(frozen=True, eq=False)
class PairedAuroc:
    """For few clusters: the wins are counted once for each pair of clusters.

    A resample that draws cluster g m_g times has Σ m_g · m_h · wins[h, g] wins, however many rows there are.
    """

    wins: Floats  # [h, g]: the weight of the pairs in which cluster g's positives beat cluster h's negatives
    positives: Floats  # each cluster's weight of them
    negatives: Floats

    def evaluator(self, scale: Floats, summing: Summing = ClusterTotals) -> Evaluator:
        columns = [self.wins * scale, self.positives, self.negatives]
        totals = summing(np.column_stack(columns), scale)

        def evaluate(multiplicities: Floats) -> Floats:
            resampled = totals.resampled(multiplicities)
            wins_by_cluster = resampled[:, :-2]
            positive_weight = resampled[:, -2]
            negative_weight = resampled[:, -1]
            wins = row_sums(wins_by_cluster * multiplicities)
            return _auroc(wins, positive_weight, negative_weight)

        return evaluate


@dataclass(frozen=True, eq=False)
class BinnedAuroc:
    """From each cluster's histograms (a row a cluster, bins in rising order). Scores in one bin tie."""

    positives: NDArray[Any]
    negatives: NDArray[Any]

    def evaluator(self, scale: Floats) -> Evaluator:
        positives = ClusterTotals(self.positives, scale)
        negatives = ClusterTotals(self.negatives, scale)

        def evaluate(multiplicities: Floats) -> Floats:
            positive = positives.resampled(multiplicities)
            negative = negatives.resampled(multiplicities)
            lower_or_tied = np.cumsum(negative, axis=1)
            beaten = lower_or_tied - negative / 2

            wins = row_sums(positive * beaten)
            positive_weight = row_sums(positive)
            negative_weight = lower_or_tied[:, -1]
            return _auroc(wins, positive_weight, negative_weight)

        return evaluate


def auroc_of(positives: Entries, negatives: Entries, clusters: int) -> RankedAuroc | PairedAuroc:
    """The AUROC of these rows, in whichever of its two forms is the quicker to resample."""
    entries = len(positives) + len(negatives)
    too_many_pairs = clusters**2 > CLUSTER_PAIRS_AN_ENTRY * entries
    if clusters > MAX_PAIRED_CLUSTERS or too_many_pairs:
        return RankedAuroc(positives, negatives)
    return PairedAuroc(
        wins=_wins_between_clusters(positives, negatives, clusters),
        positives=positives.cluster_weights(clusters),
        negatives=negatives.cluster_weights(clusters),
    )


def _wins_between_clusters(positives: Entries, negatives: Entries, clusters: int) -> Floats:
    wins = np.zeros((clusters, clusters))
    positive_clusters = positives.clusters.astype(np.intp)
    for cluster in np.unique(negatives.clusters):
        own = negatives.clusters == cluster
        scores = negatives.values[own]
        cumulative = np.cumsum(negatives.weights[own])
        cumulative = np.concatenate([[0], cumulative])
        # A tie is a win in the first pass and a loss in the second, and each pass counts half.
        for side in ("left", "right"):
            # Along the sorted positives, the weight that they beat steps up at each of these negatives.
            steps = positives.values.searchsorted(scores, side=side)
            step_lengths = np.diff(steps, prepend=0, append=len(positives))
            beaten = np.repeat(cumulative, step_lengths)
            won = positives.weights * beaten
            wins[cluster] += np.bincount(positive_clusters, won, clusters) / 2
    return wins
