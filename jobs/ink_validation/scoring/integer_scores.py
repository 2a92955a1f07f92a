"""Tallying 8- and 16-bit maps: a histogram for each class gives every metric exactly."""

from collections.abc import Callable, Iterator

import numpy as np

from jobs.ink_validation.inputs.scales import Scores
from jobs.ink_validation.inputs.tiles import Piece
from jobs.ink_validation.scoring.tally import (
    BACKGROUND,
    INK,
    QUANTILES,
    Counts,
    Moments,
    Tally,
    bin_starts,
    twice_wins,
)
from jobs.stats.arrays import Floats

MAX_UNBINNED_LEVELS = 256


def tally_integers(
    read: Callable[[], Iterator[Piece]], levels: Scores, tiles: int, threshold: float
) -> Tally:
    """`levels` holds the score of each stored value. Each call of `read` goes through the whole map."""
    if len(levels) <= MAX_UNBINNED_LEVELS:
        return tally_unbinned(levels, _count_by_tile(read(), len(levels), tiles))

    # No tile can afford 65,536 bins, and fewer can only be chosen once the scores are known.
    counts = _count(read(), len(levels))
    starts = _choose_bins(levels, counts, threshold)
    tile_counts, tile_sums = _bin_by_tile(read(), levels, starts, tiles)
    return _tally(levels, counts, starts, tile_counts, tile_sums)


def tally_unbinned(levels: Scores, tile_counts: Counts) -> Tally:
    """From counts by class, tile and stored value."""
    tile_sums = (tile_counts * levels.astype(np.float64)).sum(axis=2)
    return _tally(levels, tile_counts.sum(axis=1), levels, tile_counts, tile_sums)


def _tally(levels: Scores, counts: Counts, starts: Scores, tile_counts: Counts, tile_sums: Floats) -> Tally:
    moments = Moments()
    for label in (BACKGROUND, INK):
        moments.add(label, levels, counts[label])
    background, ink = counts.tolist()
    return Tally(
        moments=moments,
        twice_wins=twice_wins(background, ink),
        bin_starts=starts,
        tile_counts=tile_counts,
        tile_sums=tile_sums,
    )


def _count_by_tile(pieces: Iterator[Piece], levels: int, tiles: int) -> Counts:
    counts = np.zeros((2, tiles, levels), np.int64)
    for piece in pieces:
        for label, values in enumerate(piece.by_class):
            stored = values.astype(np.intp)
            counts[label, piece.tile] += np.bincount(stored, minlength=levels)
    return counts


def _count(pieces: Iterator[Piece], levels: int) -> Counts:
    counts = np.zeros((2, levels), np.int64)
    for piece in pieces:
        for label, values in enumerate(piece.by_class):
            stored = values.astype(np.intp)
            np.add.at(counts[label], stored, 1)
    return counts


def _choose_bins(levels: Scores, counts: Counts, threshold: float) -> Scores:
    used = levels[counts.any(axis=0)]
    if len(used) <= MAX_UNBINNED_LEVELS:
        return used
    quantiles = []
    for histogram in counts:
        if histogram.any():
            passed = np.cumsum(histogram)
            places = np.searchsorted(passed, QUANTILES * passed[-1])
            quantiles.append(levels[places])
    return bin_starts(quantiles, threshold)


def _bin_by_tile(
    pieces: Iterator[Piece], levels: Scores, starts: Scores, tiles: int
) -> tuple[Counts, Floats]:
    bins = len(starts)
    bin_of_level = np.searchsorted(starts, levels, side="right") - 1
    counts = np.zeros((2, tiles, bins), np.int64)
    sums = np.zeros((2, tiles))
    for piece in pieces:
        for label, values in enumerate(piece.by_class):
            stored = values.astype(np.intp)
            counts[label, piece.tile] += np.bincount(bin_of_level.take(stored), minlength=bins)
            sums[label, piece.tile] += levels.take(stored).sum(dtype=np.float64)
    return counts, sums
