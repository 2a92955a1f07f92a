"""Converts between a CRS and degrees as PROJ does on a machine that has no datum grid.

A grid that one machine has installed moves every centre by a metre or two. That is nothing beside a buffer of
kilometres, but centres and distances are figures of a report, and must recompute on every other machine.
PROJ has no switch to leave an installed grid unused, so its choice among the other operations is made here.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyproj
from pyproj.aoi import AreaOfUse
from pyproj.crs import GeographicCRS
from pyproj.crs.datum import CustomDatum
from pyproj.transformer import TransformerGroup

_WORLD = AreaOfUse(-180, -90, 180, 90, "World")
_POINTS_BETWEEN_CORNERS = 19  # of an area's edge, as PROJ follows it


class _Operation:
    """One way from the CRS to degrees, and where it is meant to be used."""

    def __init__(self, transformer: pyproj.Transformer, onto_map: pyproj.Transformer) -> None:
        area = transformer.area_of_use or _WORLD
        self.transformer = transformer
        self.is_offshore = "- offshore" in (area.name or "")
        self._degree_bounds = area.bounds
        self._map_bounds = None
        if area.bounds != _WORLD.bounds:
            self._map_bounds = onto_map.transform_bounds(*area.bounds, densify_pts=_POINTS_BETWEEN_CORNERS)

        accuracy = transformer.accuracy if transformer.accuracy >= 0 else math.inf
        width = (area.east - area.west) % 360 or 360
        self.rank = accuracy, width * (area.north - area.south)  # the lowest is the best

    def holds(self, x: float, y: float, direction: str) -> bool:
        if self._map_bounds is None:
            return True
        left, bottom, right, top = self._map_bounds if direction == "FORWARD" else self._degree_bounds
        if not bottom <= y <= top:
            return False
        if right < left:  # across the date line
            return x >= left or x <= right
        return left <= x <= right


class WithoutGrids:
    """Takes for each point the most accurate operation whose area holds it, and of equals the most local."""

    def __init__(self, crs: pyproj.CRS, transformers: Sequence[pyproj.Transformer]) -> None:
        # PROJ draws each operation's area on the map with no datum shift.
        unshifted = GeographicCRS(datum=CustomDatum(ellipsoid=crs.ellipsoid))
        onto_map = pyproj.Transformer.from_crs(unshifted, crs, always_xy=True)
        self._operations = [_Operation(transformer, onto_map) for transformer in transformers]

    def transform(self, xs: Any, ys: Any, direction: str = "FORWARD") -> tuple[Any, Any]:
        """As `pyproj.Transformer.transform`: for one point, or for sequences of them."""
        if np.ndim(xs) == 0:
            return self._move(xs, ys, direction)
        points = [self._move(x, y, direction) for x, y in zip(xs, ys, strict=True)]
        moved_xs, moved_ys = np.reshape(points, (-1, 2)).T
        return moved_xs, moved_ys

    def operation_at(self, x: float, y: float, direction: str = "FORWARD") -> pyproj.Transformer:
        suitable = [operation for operation in self._operations if operation.holds(x, y, direction)]
        best = suitable[0] if suitable else self._operations[0]
        for operation in suitable:
            if operation.rank < best.rank and not operation.is_offshore:
                best = operation
        return best.transformer

    def _move(self, x: float, y: float, direction: str) -> tuple[float, float]:
        moved: tuple[float, float] = self.operation_at(x, y, direction).transform(x, y, direction=direction)
        return moved


Transformer = pyproj.Transformer | WithoutGrids


def without_grids(usual: pyproj.Transformer, crs: pyproj.CRS, degrees: str) -> Transformer:
    """PROJ's `usual` way from `crs` to degrees, unless this machine has a grid that it could use."""
    with warnings.catch_warnings(action="ignore"):  # pyproj warns of each grid that is missing
        available = TransformerGroup(crs, degrees, always_xy=True).transformers
    plain = [transformer for transformer in available if "grids=" not in transformer.definition]
    if not plain or len(plain) == len(available):
        return usual
    return WithoutGrids(crs, plain)
