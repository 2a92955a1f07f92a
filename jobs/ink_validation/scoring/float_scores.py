"""Tallying float maps exactly, without holding their scores in memory.

The scores go to a spool for each class, in buckets. Across buckets their order is known, and one bucket has
few enough possible keys to count each. Sorting each class would need all of it in memory, and NumPy's AVX-512
sort is five times slower than its others on some processors.
"""

import tempfile
from collections.abc import Iterator

import numpy as np

from jobs.ink_validation.inputs.scales import Scores
from jobs.ink_validation.inputs.tiles import Piece
from jobs.ink_validation.scoring.spool import KEY_OF_ONE, KEYS_IN_BUCKET, Keys, Spool, keys_of
from jobs.ink_validation.scoring.tally import Counts, Moments, Tally, bin_starts, twice_wins
from services.scratch import scratch_root, writing_scratch

FEW_KEYS = 2**17  # up to here, sorting a bucket is quicker than counting it
SAMPLES = 2**17
CELL_BITS = 11


def tally_floats(pieces: Iterator[Piece], pixels: int, tiles: int, threshold: float) -> Tally:
    """`pixels` is the number of scores in all the pieces."""
    moments = Moments()
    tile_sums = np.zeros((2, tiles))
    step = max(1, pixels // SAMPLES)
    with (
        writing_scratch(),
        tempfile.TemporaryFile(dir=scratch_root()) as background_file,
        tempfile.TemporaryFile(dir=scratch_root()) as ink_file,
    ):
        background = Spool(background_file, step)
        ink = Spool(ink_file, step)
        spools = (background, ink)
        for piece in pieces:
            for label, scores in enumerate(piece.by_class):
                if len(scores):
                    spools[label].add(piece.tile, scores)
                    tile_sums[label, piece.tile] += moments.add(label, scores)

        starts = bin_starts([background.quantiles(), ink.quantiles()], threshold)
        tile_counts = [_bin_by_tile(spool, starts, tiles) for spool in spools]
        return Tally(
            moments=moments,
            twice_wins=_twice_wins(background, ink),
            bin_starts=starts,
            tile_counts=np.array(tile_counts),
            tile_sums=tile_sums,
        )


def _twice_wins(background: Spool, ink: Spool) -> int:
    wins = twice_wins(background.bucket_sizes.tolist(), ink.bucket_sizes.tolist())

    # That took each pair within one bucket for a tie. Take those back, and compare their keys.
    pairs = background.bucket_sizes * ink.bucket_sizes
    wins -= int(pairs.sum())
    sizes = background.bucket_sizes + ink.bucket_sizes
    for number in np.flatnonzero(pairs).tolist():
        compare = _twice_wins_by_sorting if sizes[number] <= FEW_KEYS else _twice_wins_by_counting
        wins += compare(background.bucket(number), ink.bucket(number))
    return wins


def _twice_wins_by_sorting(background: Iterator[Keys], ink: Iterator[Keys]) -> int:
    background_keys = np.sort(np.concatenate(list(background)))
    ink_keys = np.sort(np.concatenate(list(ink)))  # searching in order is quicker
    below = np.searchsorted(background_keys, ink_keys, "left")
    not_above = np.searchsorted(background_keys, ink_keys, "right")
    return int(below.sum() + not_above.sum())


def _twice_wins_by_counting(background: Iterator[Keys], ink: Iterator[Keys]) -> int:
    # For each key, the background's keys below it. 32 bits hold them, under the limit on a float map's size.
    below = np.zeros(KEYS_IN_BUCKET + 1, np.uint32)
    not_above = below[1:]
    for keys in background:
        np.add.at(not_above, keys.astype(np.intp), np.uint32(1))
    np.cumsum(below, dtype=np.uint32, out=below)

    wins = 0
    for keys in ink:
        wins += int(below.take(keys).sum(dtype=np.int64))
        wins += int(not_above.take(keys).sum(dtype=np.int64))
    return wins


def _bin_by_tile(spool: Spool, starts: Scores, tiles: int) -> Counts:
    """A table gives the bin of each cell of keys. Only where a bin starts inside a cell is there a search."""
    bins = len(starts)
    start_keys = keys_of(starts)
    cells = (KEY_OF_ONE >> CELL_BITS) + 1
    first_keys = np.arange(cells, dtype=np.uint32) << CELL_BITS
    bin_of_cell = np.searchsorted(start_keys, first_keys, side="right") - 1

    needs_search = bins  # no bin has this number
    starts_inside_cell = start_keys % 2**CELL_BITS != 0
    bin_of_cell[start_keys[starts_inside_cell] >> CELL_BITS] = needs_search

    counts = np.zeros((tiles, bins), np.int64)
    for tile, keys in spool.by_tile():
        found = bin_of_cell.take(keys >> CELL_BITS)
        unsure = np.flatnonzero(found == needs_search)
        found[unsure] = np.searchsorted(start_keys, keys[unsure], side="right") - 1
        counts[tile] += np.bincount(found, minlength=bins)
    return counts
