"""Finds the holes in a COCO object, or in a map's feature, that are listed as polygons of their own.

COCO's polygons have none: an object is their union. Some tools list a hole as one more polygon all the
same. The area that they state for the object may show which is meant, and otherwise the user must say.
"""

import shapely
from shapely.geometry.base import BaseGeometry

from jobs.formats.annotations.options import Nested
from jobs.formats.annotations.repair import polygons_in, rings_of
from jobs.formats.annotations.shapes import Outline
from services.errors import InputError

MOST_PARTS = 256  # of an object that is searched for holes


def _nested_polygons(outlines: list[Outline]) -> list[shapely.Polygon]:
    """The object's polygons, if they are valid and one lies within another."""
    if not 2 <= len(outlines) <= MOST_PARTS:
        return []
    polygons = []
    for outline in outlines:
        if any(len(set(ring)) < 3 for ring in outline.rings):
            return []
        shell, *holes = outline.rings
        polygons.append(shapely.Polygon(shell, holes))
    if not shapely.is_valid(polygons).all():
        return []
    index = shapely.STRtree(polygons)
    around, _ = index.query(polygons, "contains_properly")
    return polygons if len(around) else []


def _told_by_area(stated: object, filled: float, pierced: float) -> Nested | None:
    tolerance = (filled - pierced) / 2
    if isinstance(stated, int | float):
        if abs(stated - pierced) < tolerance:
            return "hole"
        if abs(stated - filled) <= tolerance:
            return "fill"
    return None


def with_holes(
    outlines: list[Outline], stated_area: object, nested: Nested | None = None, *, may_ask: bool = False
) -> tuple[list[Outline], bool]:
    """The object's outlines, and whether a polygon that may be a hole was filled."""
    if nested == "fill":
        return outlines, False
    polygons = _nested_polygons(outlines)
    if not polygons:
        return outlines, False
    filled = shapely.union_all(polygons)
    pierced: BaseGeometry = polygons[0]
    for polygon in polygons[1:]:
        pierced = pierced.symmetric_difference(polygon)  # so an island in a hole is kept
    first = outlines[0]
    meaning = nested or _told_by_area(stated_area, filled.area, pierced.area)
    if meaning is None and may_ask:
        raise InputError(
            f"{first.place}: has one polygon within another, and its area does not show whether that is a "
            "hole. Give --nested hole if such polygons are holes, or --nested fill if they are not."
        )
    if meaning != "hole":
        return outlines, True

    parts = []
    for polygon in polygons_in(pierced):
        parts.append(Outline(first.label, first.place, rings_of(polygon), part_of=first.part_of))
    return parts, False
