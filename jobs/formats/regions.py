"""Two exact ways to describe a part of a crop: polygons with float vertices, and masks as runs.

Runs go row by row, and begin with unmarked pixels. So the row 0 0 1 1 1 0 has the runs [2, 3, 1].
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, StrictInt

from jobs.formats.crops import Size

MAX_COORDINATE = 1_000_000


def without_point(value: object) -> object:
    """An array of floats writes 12 as `12.0`."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


Whole = Annotated[StrictInt, BeforeValidator(without_point)]
Flags = NDArray[np.bool_]
Coordinate = Annotated[float, Field(strict=True, ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Rings = list[list[tuple[Coordinate, Coordinate]]]  # the outline, then any holes
Runs = list[Annotated[Whole, Field(ge=0)]]


def runs_of(flags: Flags) -> list[int] | None:
    """None for a mask that marks nothing."""
    if not flags.any():
        return None
    differs_from_last = np.diff(flags.ravel(), prepend=False)
    starts = np.flatnonzero(differs_from_last)
    runs: list[int] = np.diff(starts, prepend=0, append=flags.size).tolist()
    return runs


def flags_of(runs: Sequence[int] | None, size: Size) -> Flags:
    width, height = size
    if runs is None:
        return np.zeros((height, width), dtype=bool)
    is_marked = np.arange(len(runs)) % 2 == 1  # every second run
    return np.repeat(is_marked, runs).reshape(height, width)


def runs_fault(runs: Sequence[int] | None, size: Size) -> str | None:
    if runs is None:
        return None
    width, height = size
    pixels = sum(runs)
    if pixels != width * height:
        return f"its runs add up to {pixels:,}, not to the {width}×{height} pixels of the image."
    return None


def fill(polygons: Sequence[Rings], runs: Sequence[int] | None, size: Size) -> Flags:
    """The mask, and every pixel whose centre lies in one of the polygons."""
    flags = flags_of(runs, size)
    if not polygons:
        return flags
    from rasterio.features import rasterize  # GDAL takes a third of a second to load

    shapes = []
    for rings in polygons:
        closed_rings = [[*ring, ring[0]] for ring in rings]
        shapes.append({"type": "Polygon", "coordinates": closed_rings})
    burnt = rasterize(shapes, flags.shape, dtype="uint8", skip_invalid=False)
    flags |= burnt.astype(bool)
    return flags
