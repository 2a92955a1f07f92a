"""The blob that holds the pixels of one part's context.

It is one zlib stream. Each row of pixels has its values, band by band within a pixel, and then one bit for
each pixel, which is set where there is no data. So it can be written a few rows at a time.
"""

import hashlib
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.regions import Flags
from jobs.inference.windows import Box
from jobs.mapping.parts import Part
from jobs.mapping.spec import Raster
from services.blobs import Blobs
from services.digests import Digest, digest_bytes

_QUICKEST = 1  # zlib's level


class Piece(BaseModel, frozen=True):
    part: Part
    pixels: Digest
    gaps: Digest  # the hash of which of the part's own pixels hold no data

    def read(self, raster: Raster, blobs: Blobs) -> tuple[NDArray[Any], Flags]:
        """The values of the context, with the bands on the last axis, and which pixels hold no data."""
        _, _, width, height = self.part.context
        data = zlib.decompress(blobs.read(self.pixels))
        rows = np.frombuffer(data, np.uint8).reshape(height, -1)
        value_bytes = width * raster.band_count * np.dtype(raster.value_type).itemsize
        values = rows[:, :value_bytes].view(raster.value_type).reshape(height, width, -1)
        no_data = np.unpackbits(rows[:, value_bytes:], axis=1, count=width).view(bool)
        return values, no_data

    def has_gaps(self, no_data: Flags) -> bool:
        """Whether these are exactly the part's pixels without data."""
        return digest_bytes(_bits(no_data).tobytes()) == self.gaps


def _bits(flags: Flags) -> NDArray[np.uint8]:
    return np.packbits(flags, axis=1)


class PieceWriter:
    def __init__(self, part: Part, path: Path) -> None:
        self._part = part
        self._path = path
        self._compressor = zlib.compressobj(_QUICKEST)
        self._gaps = hashlib.sha256()
        self._has_data = False

    def add(self, slab: Box, values: NDArray[Any], no_data: Flags) -> None:
        """`slab` is the next rows of the raster. It is at least as wide as the context."""
        context = self._part.context.shared_with(slab).seen_from(slab)
        own_values = np.ascontiguousarray(values[context.slices])
        value_bytes = own_values.view(np.uint8).reshape(context.height, -1)
        rows = np.hstack([value_bytes, _bits(no_data[context.slices])])
        self._append(self._compressor.compress(rows.tobytes()))

        inner = self._part.box.shared_with(slab).seen_from(slab)
        if inner.height > 0:
            own_gaps = no_data[inner.slices]
            self._gaps.update(_bits(own_gaps).tobytes())
            self._has_data |= not own_gaps.all()

    def _append(self, data: bytes) -> None:
        with self._path.open("ab") as file:  # a row may have more parts than a process may have open files
            file.write(data)

    def store(self, blobs: Blobs) -> Piece | None:
        """None if the part holds no data, so that no model need see it."""
        self._append(self._compressor.flush())
        piece = None
        if self._has_data:
            piece = Piece(part=self._part, pixels=blobs.put(self._path), gaps=self._gaps.hexdigest())
        self._path.unlink()
        return piece
