"""Turns an outline into valid polygons, or says why it is none."""

from collections.abc import Iterator

import numpy as np
import shapely

from jobs.formats.annotations.shapes import Outline
from services.errors import InputError

# The time to repair a polygon grows faster than its crossings. A slip of the hand makes a few.
MAX_CROSSINGS = 500
_EDGES_AT_ONCE = 64


def polygons_in(geometry: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Without the lines and points that repairing and clipping leave behind."""
    for part in shapely.get_parts(shapely.get_parts(geometry)):
        if isinstance(part, shapely.Polygon) and part.area > 0:
            yield part


def _has_too_many_crossings(polygon: shapely.Polygon) -> bool:
    pairs = []
    for ring in shapely.get_rings(polygon):
        corners = shapely.get_coordinates(ring)
        pairs.append(np.stack([corners[:-1], corners[1:]], axis=1))
    if not pairs:
        return False
    edges = np.asarray(shapely.linestrings(np.concatenate(pairs)))
    index = shapely.STRtree(edges)
    found = 0
    for start in range(0, len(edges), _EDGES_AT_ONCE):  # a few at a time, so as to stop early
        found += index.query(edges[start : start + _EDGES_AT_ONCE], "crosses").shape[1]
        if found > 2 * MAX_CROSSINGS:  # each is found from both of its edges
            return True
    return False


def _as_drawn(outline: Outline) -> tuple[shapely.Polygon, bool]:
    """The polygon without any ring of fewer than three corners, and whether it had no such ring."""
    rings = [ring for ring in outline.rings if len(set(ring)) >= 3]
    if len(set(outline.rings[0])) < 3:
        return shapely.Polygon(), False
    return shapely.Polygon(rings[0], rings[1:]), len(rings) == len(outline.rings)


def valid_polygons(outline: Outline, *, repair: bool) -> tuple[list[shapely.Polygon], bool]:
    """The polygons, and whether it took a repair to get them. That follows the even-odd rule."""
    polygon, is_whole = _as_drawn(outline)
    if is_whole and polygon.is_valid:
        return [polygon], False
    if _has_too_many_crossings(polygon):
        raise InputError(
            f"{outline.place}: crosses itself more than {MAX_CROSSINGS} times, which is the limit of "
            "--repair. Its corners may be out of order. Redraw it."
        )
    if not repair:
        reason = "fewer than three corners" if polygon.is_valid else shapely.is_valid_reason(polygon)
        raise InputError(f"{outline.place}: is no valid polygon ({reason}). Redraw it, or give --repair.")
    return list(polygons_in(shapely.make_valid(polygon))), True
