"""Reads the map one square cell at a time, with all that decides the strata there."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jobs.inference.windows import Box
from jobs.map_accuracy.mosaics import Mosaic, open_mosaic, overlap
from jobs.map_accuracy.sampling.spec import REGION, Frame, Piece
from jobs.stats.arrays import Flags, Integers
from services.blobs import Blobs

if TYPE_CHECKING:
    from jobs.map_accuracy.sampling.region import Region

PIXELS_A_READ = 4 << 20


@dataclass(frozen=True)
class Cell:
    """Each array has a value for each of its pixels."""

    box: Box
    values: Integers
    counted: Flags  # it holds data, and lies in the region
    inside: Flags | None  # the region. None stands for all
    near: Flags | None  # within the buffer's width of the target
    second: tuple[Integers, Flags] | None  # the values of a second raster, and which hold data
    disagreeing: int  # pixels that two files of the mosaic give different classes


class CellReader:
    def __init__(self, frame: Frame, classes: Mosaic, strata: Mosaic, region: "Region | None") -> None:
        self._frame = frame
        self._classes = classes
        self._strata = strata
        self._region = region

    def read(self, columns: Sequence[int], row: int) -> Iterator[tuple[int, Cell]]:
        """Each of these cells that the region touches, with its column."""
        # One cell stays in the processor's cache while it is counted, but a strip spans many.
        most = max(1, PIXELS_A_READ // self._frame.cell_side**2) if self._classes.has_strips else 1
        run: list[int] = []
        for column in columns:
            if self._region and not self._region.touches(self._frame.cell(column, row)):
                continue
            if run and (column != run[-1] + 1 or len(run) == most):
                yield from self._read_run(run, row)
                run = []
            run.append(column)
        if run:
            yield from self._read_run(run, row)

    def _read_run(self, columns: list[int], row: int) -> Iterator[tuple[int, Cell]]:
        frame = self._frame
        first, last = frame.cell(columns[0], row), frame.cell(columns[-1], row)
        run = Box(first.left, first.top, last.right - first.left, first.height)
        slab = _widened(run, frame.buffer).shared_with(Box(0, 0, *frame.size))
        values, has_data, disagrees = self._classes.read(slab)
        near = _near((values == frame.target) & has_data, frame.buffer) if frame.buffer else None
        second = self._strata.read(slab) if frame.strata_pieces else None

        for column in columns:
            box = frame.cell(column, row)
            place = box.seen_from(slab).slices
            inside = self._region.inside(box) if self._region else None
            counted = has_data[place] if inside is None else has_data[place] & inside
            cell = Cell(
                box=box,
                values=values[place],
                counted=counted,
                inside=inside,
                near=None if near is None else near[place],
                second=None if second is None else (second[0][place], second[1][place]),
                disagreeing=0 if disagrees is None else int(np.count_nonzero(disagrees[place] & counted)),
            )
            yield column, cell


def _widened(box: Box, margin: int) -> Box:
    return Box(box.left - margin, box.top - margin, box.width + 2 * margin, box.height + 2 * margin)


def _near(is_target: Flags, width: int) -> Flags:
    """Grows the target by `width` pixels, diagonally too. Each pass can double what has been reached."""
    near = is_target
    for lines in (near, near.T):
        reached = 0
        while reached < width:
            step = min(reached + 1, width - reached)
            before = lines.copy(order="K")
            lines[step:] |= before[:-step]
            lines[:-step] |= before[step:]
            reached += step
    return near


def region_of(frame: Frame, blobs: Blobs) -> "Region | None":
    if not frame.region or frame.georeference is None:
        return None
    # Most maps have no region, and are spared these libraries.
    from jobs.map_accuracy.gis_files import read_layer
    from jobs.map_accuracy.sampling.region import Region

    parts = {suffix: blobs.path(digest) for suffix, digest in frame.region.items()}
    return Region(read_layer(parts, REGION), frame.georeference, REGION)


@contextmanager
def open_cells(frame: Frame, rows: Sequence[int], blobs: Blobs) -> Iterator[CellReader]:
    """For these rows of cells. Only the files that they touch are fetched."""
    top, bottom = frame.cell(0, min(rows)).top, frame.cell(0, max(rows)).bottom
    band = _widened(Box(0, top, frame.size[0], bottom - top), frame.buffer)

    def mosaic(pieces: list[Piece], nodata: list[int]) -> AbstractContextManager[Mosaic]:
        files = [(piece.name, blobs.path(piece.digest)) for piece in pieces if overlap(piece.box, band)]
        return open_mosaic(files, frame.georeference, nodata)

    with mosaic(frame.pieces, frame.nodata) as classes, mosaic(frame.strata_pieces, []) as strata:
        yield CellReader(frame, classes, strata, region_of(frame, blobs))
