"""The stage `cut`: reads the raster once, and stores the pixels that each part needs as a small blob.

A shard that opens the raster must fetch and hash all of it. So only this stage does, in very few shards.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from rasterio.windows import Window

from jobs.formats.imagery.alone import open_alone
from jobs.formats.imagery.conversion import Reader, reader_of
from jobs.formats.imagery.rasters import Dataset, georeference_of
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.mapping.parts import Part
from jobs.mapping.pieces import Piece, PieceWriter
from jobs.mapping.rasters import describe
from jobs.mapping.spec import RASTER, Raster
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError
from services.scratch import scratch_folder

BYTES_A_SHARD = 4 << 30  # of decoded pixels, which is a minute or two of work
MAX_SHARDS = 16
VALUES_A_SLAB = 2 << 20  # read at a time


class Rows(BaseModel, frozen=True):
    file: Digest
    raster: Raster
    rows: list[list[Part]]


class Cut(BaseModel, frozen=True):
    pieces: list[Piece]  # of the parts that hold any data
    georeference: Georeference | None


def rows_to_cut(file: str, raster: Raster, rows: list[list[Part]]) -> list[Rows]:
    pixel_bytes = raster.band_count * np.dtype(raster.value_type).itemsize
    wanted = math.ceil(math.prod(raster.size) * pixel_bytes / BYTES_A_SHARD)
    rows_a_shard = math.ceil(len(rows) / min(wanted, MAX_SHARDS))
    shards = []
    for first in range(0, len(rows), rows_a_shard):
        shards.append(Rows(file=file, raster=raster, rows=rows[first : first + rows_a_shard]))
    return shards


def cut(shard: Rows, blobs: Blobs) -> Cut:
    raster = shard.raster
    pieces = []
    with open_alone(blobs.path(shard.file), RASTER) as dataset, scratch_folder("cut") as folder:
        if describe(dataset, raster.rules, raster.crs) != raster:
            raise MismatchError(f"{RASTER}: has another size or other bands than the run says.")
        reader = reader_of(dataset, raster.rules)
        for parts in _read_together(dataset, shard.rows):
            for writer in _write_pieces(dataset, reader, parts, folder):
                if piece := writer.store(blobs):
                    pieces.append(piece)
        return Cut(pieces=pieces, georeference=georeference_of(dataset, raster.crs))


def _read_together(dataset: Dataset, rows: Sequence[list[Part]]) -> Iterator[list[Part]]:
    """A file in strips decodes its whole width for any pixel, so there a row of parts is read at once."""
    _, block_width = dataset.block_shapes[0]
    for row in rows:
        if block_width >= dataset.width:
            yield row
        else:
            yield from ([part] for part in row)


def _write_pieces(dataset: Dataset, reader: Reader, parts: Sequence[Part], folder: Path) -> list[PieceWriter]:
    """`parts` lie side by side, from left to right."""
    first = parts[0].context
    width = parts[-1].context.right - first.left
    block_height, _ = dataset.block_shapes[0]
    slab_height = max(block_height, VALUES_A_SLAB // (width * dataset.count))

    writers = [PieceWriter(part, folder / part.name) for part in parts]
    for top in range(first.top, first.bottom, slab_height):
        slab = Box(first.left, top, width, min(slab_height, first.bottom - top))
        values, no_data = reader.read(Window(*slab))
        for writer in writers:
            writer.add(slab, values, no_data)
    return writers


CUT = Stage(
    name="cut-raster",
    version=1,
    arguments=Rows,
    result=Cut,
    compute=cut,
    checks_input=True,
)
