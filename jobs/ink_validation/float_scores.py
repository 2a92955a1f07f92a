"""Tallying float maps exactly, without holding their scores in memory.

From 0 to 1, float32 values are in the order of their bits read as integers: their *keys*. Keys are put
aside in a temporary file, grouped into buckets by their leading bits. Across buckets the order is known,
and one bucket has few enough possible keys to count each. Sorting each class would need all of it in
memory, and NumPy's AVX-512 sort is five times slower than its others on some processors.
"""

import io
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from jobs.ink_validation.rules import Scores
from jobs.ink_validation.tally import QUANTILES, Counts, Moments, Tally, bin_starts, twice_wins
from jobs.ink_validation.tiles import Piece

Keys = NDArray[np.uint32]

KEY_BYTES = 4
KEY_OF_ONE = 0x3F800000
BUCKET_BITS = 22  # leaves one byte for the bucket, which NumPy sorts in a single pass
BUCKETS = (KEY_OF_ONE >> BUCKET_BITS) + 1
FEW_KEYS = 2**17  # up to here, sorting a bucket is quicker than counting it
KEYS_AT_ONCE = 2**20
SAMPLES = 2**17
CELL_BITS = 11


class _Spool:
    """One class's keys in batches, and a sample of every `step`th."""

    def __init__(self, file: io.BufferedRandom, step: int) -> None:
        self._file, self._step = file, step
        self._tiles: list[int] = []
        self._bounds: list[Counts] = []  # for each batch, where each bucket starts in the file, and the end
        self._samples = [np.empty(0, np.uint32)]
        self._size = 0
        self.bucket_sizes: Counts = np.zeros(BUCKETS, np.int64)

    def add(self, tile: int, scores: Scores) -> None:
        keys = np.abs(scores).view(np.uint32)  # −0.0 has bits of its own
        buckets = (keys >> BUCKET_BITS).astype(np.uint8)
        keys = keys.take(buckets.argsort(kind="stable"))
        # The keys are in order as far as their buckets go, and that is all that this search compares.
        bounds = np.searchsorted(keys, np.arange(BUCKETS + 1, dtype=np.uint32) << BUCKET_BITS)
        self._file.write(keys.data)
        self._tiles.append(tile)
        self._bounds.append(self._size + bounds)
        self.bucket_sizes += np.diff(bounds)
        # The step carries over from batch to batch, or the sample would favour each one's lowest scores.
        self._samples.append(keys[-self._size % self._step :: self._step].copy())
        self._size += len(keys)

    def quantiles(self) -> Scores:
        sample = np.sort(np.concatenate(self._samples)).view(np.float32)
        return sample[(QUANTILES * len(sample)).astype(np.intp)] if len(sample) else sample

    def _read(self, spans: Sequence[tuple[int, int]]) -> Keys:
        keys, filled = np.empty(sum(stop - start for start, stop in spans), np.uint32), 0
        for start, stop in spans:
            self._file.seek(KEY_BYTES * start)
            filled += self._file.readinto(keys[filled : filled + stop - start].data) // KEY_BYTES
        return keys

    def by_tile(self) -> Iterator[tuple[int, Keys]]:
        for tile, bounds in zip(self._tiles, self._bounds, strict=True):
            yield tile, self._read([(bounds[0], bounds[-1])])

    def bucket(self, number: int) -> Iterator[Keys]:
        """The bucket's keys without their leading bits, some at a time."""
        spans, count = [], 0
        for index, bounds in enumerate(self._bounds, start=1):
            start, stop = bounds[number : number + 2].tolist()
            if start < stop:
                spans.append((start, stop))
                count += stop - start
            if count >= KEYS_AT_ONCE or index == len(self._bounds):
                keys = self._read(spans)
                keys &= np.uint32(2**BUCKET_BITS - 1)
                yield keys
                spans, count = [], 0


def tally_floats(pieces: Iterator[Piece], pixels: int, tiles: int, threshold: float) -> Tally:
    """`pixels` is the number of scores in all the pieces."""
    moments, tile_sums = Moments(), np.zeros((2, tiles))
    with tempfile.TemporaryFile() as first, tempfile.TemporaryFile() as second:
        background, ink = spools = [_Spool(file, max(1, pixels // SAMPLES)) for file in (first, second)]
        for piece in pieces:
            for label, scores in enumerate(piece.by_class):
                if len(scores):
                    spools[label].add(piece.tile, scores)
                    tile_sums[label, piece.tile] += moments.add(label, scores)
        starts = bin_starts([each.quantiles() for each in spools], threshold)
        tile_counts = np.array([_bin_by_tile(each, starts, tiles) for each in spools])
        return Tally(moments, _twice_wins(background, ink), starts, tile_counts, tile_sums)


def _twice_wins(background: _Spool, ink: _Spool) -> int:
    wins = twice_wins(background.bucket_sizes.tolist(), ink.bucket_sizes.tolist())
    pairs = background.bucket_sizes * ink.bucket_sizes
    wins -= int(pairs.sum())  # that took each pair within a bucket for a tie
    for bucket in np.flatnonzero(pairs).tolist():
        if background.bucket_sizes[bucket] + ink.bucket_sizes[bucket] <= FEW_KEYS:
            rising, own = (np.sort(np.concatenate(list(each.bucket(bucket)))) for each in (background, ink))
            wins += int(
                np.searchsorted(rising, own, "left").sum() + np.searchsorted(rising, own, "right").sum()
            )
        else:
            below = np.zeros(2**BUCKET_BITS + 1, np.uint32)  # enough, under the limit on a float map's size
            for keys in background.bucket(bucket):
                np.add.at(below[1:], keys.astype(np.intp), np.uint32(1))
            np.cumsum(below, dtype=np.uint32, out=below)
            for keys in ink.bucket(bucket):
                wins += int(below.take(keys).sum(dtype=np.int64) + below[1:].take(keys).sum(dtype=np.int64))
    return wins


def _bin_by_tile(spool: _Spool, starts: Scores, tiles: int) -> Counts:
    """A table gives the bin of each cell of keys. Only where a bin starts inside a cell is there a search."""
    start_keys, split = np.abs(starts).view(np.uint32), len(starts)
    cells = np.arange((KEY_OF_ONE >> CELL_BITS) + 1, dtype=np.uint32) << CELL_BITS
    bin_of_cell = np.searchsorted(start_keys, cells, side="right") - 1
    bin_of_cell[start_keys[start_keys % 2**CELL_BITS != 0] >> CELL_BITS] = split
    counts = np.zeros((tiles, len(starts)), np.int64)
    for tile, keys in spool.by_tile():
        bins = bin_of_cell.take(keys >> CELL_BITS)
        unsure = np.flatnonzero(bins == split)
        bins[unsure] = np.searchsorted(start_keys, keys[unsure], side="right") - 1
        counts[tile] += np.bincount(bins, minlength=len(starts))
    return counts
