"""Parts of a crop, with nothing rounded: polygons with float vertices, and masks as runs."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, StrictInt

from jobs.formats.crops import Size

MAX_COORDINATE = 1_000_000


def _without_point(value: object) -> object:
    """An array of floats writes 12 as `12.0`."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[StrictInt, BeforeValidator(_without_point)]
Flags = NDArray[np.bool_]
Coordinate = Annotated[float, Field(strict=True, ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Rings = list[list[tuple[Coordinate, Coordinate]]]  # the outline, then any holes
Runs = list[Annotated[Whole, Field(ge=0)]]  # row by row: so many unmarked, so many marked, …


def runs_of(flags: Flags) -> list[int] | None:
    """None for a mask that marks nothing."""
    if not flags.any():
        return None
    changes = np.flatnonzero(np.diff(flags.ravel(), prepend=False))
    runs: list[int] = np.diff(changes, prepend=0, append=flags.size).tolist()
    return runs


def flags_of(runs: Sequence[int] | None, size: Size) -> Flags:
    width, height = size
    if runs is None:
        return np.zeros((height, width), dtype=bool)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)


def runs_fault(runs: Sequence[int] | None, size: Size) -> str | None:
    if runs is None or sum(runs) == size[0] * size[1]:
        return None
    return f"its runs add up to {sum(runs):,}, not to the {size[0]}×{size[1]} pixels of the image."


def fill(polygons: Sequence[Rings], runs: Sequence[int] | None, size: Size) -> Flags:
    """The mask, and every pixel whose centre lies in one of the polygons."""
    flags = flags_of(runs, size)
    if polygons:
        from rasterio.features import rasterize  # GDAL takes a third of a second to load

        closed = [[[*ring, ring[0]] for ring in rings] for rings in polygons]
        shapes = [{"type": "Polygon", "coordinates": rings} for rings in closed]
        flags |= rasterize(shapes, flags.shape, dtype="uint8", skip_invalid=False).astype(bool)
    return flags
