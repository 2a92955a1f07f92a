"""What every kind of map offers, and the limits on its size."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.formats.maps.tags import UPRIGHT
from jobs.notes import Note
from services.errors import InputError

Values = NDArray[Any]
Flags = NDArray[np.bool_]

MAX_INTEGER_PIXELS = 2**32
MAX_FLOAT_PIXELS = 2**29
MAX_SIDE = 1_000_000
MAX_DECODED_BYTES = 2**31  # of what must be decoded in one piece
STRIP_PIXELS = 2**21
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def strips(top: int, bottom: int, width: int) -> Iterator[tuple[int, int]]:
    """Cut a range of rows into strips that are small enough to work on whole."""
    rows = max(1, STRIP_PIXELS // width)
    for start in range(top, bottom, rows):
        yield start, min(start + rows, bottom)


def equal_to(values: Values, nodata: float) -> Flags:
    """Where the values are this nodata value, which may be NaN."""
    if np.isnan(nodata):
        return np.asarray(np.isnan(values))
    # A float is compared at the precision of the values, and may lie beyond their range.
    with np.errstate(over="ignore"):
        is_equal = np.asarray(values == nodata)
    # Tools fill with the lowest or the largest float32, and round it in the tag, as in -3.40282e+38.
    if values.dtype.kind == "f" and math.isclose(abs(nodata), _LARGEST_FLOAT32, rel_tol=1e-5):
        is_equal |= values == np.float32(math.copysign(_LARGEST_FLOAT32, nodata))
    return is_equal


@dataclass(frozen=True)
class Rows:
    """Whole rows of a map, decoded."""

    values: Values
    missing: Flags | None = None  # None in a map that marks no nodata

    def first_columns(self, count: int) -> "Rows":
        missing = None if self.missing is None else self.missing[:, :count]
        return Rows(self.values[:, :count], missing)

    def with_data(self, flags: Flags) -> Flags:
        """Those of the flagged pixels that are not missing."""
        if self.missing is None:
            return flags
        return flags & ~self.missing


class Map(ABC):
    """Made from the header alone. Faults in the pixels come to light as they are read."""

    nodata: float | None = None  # the stored value that the file tags as nodata, unless that is 0
    has_nodata = False  # whether the file marks nodata at all: by such a value, a mask band or transparency
    has_colour_key = False  # whether it does so by a PNG's transparent colour
    marks_either = False  # just a colour at index 0, and black or white at 1: either may be the mark
    lossy: str | None = None  # its compression, if that can turn one whole number into another
    scaling = (1.0, 0.0)  # the factor and the offset that the file gives its values. `read` applies neither
    orientation = UPRIGHT  # the file's Exif or TIFF tag, from 1 to 8

    def __init__(
        self, where: str, height: int, width: int, dtype: np.dtype[Any], block_rows: int = 1
    ) -> None:
        self.where = where
        self.height = height
        self.width = width
        self.dtype = dtype  # of what `read` returns
        self.conversions: list[Note] = []  # complete once a strip has been read
        self.colours: dict[int, str] = {}  # by index, once a PNG's palette has been read as its indices
        self._check_type()
        self._check_size()

        # Whole blocks are decoded and kept as a slab, so that none is decoded again for the next strip.
        blocks_in_slab = max(1, STRIP_PIXELS // (width * block_rows))
        self._slab_rows = block_rows * blocks_in_slab
        self._slab_top = 0
        self._slab = Rows(np.empty((0, width), dtype))

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @abstractmethod
    def _decode(self, top: int, bottom: int) -> Rows: ...

    def read(self, top: int, bottom: int) -> Values:
        """The rows from `top` up to `bottom`. Read downwards: going back in a PNG starts it again."""
        return self.rows(top, bottom).values

    def missing(self, top: int, bottom: int) -> Flags:
        """Which pixels of these rows the file marks as nodata. A nodata value of 0 marks none."""
        rows = self.rows(top, bottom)
        if rows.missing is None:
            return np.zeros(rows.values.shape, bool)
        return rows.missing

    def rows(self, top: int, bottom: int) -> Rows:
        """What `read` and `missing` give, from one decoding."""
        if not 0 <= top < bottom <= self.height:
            raise ValueError(f"Rows {top} to {bottom} are not within a map of {self.height}.")
        values = []
        missing = []
        while top < bottom:
            slab = self._slab_with(top)
            wanted = slice(top - self._slab_top, bottom - self._slab_top)
            part = slab.values[wanted]
            values.append(part)
            if slab.missing is not None:
                missing.append(slab.missing[wanted])
            top += len(part)
        return Rows(_joined(values), _joined(missing) if missing else None)

    def _slab_with(self, row: int) -> Rows:
        slab_bottom = self._slab_top + len(self._slab.values)
        if not self._slab_top <= row < slab_bottom:
            top = row - row % self._slab_rows
            bottom = min(top + self._slab_rows, self.height)
            self._slab = self._decode(top, bottom)
            self._slab_top = top
        return self._slab

    def refuse_any(self, is_wrong: Flags, values: Values, top: int, problem: str) -> None:
        """Name the first wrong pixel of a strip. `values` may have a last axis of channels."""
        if not is_wrong.any():
            return
        row, column = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        value = values[row, column].squeeze()
        shown = str(tuple(value.tolist()) if value.ndim else value)
        raise InputError(f"{self.where}, row {top + row}, column {column}: {shown} {problem}")

    def _check_type(self) -> None:
        if self.dtype.kind not in "buif":
            raise InputError(f"{self.where}: holds {self.dtype} values. Save it as integers or floats.")

    def _check_size(self) -> None:
        size = f"{self.where}: {self.height:,} rows by {self.width:,} columns"
        pixels = self.height * self.width
        if min(self.shape) < 1:
            raise InputError(f"{size} is empty.")
        if max(self.shape) > MAX_SIDE:
            raise InputError(f"{size} is over the limit of {MAX_SIDE:,} a side. Crop it.")
        if self.dtype.kind == "f" and pixels > MAX_FLOAT_PIXELS:
            raise InputError(
                f"{size} is over the limit of {MAX_FLOAT_PIXELS:,} pixels for float maps. "
                "Crop it, or save it as uint16."
            )
        if pixels > MAX_INTEGER_PIXELS:
            raise InputError(
                f"{size} is over the limit of {MAX_INTEGER_PIXELS:,} pixels for integer maps. Crop it."
            )


def _joined(parts: list[Values]) -> Values:
    if len(parts) == 1:  # the usual case needs no copy
        return parts[0]
    return np.concatenate(parts)
