"""The labels and the validation mask, decoded once and kept as two bits a pixel for the later stages."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.maps import strips
from jobs.ink_validation.spec import Shape
from jobs.stats.arrays import Flags
from services.blobs import Blobs
from services.digests import Digest

HEADER = b"ink truth 1\n"  # then, for each row, the labels' bits and the mask's bits, each in whole bytes


class Truth(BaseModel, frozen=True):
    bits: Digest
    shape: Shape


class TruthReader:
    def __init__(self, stream: io.BufferedIOBase, shape: Shape) -> None:
        self._stream = stream
        self.height, self.width = shape

    def _packed(self, top: int, bottom: int) -> NDArray[np.uint8]:
        row_bytes = 2 * -(-self.width // 8)
        self._stream.seek(len(HEADER) + top * row_bytes)
        data = self._stream.read((bottom - top) * row_bytes)
        return np.frombuffer(data, np.uint8).reshape(bottom - top, 2, -1)

    def _unpacked(self, packed: NDArray[np.uint8]) -> Flags:
        return np.unpackbits(packed, axis=-1, count=self.width).view(bool)

    def labels(self, top: int, bottom: int) -> Flags:
        return self._unpacked(self._packed(top, bottom)[:, 0])

    def mask(self, top: int, bottom: int) -> Flags:
        return self._unpacked(self._packed(top, bottom)[:, 1])

    def masked_columns(self, top: int, bottom: int) -> NDArray[np.intp]:
        """The columns in which these rows hold any of the mask."""
        parts = [np.bitwise_or.reduce(self._packed(*rows)[:, 1]) for rows in strips(top, bottom, self.width)]
        return np.flatnonzero(self._unpacked(np.bitwise_or.reduce(parts)))


@contextmanager
def open_truth(truth: Truth, blobs: Blobs) -> Iterator[TruthReader]:
    with blobs.path(truth.bits).open("rb") as stream:
        yield TruthReader(stream, truth.shape)


def store_truth(rows: Iterator[tuple[Flags, Flags]], shape: Shape, blobs: Blobs) -> Truth:
    """`rows` yields strips of the labels and the mask, from the top."""
    with tempfile.TemporaryDirectory(prefix="holdout-ink-") as scratch:
        path = Path(scratch, "truth")
        with path.open("wb") as stream:
            stream.write(HEADER)
            for pair in rows:
                stream.write(np.stack([np.packbits(each, axis=1) for each in pair], axis=1).tobytes())
        return Truth(bits=blobs.put(path), shape=shape)
