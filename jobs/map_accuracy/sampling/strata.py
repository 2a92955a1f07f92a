"""Decides the stratum of each pixel or tile of a cell.

Here a stratum has a key: a raster's value as text, or one of the words below. `naming.py` gives it its name.
"""

from collections.abc import Iterator

import numpy as np

from jobs.map_accuracy.sampling.cells import Cell
from jobs.map_accuracy.sampling.spec import MAX_CLASSES, Frame
from jobs.stats.arrays import Flags, Integers
from services.errors import InputError

NEAR = "near"  # the buffer around the target
UNSTRATIFIED = "unstratified"  # the map has data there, and the second raster has none
# Tiles by how much of the target the map shows in them: none, and then up to each of these shares.
WITHOUT = "without"
SHARE_LIMITS = {"little": 0.1, "some": 0.5, "much": 1.0}


def by_value(values: Integers, among: Flags) -> Iterator[tuple[int, Flags]]:
    """Each value that the pixels `among` hold, with its pixels. For a few values this beats a histogram."""
    left = among.copy()
    for _ in range(MAX_CLASSES + 1):
        first = left.argmax()
        if not left.flat[first]:
            return
        value = values.flat[first]
        pixels = values == value
        pixels &= left
        left ^= pixels
        yield int(value), pixels
    raise too_many_values()


def too_many_values() -> InputError:
    return InputError(
        f"A raster holds more than {MAX_CLASSES} different values, so they are no classes. Classify it first."
    )


def _by_raster(cell: Cell, among: Flags) -> Iterator[tuple[str, Flags]]:
    values = cell.values
    if cell.second is not None:
        values, has_data = cell.second
        left_over = among & ~has_data
        among = among & has_data
        if left_over.any():
            yield UNSTRATIFIED, left_over
    for value, pixels in by_value(values, among):
        yield str(value), pixels


def _pixel_strata(cell: Cell, frame: Frame) -> Iterator[tuple[str, Flags]]:
    among = cell.counted
    if cell.near is not None:
        in_buffer = among & cell.near & (cell.values != frame.target)
        among = among & ~in_buffer
        if in_buffer.any():
            yield NEAR, in_buffer
    yield from _by_raster(cell, among)


def _in_each_tile(pixels: Flags, side: int) -> Integers:
    height, width = pixels.shape
    whole_tiles = np.pad(pixels, [(0, -height % side), (0, -width % side)])
    rows = whole_tiles.reshape(-1, side, whole_tiles.shape[1]).sum(axis=1, dtype=np.uint16)
    return np.asarray(rows.reshape(len(rows), -1, side).sum(axis=2, dtype=np.int64))


def _tiles_by_majority(cell: Cell, side: int) -> Iterator[tuple[str, Flags]]:
    """Of two with as many pixels, the key that sorts first wins."""
    counts = {key: _in_each_tile(pixels, side) for key, pixels in _by_raster(cell, cell.counted)}
    keys = sorted(counts)
    if not keys:
        return
    stacked = np.array([counts[key] for key in keys])
    winners = np.where(stacked.any(axis=0), stacked.argmax(axis=0), -1)
    for place, key in enumerate(keys):
        yield key, winners == place


def _tiles_by_share(cell: Cell, frame: Frame) -> Iterator[tuple[str, Flags]]:
    side = frame.unit_side
    counted = _in_each_tile(cell.counted, side)
    of_target = _in_each_tile(cell.counted & (cell.values == frame.target), side)
    without = (counted > 0) & (of_target == 0)
    if cell.near is not None:
        is_near = _in_each_tile(cell.counted & cell.near, side) > 0
        yield NEAR, without & is_near
        without = without & ~is_near
    yield WITHOUT, without

    lower = 0.0
    for key, upper in SHARE_LIMITS.items():
        yield key, (of_target > lower * counted) & (of_target <= upper * counted)
        lower = upper


def strata_of(cell: Cell, frame: Frame) -> Iterator[tuple[str, Flags]]:
    """Each stratum that the cell has, and which of its units lie in it."""
    if not frame.has_tiles:
        yield from _pixel_strata(cell, frame)
        return
    by_majority = frame.target is None
    strata = _tiles_by_majority(cell, frame.unit_side) if by_majority else _tiles_by_share(cell, frame)
    for key, tiles in strata:
        if tiles.any():
            yield key, tiles


def classes_in(key: str, units: Flags, cell: Cell, frame: Frame) -> Iterator[tuple[int, Flags]]:
    """Each of the map's values in a stratum's units, with its pixels."""
    if frame.has_tiles:
        side = frame.unit_side
        pixels = units.repeat(side, axis=1).repeat(side, axis=0)[: cell.box.height, : cell.box.width]
        yield from by_value(cell.values, pixels & cell.counted)
    elif cell.second is None and key != NEAR:
        yield int(key), units
    else:
        yield from by_value(cell.values, units)
