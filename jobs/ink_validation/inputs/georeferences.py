"""Refuses a map whose own georeference puts it elsewhere than the labels.

The job lays every map on the labels pixel for pixel. This check is made once, at submission: a bundle holds
no world file, and one that was scored without the check must still recompute.
"""

import math
from collections.abc import Mapping

from affine import Affine

from jobs.formats import ground
from jobs.formats.imagery.grids import StatedGrid, stated_grid
from jobs.ink_validation.inputs.ome_coordinates import check_coordinates
from jobs.ink_validation.spec import AS_TAGGED, Position, Reading, Shape
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, Problems

_TOLERANCE_PIXELS = 0.5 - 1e-6  # exactly half a pixel is too far, however it was rounded
_FIX = (
    "Warp it onto that file's grid, by nearest neighbour and with nodata where it does not reach. "
    "If the georeferencing is wrong and the pixels do correspond, pass --ignore-georeference."
)


def check_georeferences(
    inputs: LocalInputs, shapes: Mapping[str, Shape], readings: Mapping[str, Reading], labels: str
) -> None:
    """If the labels have no georeference, the maps that have one must still agree with each other."""
    positions = {name: readings.get(name, AS_TAGGED).position for name in shapes}
    check_coordinates(inputs, labels, [name for name in shapes if name != labels and not positions[name]])

    grids = {}
    for name, position in positions.items():
        grid = stated_grid(inputs.location(name))
        if grid and position is None:
            grids[name] = grid
        elif grid and position and not grid.counts_pixels:
            grids[name] = _once_laid_on_labels(grid, position)
    if not grids:
        return

    anchor = labels if labels in grids else next(iter(grids))
    anchor_grid = grids.pop(anchor)
    height = min(shape[0] for shape in shapes.values())
    width = min(shape[1] for shape in shapes.values())
    problems = Problems()
    for name, grid in grids.items():
        fault = _disagreement(grid, anchor_grid, width, height)
        if fault:
            message = f"{inputs.where(name)}: its georeferencing {fault} {inputs.where(anchor)}. {_FIX}"
            problems.add(InputError(message))
    problems.raise_any()


def _once_laid_on_labels(grid: StatedGrid, position: Position) -> StatedGrid:
    row, column = position.offset
    scale = position.scale
    a, b, _, d, e, _ = tuple(grid.transform)[:6]
    x, y = _apply(grid.transform, -column / scale, -row / scale)
    return StatedGrid(grid.crs, Affine(a / scale, b / scale, x, d / scale, e / scale, y))


def _disagreement(own: StatedGrid, anchor: StatedGrid, width: int, height: int) -> str | None:
    """Compares the corners of the evaluated area. A file with no CRS is taken to be in the other's."""
    if (own.crs and anchor.counts_pixels) or (anchor.crs and own.counts_pixels):
        return None
    transformer = None
    if own.crs and anchor.crs and own.crs != anchor.crs:
        try:
            transformer = ground.between(own.crs, anchor.crs)
        except InputError:
            return "has a CRS that cannot be compared with that of"

    apart = 0.0
    for column, row in ((0, 0), (width, 0), (0, height), (width, height)):
        point = _apply(own.transform, column, row)
        if transformer:
            point = transformer.transform(*point)
        if not all(map(math.isfinite, point)):
            return "puts it outside the CRS of"
        anchor_column, anchor_row = _apply(~anchor.transform, *point)
        apart = max(apart, abs(anchor_column - column), abs(anchor_row - row))
    if apart < _TOLERANCE_PIXELS:
        return None
    return f"puts a corner {apart:,.1f} pixels from that of"


def _apply(transform: Affine, x: float, y: float) -> tuple[float, float]:
    """Written out, since releases of affine disagree on the operator for it."""
    a, b, c, d, e, f = tuple(transform)[:6]
    return a * x + b * y + c, d * x + e * y + f
