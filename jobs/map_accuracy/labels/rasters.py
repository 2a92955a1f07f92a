"""The stage `read-labels`: crosses rasters of reference classes with the map, in each sampled unit."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import decode_grey
from jobs.formats.sample_design import OUTSIDE, SampleDesign
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.map_accuracy.estimating.spec import BUNDLE, LABEL_RASTERS
from jobs.map_accuracy.mosaics import open_mosaic, overlap
from jobs.map_accuracy.sampling.spec import Piece
from jobs.map_accuracy.sampling.strata import by_value
from jobs.runtime import Inputs, Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import InputError

UNITS_A_SHARD = 200  # each may have a file of its own, and a shard holds its files open


class UnitToRead(BaseModel, frozen=True):
    id: str
    box: Box
    map: Digest | int  # a tile's file, or the place of a pixel's class


class UnitsToRead(BaseModel, frozen=True):
    grid: Georeference | None
    pieces: list[Piece]
    units: list[UnitToRead]


class Crossed(BaseModel, frozen=True):
    map: int  # the place of its class
    value: int | None  # of the labels. None where they have no data
    pixels: int


class UnitsRead(BaseModel, frozen=True):
    units: list[list[Crossed]]


def units_to_read(inputs: Inputs, design: SampleDesign, pieces: Sequence[Piece]) -> list[UnitsToRead]:
    classes = list(design.classes)
    units = []
    for unit in design.units:
        shown: Digest | int
        if design.unit == "tile":
            shown = inputs.digest(f"{BUNDLE}/{unit.tile_file}")
        else:
            shown = classes.index(next(iter(unit.map)))
        box = Box(unit.column, unit.row, unit.width, unit.height)
        units.append(UnitToRead(id=unit.id, box=box, map=shown))

    lefts, tops, widths, heights = np.array([piece.box for piece in pieces]).T
    shards = []
    for first in range(0, len(units), UNITS_A_SHARD):
        own = units[first : first + UNITS_A_SHARD]
        is_needed = np.zeros(len(pieces), bool)
        for box in (unit.box for unit in own):
            across = (lefts < box.right) & (lefts + widths > box.left)
            is_needed |= across & (tops < box.bottom) & (tops + heights > box.top)
        needed = [pieces[place] for place in np.flatnonzero(is_needed).tolist()]
        shards.append(UnitsToRead(grid=design.map.georeference, pieces=needed, units=own))
    return shards


def read_labels(shard: UnitsToRead, blobs: Blobs) -> UnitsRead:
    files = [(piece.name, blobs.path(piece.digest)) for piece in shard.pieces]
    units = []
    with open_mosaic(files, shard.grid) as labels:
        for unit in shard.units:
            if isinstance(unit.map, int):
                shown = np.array([[unit.map]], np.uint8)
            else:
                shown = decode_grey(blobs.read(unit.map), unit.id, (unit.box.width, unit.box.height))
            values, has_data, disagrees = labels.read(unit.box)
            if disagrees is not None and disagrees.any():
                names = [piece.name for piece in shard.pieces if overlap(piece.box, unit.box)]
                where = names[-1] if names else LABEL_RASTERS
                raise InputError(
                    f"{where}: labels {unit.id} otherwise than another raster. Keep one of them."
                )

            crossed = []
            for place, of_class in by_value(shown, shown != OUTSIDE):
                for value, pixels in by_value(values, of_class & has_data):
                    crossed.append(Crossed(map=place, value=value, pixels=int(pixels.sum())))
                if left_out := int((of_class & ~has_data).sum()):
                    crossed.append(Crossed(map=place, value=None, pixels=left_out))
            units.append(crossed)
    return UnitsRead(units=units)


READ_LABELS = Stage(
    name="read-labels",
    version=1,
    arguments=UnitsToRead,
    result=UnitsRead,
    compute=read_labels,
    checks_input=True,
)
