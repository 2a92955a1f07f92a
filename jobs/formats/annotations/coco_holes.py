"""Finds the holes in a COCO object.

COCO's polygons have none: an object is their union. Some tools list a hole as one more polygon all the
same, and only the area that they state for the object shows it.
"""

from functools import reduce

import shapely

from jobs.formats.annotations.repair import polygons_in, rings_of
from jobs.formats.annotations.shapes import Outline

MOST_PARTS = 256  # of an object that is searched for holes


def _nested_polygons(outlines: list[Outline]) -> list[shapely.Polygon]:
    """The object's polygons, if they are valid and one lies within another."""
    if not 2 <= len(outlines) <= MOST_PARTS:
        return []
    polygons = []
    for outline in outlines:
        (ring,) = outline.rings
        if len(set(ring)) < 3:
            return []
        polygons.append(shapely.Polygon(ring))
    if not shapely.is_valid(polygons).all():
        return []
    index = shapely.STRtree(polygons)
    around, _ = index.query(polygons, "contains_properly")
    return polygons if len(around) else []


def with_holes(outlines: list[Outline], stated_area: object) -> tuple[list[Outline], bool]:
    """The object's outlines, and whether a polygon that may be a hole was filled."""
    polygons = _nested_polygons(outlines)
    if not polygons:
        return outlines, False
    filled = shapely.union_all(polygons)
    pierced = reduce(shapely.symmetric_difference, polygons)  # so an island in a hole is kept
    hole_area = filled.area - pierced.area
    if not isinstance(stated_area, int | float):
        return outlines, True
    if abs(stated_area - pierced.area) >= hole_area / 2:
        return outlines, True

    first = outlines[0]
    parts = []
    for polygon in polygons_in(pierced):
        parts.append(Outline(first.label, first.place, rings_of(polygon)))
    return parts, False
