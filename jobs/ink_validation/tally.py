"""All that is kept of a map's masked scores. The first axis of every array is background, then ink."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jobs.ink_validation.rules import Scores
from jobs.stats.arrays import Floats

Counts = NDArray[np.int64]

BANDS = 50  # of equal width, for the histograms and the calibration plot
QUANTILES = (np.arange(128) + 0.5) / 128  # of each class: where the bins for resampling start


@dataclass
class Moments:
    band_counts: Counts = field(default_factory=lambda: np.zeros((2, BANDS), np.int64))
    band_sums: Floats = field(default_factory=lambda: np.zeros((2, BANDS)))
    squared_error: float = 0.0

    def add(self, label: int, scores: Scores, counts: Counts | None = None) -> float:
        """Take scores of one class, each once or `counts` times, and return their sum."""
        values = scores.astype(np.float64)
        bands = (scores * np.float32(BANDS)).astype(np.intp)
        np.minimum(bands, BANDS - 1, out=bands)
        weighted = values if counts is None else values * counts
        self.band_counts[label] += np.bincount(bands, counts, BANDS).astype(np.int64)
        self.band_sums[label] += np.bincount(bands, weighted, BANDS)
        total = float(weighted.sum())
        errors = np.square(np.subtract(values, label, out=values), out=values)
        self.squared_error += float((errors if counts is None else errors * counts).sum())
        return total


@dataclass(frozen=True)
class Tally:
    moments: Moments
    twice_wins: int  # over all pairs of ink and background: 2 where ink scores higher, and 1 for a tie
    bin_starts: Scores  # no bin holds scores from both sides of the threshold
    tile_counts: Counts  # by class, tile and bin
    tile_sums: Floats  # by class and tile


def twice_wins(background: Sequence[int], ink: Sequence[int]) -> int:
    """From two histograms. The integers are Python's, since 2³² pixels make more pairs than int64 holds."""
    below = accumulate(background, initial=0)
    return sum(own * (2 * under + tied) for own, under, tied in zip(ink, below, background, strict=False))


def bin_starts(quantiles: Sequence[Scores], threshold: float) -> Scores:
    """Bins that follow each class's scores, so that a map that uses a sliver of [0, 1] keeps its ranks."""
    starts = [np.array([0, threshold], np.float32), *quantiles]
    for each in quantiles:  # a score that many pixels share gets a bin to itself
        starts.append(np.nextafter(each[1:][each[1:] == each[:-1]], np.float32(2)))
    return np.unique(np.concatenate(starts))
