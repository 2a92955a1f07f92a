"""Turns an outline into valid polygons, or says why it is none."""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray

from jobs.formats.annotations.shapes import Outline, Ring
from jobs.formats.regions import Rings
from services.errors import InputError

# The time to repair a polygon grows faster than its crossings. A slip of the hand makes a few.
MAX_CROSSINGS = 500
MAX_CONTACTS = 10_000  # of edges that touch or run along each other, as traced pixels do
_EDGES_AT_ONCE = 64


def polygons_in(geometry: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Without the lines and points that repairing and clipping leave behind."""
    for part in shapely.get_parts(shapely.get_parts(geometry)):
        if isinstance(part, shapely.Polygon) and part.area > 0:
            yield part


def rings_of(polygon: shapely.Polygon) -> Rings:
    """Its outline and then its holes, each without the closing vertex."""
    rings = []
    for ring in shapely.get_rings(polygon):
        corners = ring.coords[:-1]
        rings.append([(x, y) for x, y in corners])
    return rings


def _edges(polygon: shapely.Polygon) -> NDArray[np.object_]:
    ends = [np.empty((0, 2, 2))]
    for ring in shapely.get_rings(polygon):
        corners = shapely.get_coordinates(ring)
        starts = corners[:-1]
        stops = corners[1:]
        has_length = (starts != stops).any(axis=1)
        ends.append(np.stack([starts, stops], axis=1)[has_length])
    return np.asarray(shapely.linestrings(np.concatenate(ends)))


def _batches(edges: NDArray[np.object_]) -> Iterator[NDArray[np.object_]]:
    """Small at first, since one edge of a long scribble is enough to pass the limit."""
    start = 0
    size = 1
    while start < len(edges):
        yield edges[start : start + size]
        start += size
        size = min(2 * size, _EDGES_AT_ONCE)


def _check_within_limits(polygon: shapely.Polygon, place: str) -> None:
    edges = _edges(polygon)
    index = shapely.STRtree(edges)
    crossings = 0.0
    contacts = 0.0
    for some in _batches(edges):
        crossed, _ = index.query(some, "crosses")
        touched, _ = index.query(some, "intersects")
        # Each pair is found from both of its edges. An edge also touches itself and its two neighbours.
        crossings += len(crossed) / 2
        contacts += (len(touched) - 3 * len(some)) / 2
        if crossings > MAX_CROSSINGS:
            excess = f"crosses itself more than {MAX_CROSSINGS:,} times"
        elif contacts > MAX_CONTACTS:
            excess = f"touches itself more than {MAX_CONTACTS:,} times"
        else:
            continue
        raise InputError(f"{place}: {excess}, which is the limit of --repair. Redraw it.")


def _is_ring(ring: Ring) -> bool:
    return len(set(ring)) >= 3


def _as_drawn(outline: Outline) -> tuple[shapely.Polygon, bool]:
    """The polygon without any ring of fewer than three corners, and whether it had no such ring."""
    shell, *holes = outline.rings
    if not _is_ring(shell):
        return shapely.Polygon(), False
    kept = [hole for hole in holes if _is_ring(hole)]
    return shapely.Polygon(shell, kept), len(kept) == len(holes)


def valid_polygons(outline: Outline, *, repair: bool) -> tuple[list[shapely.Polygon], bool]:
    """The polygons, and whether it took a repair to get them. That follows the even-odd rule."""
    polygon, is_whole = _as_drawn(outline)
    if is_whole and polygon.is_valid:
        return [polygon], False
    _check_within_limits(polygon, outline.place)
    if not repair:
        reason = "fewer than three corners" if polygon.is_valid else shapely.is_valid_reason(polygon)
        raise InputError(f"{outline.place}: is no valid polygon ({reason}). Redraw it, or give --repair.")
    return list(polygons_in(shapely.make_valid(polygon))), True
