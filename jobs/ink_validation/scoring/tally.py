"""All that is kept of a map's masked scores. The first axis of every array is background, then ink."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jobs.ink_validation.inputs.scales import Scores
from jobs.stats.arrays import Floats

Counts = NDArray[np.int64]

BACKGROUND = 0
INK = 1
BANDS = 50  # of equal width, for the histograms and the calibration plot
QUANTILES = (np.arange(128) + 0.5) / 128  # of each class: where the bins for resampling start


class Moments:
    """The counts and sums of the scores in each band, and their squared error for the Brier score."""

    def __init__(self) -> None:
        self.band_counts: Counts = np.zeros((2, BANDS), np.int64)
        self.band_sums: Floats = np.zeros((2, BANDS))
        self.squared_error = 0.0

    def add(self, label: int, scores: Scores, counts: Counts | None = None) -> float:
        """Take scores of one class, each once or `counts` times, and return their sum."""
        bands = (scores * np.float32(BANDS)).astype(np.intp)
        np.minimum(bands, BANDS - 1, out=bands)  # a score of 1 belongs to the last band
        values = scores.astype(np.float64)
        weighted = values if counts is None else values * counts
        total = float(weighted.sum())
        self.band_counts[label] += np.bincount(bands, counts, BANDS).astype(np.int64)
        self.band_sums[label] += np.bincount(bands, weighted, BANDS)

        # The errors overwrite the values, since a float map has one for every pixel.
        errors = values
        errors -= label
        np.square(errors, out=errors)
        if counts is not None:
            errors *= counts
        self.squared_error += float(errors.sum())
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
    wins = 0
    below = 0
    for tied, own in zip(background, ink, strict=True):
        wins += own * (2 * below + tied)
        below += tied
    return wins


def bin_starts(quantiles: Sequence[Scores], threshold: float) -> Scores:
    """Bins that follow each class's scores, so that a map that uses a sliver of [0, 1] keeps its ranks."""
    starts = [np.array([0, threshold], np.float32)]
    for scores in quantiles:
        starts.append(scores)
        # A score that many pixels share gets a bin to itself: another starts just above it.
        is_repeated = scores[1:] == scores[:-1]
        shared = scores[1:][is_repeated]
        starts.append(np.nextafter(shared, np.float32(2)))
    return np.unique(np.concatenate(starts))
