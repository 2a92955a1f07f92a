"""What every kind of map offers, and the limits on its size."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.errors import InputError

Values = NDArray[Any]

MAX_INTEGER_PIXELS = 2**32
MAX_FLOAT_PIXELS = 2**29
MAX_SIDE = 1_000_000
STRIP_PIXELS = 2**21

INVERTED = "min-is-white inverted"  # the one conversion that turns a map's meaning round


def strips(top: int, bottom: int, width: int) -> Iterator[tuple[int, int]]:
    """Cut a range of rows into strips that are small enough to work on whole."""
    rows = max(1, STRIP_PIXELS // width)
    return ((start, min(start + rows, bottom)) for start in range(top, bottom, rows))


class Map(ABC):
    """Made from the header alone. Faults in the pixels come to light as they are read."""

    def __init__(
        self, where: str, height: int, width: int, dtype: np.dtype[Any], block_rows: int = 1
    ) -> None:
        self.where = where
        self.height = height
        self.width = width
        self.dtype = dtype  # of what `read` returns
        self.conversions: list[str] = []  # complete once a strip has been read
        self._check_header()
        # Whole blocks are decoded and kept, so that none is decoded again for the next strip.
        self._slab_rows = block_rows * max(1, STRIP_PIXELS // (width * block_rows))
        self._slab_top = 0
        self._slab: Values = np.empty((0, width), dtype)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @abstractmethod
    def _decode(self, top: int, bottom: int) -> Values: ...

    def read(self, top: int, bottom: int) -> Values:
        """The rows from `top` up to `bottom`. Read downwards: going back in a PNG starts it again."""
        if not 0 <= top < bottom <= self.height:
            raise ValueError(f"Rows {top} to {bottom} are not within a map of {self.height}.")
        parts = []
        while top < bottom:
            if not self._slab_top <= top < self._slab_top + len(self._slab):
                first = top - top % self._slab_rows
                self._slab = self._decode(first, min(first + self._slab_rows, self.height))
                self._slab_top = first
            parts.append(self._slab[top - self._slab_top : bottom - self._slab_top])
            top += len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def refuse_any(self, is_wrong: NDArray[np.bool_], values: Values, top: int, problem: str) -> None:
        """Name the first wrong pixel of a strip. `values` may have a last axis of channels."""
        if is_wrong.any():
            row, column = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
            value = values[row, column]
            shown = str(tuple(value.tolist()) if value.ndim else value)
            raise InputError(f"{self.where}, row {top + row}, column {column}: {shown} {problem}")

    def _check_header(self) -> None:
        if self.dtype.kind not in "buif":
            raise InputError(f"{self.where}: holds {self.dtype} values. Save it as integers or floats.")
        size = f"{self.height:,} rows by {self.width:,} columns"
        if min(self.shape) < 1:
            raise InputError(f"{self.where}: {size} is empty.")
        if max(self.shape) > MAX_SIDE:
            raise InputError(f"{self.where}: {size} is over the limit of {MAX_SIDE:,} a side. Crop it.")
        is_float = self.dtype.kind == "f"
        limit = MAX_FLOAT_PIXELS if is_float else MAX_INTEGER_PIXELS
        if self.height * self.width > limit:
            kind, fix = ("float", "Crop it, or save it as uint16") if is_float else ("integer", "Crop it")
            raise InputError(
                f"{self.where}: {size} is over the limit of {limit:,} pixels for {kind} maps. {fix}."
            )
