"""One model's scores for one class, counted by level, and the curves that follow from those counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jobs.positive_holdout.scoring.rates import Confusion
from jobs.stats.arrays import Floats
from jobs.stats.exact import exact_sum, row_sums

CALIBRATION_BINS = 10  # of equal width. Their ends are edges of levels

Histograms = NDArray[np.int64]
Span = tuple[float, float]


@dataclass(frozen=True)
class CalibrationBin:
    """The fields have the names that they have in `curves.json`."""

    low: float
    high: float
    pixels: int
    positive_pixels: int
    mean_probability: float
    positive_share: float


@dataclass(frozen=True, eq=False)
class Curve:
    edges: tuple[float, ...]  # each level's lowest probability
    positives: Histograms  # a row a cluster, and a column a level
    negatives: Histograms
    registered: Confusion  # the headline's own counts

    @cached_property
    def _pooled(self) -> tuple[Histograms, Histograms]:
        return self.positives.sum(axis=0), self.negatives.sum(axis=0)

    @cached_property
    def points(self) -> dict[float, Confusion]:
        """By threshold, rising: the counts if each pixel at or above it were predicted."""
        positives, negatives = self._pooled
        all_positives = int(positives.sum())
        all_negatives = int(negatives.sum())
        hits = _at_or_above(positives).tolist()
        false_alarms = _at_or_above(negatives).tolist()
        points = {}
        for threshold, tp, fp in zip(self.edges, hits, false_alarms, strict=True):
            points[threshold] = Confusion(tp=tp, fn=all_positives - tp, fp=fp, tn=all_negatives - fp)
        return points

    def in_calibration_bin(self, index: int) -> tuple[Histograms, Histograms, Floats]:
        """Each cluster's pixels, positives and summed probability. A level counts as its middle."""
        lows = np.array(self.edges)
        middles = (lows + np.append(lows[1:], 1.0)) / 2
        low, high = _bin_span(index)
        is_inside = (lows >= low) & (lows < high)
        positives = self.positives[:, is_inside]
        pixels = positives + self.negatives[:, is_inside]
        return pixels.sum(axis=1), positives.sum(axis=1), row_sums(pixels * middles[is_inside])

    @cached_property
    def calibration(self) -> list[CalibrationBin]:
        """The bins that hold a pixel."""
        bins = []
        for index in range(CALIBRATION_BINS):
            by_cluster, positives_by_cluster, probabilities = self.in_calibration_bin(index)
            pixels = int(by_cluster.sum())
            positives = int(positives_by_cluster.sum())
            if pixels:
                mean = exact_sum(probabilities) / pixels
                bins.append(CalibrationBin(*_bin_span(index), pixels, positives, mean, positives / pixels))
        return bins

    def auroc_range(self) -> Span | None:
        """Where the AUROC of the unrounded scores lies: each pair that ties here was won or lost."""
        positives, negatives = self._pooled
        pairs = float(positives.sum()) * float(negatives.sum())
        if not pairs:
            return None
        weights = positives.astype(float)
        lower_or_tied = np.cumsum(negatives)
        most = exact_sum(weights * lower_or_tied)
        fewest = exact_sum(weights * (lower_or_tied - negatives))
        return fewest / pairs, min(1.0, most / pairs)

    def average_precision_range(self) -> Span | None:
        """Where that of the unrounded scores lies, whatever their order inside each level."""
        positives, negatives = self._pooled
        has_positives = positives > 0
        if not has_positives.any():
            return None
        hits = _at_or_above(positives)[has_positives]
        false_alarms = _at_or_above(negatives)[has_positives]
        own_positives = positives[has_positives]
        own_negatives = negatives[has_positives]

        # At best a level's positives tie, above its negatives.
        best = hits / (hits + false_alarms - own_negatives)
        # At worst they follow them one by one. Precision then rises ever more slowly from the first positive
        # to the last, so its mean is no less than that of those two.
        first_hit = hits - own_positives + 1
        at_first = first_hit / (first_hit + false_alarms)
        at_last = hits / (hits + false_alarms)
        worst = (at_first + at_last) / 2

        total = int(own_positives.sum())
        return exact_sum(own_positives * worst) / total, exact_sum(own_positives * best) / total


def _at_or_above(by_level: Histograms) -> Histograms:
    return np.cumsum(by_level[::-1])[::-1]


def _bin_span(index: int) -> Span:
    return index / CALIBRATION_BINS, (index + 1) / CALIBRATION_BINS
