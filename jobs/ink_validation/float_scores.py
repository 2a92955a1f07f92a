"""Tallying float maps exactly, in memory that does not grow with the map.

Each piece of a tile is sorted and put aside in a temporary file. The classes are then compared one range
of scores at a time: across ranges the order is known, and within one, both fit in memory.
"""

import io
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jobs.ink_validation.rules import Scores
from jobs.ink_validation.tally import QUANTILES, Counts, Moments, Tally, bin_starts, twice_wins
from jobs.ink_validation.tiles import Piece

RANGE_SCORES = 2**22  # of one class, roughly, between two cuts
SAMPLES = 2**20
SCORE_BYTES = 4


@dataclass(frozen=True)
class _Batch:
    tile: int
    start: int  # in the file, counted in scores
    size: int


class _SortedBatches:
    """One class's scores, and a sample of every `step`th."""

    def __init__(self, file: io.BufferedRandom, step: int) -> None:
        self._file, self._step = file, step
        self._batches: list[_Batch] = []
        self._samples = [np.empty(0, np.float32)]
        self.size = 0

    def add(self, tile: int, rising: Scores) -> None:
        self._file.write(rising.data)
        self._batches.append(_Batch(tile, self.size, len(rising)))
        # The step carries over from batch to batch, or the sample would favour each one's lowest score.
        self._samples.append(rising[-self.size % self._step :: self._step].copy())
        self.size += len(rising)

    def landmarks(self) -> tuple[Scores, Scores]:
        """The quantiles for the bins, and the cuts between ranges."""
        sample = np.sort(np.concatenate(self._samples))
        quantiles = sample[(QUANTILES * len(sample)).astype(np.intp)] if self.size else sample
        return quantiles, sample[:: max(1, RANGE_SCORES // self._step)]

    def read(self, starts: Counts, stops: Counts) -> Scores:
        sizes = stops - starts
        scores, filled = np.empty(sizes.sum(), np.float32), 0
        for start, size in zip(starts[sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True):
            self._file.seek(SCORE_BYTES * start)
            self._file.readinto(scores[filled : filled + size].data)
            filled += size
        return scores

    def survey(self, bins: Scores, ranges: Scores, tiles: int) -> tuple[Counts, Counts]:
        """Each tile's histogram over `bins`; and where in the file each batch enters each range, and ends."""
        counts = np.zeros((tiles, len(bins)), np.int64)
        places = np.empty((len(ranges) + 1, len(self._batches)), np.int64)
        for index, batch in enumerate(self._batches):
            self._file.seek(SCORE_BYTES * batch.start)
            rising = np.frombuffer(self._file.read(SCORE_BYTES * batch.size), np.float32)
            counts[batch.tile] += np.diff(np.searchsorted(rising, bins), append=batch.size)
            places[:, index] = batch.start + np.append(np.searchsorted(rising, ranges), batch.size)
        return counts, places


def tally_floats(pieces: Iterator[Piece], pixels: int, tiles: int, threshold: float) -> Tally:
    """`pixels` is the number of scores in all the pieces."""
    moments, tile_sums = Moments(), np.zeros((2, tiles))
    with tempfile.TemporaryFile() as first, tempfile.TemporaryFile() as second:
        classes = [_SortedBatches(file, max(1, pixels // SAMPLES)) for file in (first, second)]
        for piece in pieces:
            for label, scores in enumerate(piece.by_class):
                if len(scores):
                    scores.sort()
                    classes[label].add(piece.tile, scores)
                    tile_sums[label, piece.tile] += moments.add(label, scores)

        quantiles, cuts = zip(*(each.landmarks() for each in classes), strict=True)
        bins, ranges = bin_starts(quantiles, threshold), _range_starts(np.concatenate(cuts))
        tile_counts, places = zip(*(each.survey(bins, ranges, tiles) for each in classes), strict=True)
        sizes = [np.diff(each.sum(axis=1)).tolist() for each in places]

        wins = twice_wins(*sizes)  # as if all the scores in a range were tied
        is_one_score = np.append(np.nextafter(ranges[:-1], np.float32(2)) == ranges[1:], False)
        for index in np.flatnonzero(~is_one_score & np.all(sizes, axis=0)):
            background, ink = (
                each.read(*bounds[index : index + 2]) for each, bounds in zip(classes, places, strict=True)
            )
            wins += _lead(ink, background) if len(ink) <= len(background) else -_lead(background, ink)
    return Tally(moments, wins, bins, np.array(tile_counts), tile_sums)


def _range_starts(cuts: Scores) -> Scores:
    """Each cut is a range to itself, so a score that half the map shares is counted and never loaded."""
    return np.unique(np.concatenate([np.zeros(1, np.float32), cuts, np.nextafter(cuts, np.float32(2))]))


def _lead(few: Scores, many: Scores) -> int:
    """The pairs in which `few` has the higher score, less those in which it has the lower."""
    few.sort()
    many.sort()
    below = np.searchsorted(many, few, side="left")
    is_tied = many.take(below, mode="clip") == few  # most floats tie with nothing, and need no second search
    ties = np.searchsorted(many, few[is_tied], side="right") - below[is_tied]
    return 2 * int(below.sum()) + int(ties.sum()) - len(few) * len(many)
