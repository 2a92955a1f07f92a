"""Checks that the polygons and masks of one reviewed sample are valid, and lie on its crop."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import shapely

from jobs.formats.crops import Size
from jobs.formats.regions import Rings, runs_fault
from jobs.positive_holdout.labels.schemas import Drawing, Polygon, ReviewedSample, Sample
from jobs.positive_holdout.protocol.schema import Protocol

Shape = TypeVar("Shape", Polygon, Rings)


def shape_faults(sample: Sample, protocol: Protocol) -> list[str]:
    """Each begins with its place in the sample, such as `positive_polygons[2]: `."""
    size = protocol.size_of(sample.id)
    limit = protocol.limits_of_a_review.polygons
    faults: list[str] = []
    if isinstance(sample, ReviewedSample):
        for field, polygons in sample.classes().items():
            faults += _class_faults(field, polygons, partial(polygon_fault, size=size), limit)
        return faults

    drawings: dict[str, Drawing] = {}
    for name, region in sample.regions().items():
        drawings[name] = region
        for index, instance in enumerate(region.instances):
            drawings[f"{name}.instances[{index}]"] = instance

    for name, drawing in drawings.items():
        fault = runs_fault(drawing.mask, size)
        if fault:
            faults.append(f"{name}.mask: {fault}")
        faults += _class_faults(f"{name}.polygons", drawing.polygons, _rings_fault, limit)
    return faults


def _class_faults(
    field: str, shapes: Sequence[Shape], fault_of: Callable[[Shape], str | None], limit: int
) -> Iterator[str]:
    if len(shapes) > limit:
        yield (
            f"{field}: {len(shapes)} polygons are over the limit of {limit}, "
            "which the protocol sets as review_limits.polygons."
        )
        return
    for index, shape in enumerate(shapes):
        fault = fault_of(shape)
        if fault:
            yield f"{field}[{index}]: {fault}"


def polygon_fault(polygon: Polygon, size: Size) -> str | None:
    """For schema 1.0, in which a vertex is a pixel's index."""
    width, height = size
    for x, y in polygon:
        is_inside = 0 <= x < width and 0 <= y < height
        if not is_inside:
            return f"vertex [{x}, {y}] is outside {_bounds(size)}."

    vertices = len(set(polygon))
    if vertices < 3:
        return f"has {vertices} distinct vertices, and needs three or more."
    shape = shapely.polygons(polygon)  # `shapely.Polygon` converts the vertices one by one
    if shape.is_valid:
        return None
    if shape.convex_hull.area == 0:
        return "has no area: its vertices lie on one line."
    return f"crosses or touches itself ({shapely.is_valid_reason(shape)}). Split it into simple polygons."


def _bounds(size: Size) -> str:
    width, height = size
    if width == height:
        return f"0..{width - 1}"
    return f"0..{width - 1} by 0..{height - 1}"


def _rings_fault(rings: Rings) -> str | None:
    """For schema 2.0, in which a polygon may have holes, and may run past the crop's edge."""
    vertices = [len(set(ring)) for ring in rings]
    if min(vertices, default=0) < 3:
        return "its outline and each hole need three distinct vertices or more."
    outline, *holes = rings
    shape = shapely.Polygon(outline, holes)
    if not shape.is_valid:
        return f"is no valid polygon ({shapely.is_valid_reason(shape)}). Redraw it."
    return None
