"""NumPy's `.npy`. Only the header is parsed and only numbers are read, so no pickle is ever loaded."""

import io
import tokenize
import warnings
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from jobs.formats.maps.base import Map, Rows, Values
from jobs.formats.maps.wordings import AXES_DROPPED
from services.errors import InputError

# An array in column order costs a read for each column of a slab, so its slabs are tall.
COLUMN_ORDER_ROWS = 512


def _read_header(stream: io.BufferedReader, where: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about headers that Python 2 wrote
            if npy_format.read_magic(stream) == (1, 0):
                return npy_format.read_array_header_1_0(stream)
            return npy_format.read_array_header_2_0(stream)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise InputError(f"{where}: the NPY header is damaged. Save the array again.") from None


def map_axes(shape: tuple[int, ...], where: str) -> tuple[int, int]:
    """Which axes run down and across, beside the batch and channel axes of length 1 that models keep."""
    axes = list(range(len(shape)))
    while len(axes) > 2 and 1 in (shape[axes[0]], shape[axes[-1]]):
        axes.pop(0 if shape[axes[0]] == 1 else -1)
    if len(axes) != 2:
        raise InputError(f"{where}: has the shape {shape}, and a map has two axes. Save one 2D layer of it.")
    return axes[0], axes[1]


class NpyMap(Map):
    """It reads and does not map the file, whose pages would count as the process's memory."""

    def __init__(self, stream: io.BufferedReader, where: str) -> None:
        shape, self._is_by_column, self._stored = _read_header(stream, where)
        self._stream = stream
        self._start = stream.tell()

        down, across = map_axes(shape, where)
        height, width = shape[down], shape[across]
        native = self._stored.newbyteorder("=")
        block_rows = COLUMN_ORDER_ROWS if self._is_by_column else 1
        super().__init__(where, height, width, native, block_rows)
        if len(shape) > 2:
            self.conversions.append(AXES_DROPPED(shape=shape))

        needed = height * width * native.itemsize
        found = stream.seek(0, io.SEEK_END) - self._start
        if found != needed:
            raise InputError(
                f"{where}: holds {found:,} bytes of values, and its shape {shape} needs {needed:,}. "
                "Copy or save it again."
            )

    def _decode(self, top: int, bottom: int) -> Rows:
        height = bottom - top
        if self._is_by_column:
            columns = np.empty((self.width, height), self._stored)
            for index, column in enumerate(columns):
                self._fill(column, index * self.height + top)
            return Rows(np.ascontiguousarray(columns.T, self.dtype))

        rows = np.empty((height, self.width), self._stored)
        self._fill(rows, top * self.width)
        return Rows(rows.astype(self.dtype, copy=False))

    def _fill(self, values: Values, first: int) -> None:
        """Fill `values` from the file, starting at its `first` value."""
        self._stream.seek(self._start + first * self._stored.itemsize)
        bytes_read = self._stream.readinto(values.view(np.uint8).data)
        if bytes_read != values.nbytes:
            raise InputError(f"{self.where}: was cut short while it was being read.")
