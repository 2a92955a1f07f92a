"""The labels and the validation mask, decoded once and kept as two bits a pixel for the later stages."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.maps import strips
from jobs.ink_validation.spec import Shape
from jobs.stats.arrays import Flags
from services.blobs import Blobs
from services.digests import Digest
from services.scratch import scratch_folder

Bits = NDArray[np.uint8]

HEADER = b"ink truth 1\n"  # then, for each row, the labels' bits and the mask's bits, each in whole bytes


class Truth(BaseModel, frozen=True):
    bits: Digest
    shape: Shape


class TruthReader:
    def __init__(self, stream: io.BufferedIOBase, shape: Shape) -> None:
        self._stream = stream
        self.height, self.width = shape

    def labels(self, top: int, bottom: int) -> Flags:
        label_bits, _ = self._packed(top, bottom)
        return self._unpacked(label_bits)

    def mask(self, top: int, bottom: int) -> Flags:
        _, mask_bits = self._packed(top, bottom)
        return self._unpacked(mask_bits)

    def masked_columns(self, top: int, bottom: int) -> NDArray[np.intp]:
        """The columns in which these rows hold any of the mask."""
        seen = np.zeros(math.ceil(self.width / 8), np.uint8)
        for first, last in strips(top, bottom, self.width):
            _, mask_bits = self._packed(first, last)
            seen |= np.bitwise_or.reduce(mask_bits)
        return np.flatnonzero(self._unpacked(seen))

    def _packed(self, top: int, bottom: int) -> tuple[Bits, Bits]:
        rows = bottom - top
        row_bytes = 2 * math.ceil(self.width / 8)
        self._stream.seek(len(HEADER) + top * row_bytes)
        data = self._stream.read(rows * row_bytes)
        packed = np.frombuffer(data, np.uint8).reshape(rows, 2, -1)
        return packed[:, 0], packed[:, 1]

    def _unpacked(self, packed: Bits) -> Flags:
        return np.unpackbits(packed, axis=-1, count=self.width).view(bool)


@contextmanager
def open_truth(truth: Truth, blobs: Blobs) -> Iterator[TruthReader]:
    with blobs.path(truth.bits).open("rb") as stream:
        yield TruthReader(stream, truth.shape)


def store_truth(rows: Iterator[tuple[Flags, Flags]], shape: Shape, blobs: Blobs) -> Truth:
    """`rows` yields strips of the labels and the mask, from the top."""
    with scratch_folder("ink") as scratch:
        path = scratch / "truth"
        with path.open("wb") as stream:
            stream.write(HEADER)
            for labels, mask in rows:
                label_bits = np.packbits(labels, axis=1)
                mask_bits = np.packbits(mask, axis=1)
                stream.write(np.hstack([label_bits, mask_bits]).tobytes())
        return Truth(bits=blobs.put(path), shape=shape)
