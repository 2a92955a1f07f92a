"""The stage `locate-units`: reads again the cells that were drawn from, and finds each unit in its cell."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from jobs.formats.sample_design import OUTSIDE, Cover
from jobs.inference.windows import Box
from jobs.map_accuracy.ground_areas import PixelAreas
from jobs.map_accuracy.sampling.cells import Cell, open_cells
from jobs.map_accuracy.sampling.counting import Rows
from jobs.map_accuracy.sampling.drawing import Pick
from jobs.map_accuracy.sampling.spec import Frame
from jobs.map_accuracy.sampling.strata import by_value, strata_of
from jobs.runtime import Stage
from jobs.stats.arrays import Flags
from services.blobs import Blobs
from services.digests import Digest


class Picks(BaseModel, frozen=True):
    frame: Frame
    values: list[int]  # of the classes, in their order
    picks: list[Pick]


class Found(BaseModel, frozen=True):
    stratum: str  # its key
    box: Box
    map: list[tuple[int, Cover]]  # by the class's place in `values`
    picture: Digest | None  # of a tile's classes


class Located(BaseModel, frozen=True):
    units: list[Found]


def picks_to_locate(picks: Sequence[Pick], counted: Sequence[Rows], values: list[int]) -> list[Picks]:
    shards = []
    for band in counted:
        own = [pick for pick in picks if band.rows[0] <= pick.cell[1] <= band.rows[-1]]
        if own:
            shards.append(Picks(frame=band.frame, values=values, picks=own))
    return shards


def _places(members: Flags, numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The row and column of the members with these numbers. Listing them all would take longer."""
    in_rows = np.bitwise_count(np.packbits(members, axis=1)).sum(axis=1, dtype=np.intp)
    ends = in_rows.cumsum()
    for number in numbers:
        row = int(ends.searchsorted(number, side="right"))
        in_earlier_rows = ends[row] - in_rows[row]
        yield row, int(np.flatnonzero(members[row])[number - in_earlier_rows])


def _boxes(cell: Cell, frame: Frame, picks: Sequence[Pick]) -> Iterator[tuple[str, Box]]:
    side = frame.unit_side
    for key, members in strata_of(cell, frame):
        numbers = [pick.number for pick in picks if pick.stratum == key]
        if not numbers:
            continue
        for row, column in _places(members, numbers):
            unit = Box(cell.box.left + column * side, cell.box.top + row * side, side, side)
            yield key, unit.shared_with(cell.box)


def _describe(key: str, box: Box, cell: Cell, shard: Picks, areas: PixelAreas, blobs: Blobs) -> Found:
    inside = box.seen_from(cell.box).slices
    pixel_areas = areas.of(box)
    places = np.full(pixel_areas.shape, OUTSIDE, np.uint8)
    covers = {}
    for value, pixels in by_value(cell.values[inside], cell.counted[inside]):
        place = shard.values.index(value)
        places[pixels] = place
        covers[place] = Cover(pixels=int(pixels.sum()), area=float(pixel_areas[pixels].sum()))

    picture = None
    if shard.frame.has_tiles:
        from jobs.formats.crops import encode_png

        picture = blobs.put(encode_png(places))
    return Found(stratum=key, box=box, map=sorted(covers.items()), picture=picture)


def locate(shard: Picks, blobs: Blobs) -> Located:
    frame = shard.frame
    by_row: dict[int, dict[int, list[Pick]]] = defaultdict(lambda: defaultdict(list))
    for pick in shard.picks:
        column, row = pick.cell
        by_row[row][column].append(pick)

    areas = PixelAreas(frame.georeference, frame.size)
    units = []
    with open_cells(frame, list(by_row), blobs) as reader:
        for row, by_column in sorted(by_row.items()):
            for column, cell in reader.read(sorted(by_column), row):
                for key, box in _boxes(cell, frame, by_column[column]):
                    units.append(_describe(key, box, cell, shard, areas, blobs))
    return Located(units=units)


LOCATE = Stage(name="locate-units", version=1, arguments=Picks, result=Located, compute=locate)
