"""Tallying 8- and 16-bit maps: a histogram for each class gives every metric exactly."""

from collections.abc import Callable, Iterator

import numpy as np

from jobs.ink_validation.rules import Scores
from jobs.ink_validation.tally import QUANTILES, Counts, Moments, Tally, bin_starts, twice_wins
from jobs.ink_validation.tiles import Piece
from jobs.stats.arrays import Floats

MAX_UNBINNED_LEVELS = 256


def tally_integers(
    read: Callable[[], Iterator[Piece]], levels: Scores, tiles: int, threshold: float
) -> Tally:
    """`levels` holds the score of each stored value."""
    if len(levels) <= MAX_UNBINNED_LEVELS:
        starts, tile_counts = levels, np.zeros((2, tiles, len(levels)), np.int64)
        for piece in read():
            for label, values in enumerate(piece.by_class):
                tile_counts[label, piece.tile] += np.bincount(values.astype(np.intp), minlength=len(levels))
        counts = tile_counts.sum(axis=1)
        tile_sums = (tile_counts * levels.astype(np.float64)).sum(axis=2)
    else:
        # No tile can afford 65,536 bins, and fewer can only be chosen once the scores are known.
        counts = np.zeros((2, len(levels)), np.int64)
        for piece in read():
            for label, values in enumerate(piece.by_class):
                np.add.at(counts[label], values.astype(np.intp), 1)
        starts = _starts(levels, counts, threshold)
        tile_counts, tile_sums = _bin_by_tile(read(), levels, starts, tiles)
    moments = Moments()
    for label in (0, 1):
        moments.add(label, levels, counts[label])
    return Tally(moments, twice_wins(*counts.tolist()), starts, tile_counts, tile_sums)


def _starts(levels: Scores, counts: Counts, threshold: float) -> Scores:
    if len(used := levels[counts.any(axis=0)]) <= MAX_UNBINNED_LEVELS:
        return used
    passed = [np.cumsum(each) for each in counts if each.any()]
    return bin_starts([levels[np.searchsorted(each, QUANTILES * each[-1])] for each in passed], threshold)


def _bin_by_tile(
    pieces: Iterator[Piece], levels: Scores, starts: Scores, tiles: int
) -> tuple[Counts, Floats]:
    bin_of_level = np.searchsorted(starts, levels, side="right") - 1
    counts, sums = np.zeros((2, tiles, len(starts)), np.int64), np.zeros((2, tiles))
    for piece in pieces:
        for label, values in enumerate(piece.by_class):
            stored = values.astype(np.intp)
            counts[label, piece.tile] += np.bincount(bin_of_level.take(stored), minlength=len(starts))
            sums[label, piece.tile] += levels.take(stored).sum(dtype=np.float64)
    return counts, sums
