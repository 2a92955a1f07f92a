"""Putting an export's shapes on the crops that they touch, in those crops' own pixels."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyproj
import shapely
from affine import Affine
from numpy.typing import NDArray

from jobs.formats import ground
from jobs.formats.annotations.labels import Kind
from jobs.formats.annotations.matching import Picture
from jobs.formats.annotations.shapes import Outline, Patch, Sheet, box
from jobs.formats.regions import Flags, Rings, flags_of, runs_of
from jobs.formats.snapshot import Record
from services.errors import InputError, Problems

Points = NDArray[np.float64]
Move = Callable[[Points], Points]

OUTSIDE = "shapes outside the snapshot"
_FAR = 1e12  # beyond any map or image


@dataclass
class CropLabels:
    polygons: dict[Kind, list[Rings]] = field(default_factory=lambda: defaultdict(list))
    masks: dict[Kind, list[int] | None] = field(default_factory=dict)


def _polygons_in(geometry: shapely.Geometry) -> Iterator[shapely.Polygon]:
    """Without the lines and points that repairing and clipping leave behind."""
    for part in shapely.get_parts(shapely.get_parts(geometry)):
        if isinstance(part, shapely.Polygon) and part.area > 0:
            yield part


def _affine(transform: Affine, points: Points) -> Points:
    a, b, c, d, e, f = transform[:6]
    x, y = points.T
    return np.column_stack([c + a * x + b * y, f + d * x + e * y])


def _reproject(transformer: pyproj.Transformer, points: Points) -> Points:
    return np.column_stack(transformer.transform(*points.T.tolist()))


def _shift(corner: tuple[int, int], points: Points) -> Points:
    return points - corner


def _on_crop(polygon: shapely.Polygon, record: Record) -> Iterator[Rings]:
    """Vertices stay as they are, unless the polygon is so large that every tile would repeat it."""
    width, height = record.width, record.height
    for part in _polygons_in(shapely.make_valid(polygon)):  # moving it can make two edges touch
        if not shapely.box(-width, -height, 2 * width, 2 * height).covers(part):
            part = part.intersection(shapely.box(-1, -1, width + 1, height + 1))  # type: ignore[assignment]
        for piece in _polygons_in(part):
            yield [[(x, y) for x, y in ring.coords[:-1]] for ring in (piece.exterior, *piece.interiors)]


class Placer:
    """Gathers `labels` by crop. A crop that no sheet covers has no entry."""

    def __init__(self, kinds: Mapping[str, Kind], *, repair: bool) -> None:
        self._kinds, self._repair = kinds, repair
        self.labels: dict[str, CropLabels] = {}
        self.problems = Problems()
        self.repaired: list[str] = []
        self.placed: set[int] = set()  # the identities of the shapes that touch a crop

    def _checked(self, outline: Outline) -> list[shapely.Polygon]:
        rings = [ring for ring in outline.rings if len(set(ring)) >= 3]
        has_outline = len(set(outline.rings[0])) >= 3
        polygon = shapely.Polygon(rings[0], rings[1:]) if has_outline else shapely.Polygon()
        if len(rings) == len(outline.rings) and polygon.is_valid:
            return [polygon]
        if not self._repair:
            reason = "fewer than three corners" if polygon.is_valid else shapely.is_valid_reason(polygon)
            self.problems.add(
                InputError(f"{outline.place}: is no valid polygon ({reason}). Redraw it, or give --repair.")
            )
            return []
        self.repaired.append(outline.place)
        return list(_polygons_in(shapely.make_valid(polygon)))

    def _add_outlines(
        self, sheet: Sheet, crops: Sequence[tuple[Record, Move]], areas: Points, move: Move
    ) -> None:
        """`move` leads from the sheet to the plane of the crops' `areas`, and theirs on to their pixels."""
        index = shapely.STRtree([shapely.Polygon(area) for area in areas])
        for outline in sheet.shapes:
            if not isinstance(outline, Outline) or outline.label not in self._kinds:
                continue
            if not outline.rings[0]:  # nothing shows that it was meant to lie outside the snapshot
                self._checked(outline)
                continue
            corners = move(np.array(outline.rings[0], dtype=float))
            if not (np.abs(corners) < _FAR).all():  # infinite, where the crops' CRS does not reach
                continue
            rows = sorted(index.query(shapely.MultiPoint(corners).convex_hull, "intersects"))
            polygons = self._checked(outline) if rows else []
            for record, to_pixels in (crops[row] for row in rows):
                self.placed.add(id(outline))
                for polygon in shapely.transform(shapely.transform(np.array(polygons), move), to_pixels):
                    self.labels[record.id].polygons[self._kinds[outline.label]] += _on_crop(polygon, record)

    def _add_patch(self, patch: Patch, flags: Flags, record: Record, corner: tuple[int, int]) -> None:
        left, top = patch.at[0] - corner[0], patch.at[1] - corner[1]
        part = flags[max(0, -top) : max(0, record.height - top), max(0, -left) : max(0, record.width - left)]
        if part.any():
            self.placed.add(id(patch))
            masks, kind = self.labels[record.id].masks, self._kinds[patch.label]
            marked = flags_of(masks.get(kind), (record.width, record.height))
            marked[max(0, top) :, max(0, left) :][: part.shape[0], : part.shape[1]] |= part
            masks[kind] = runs_of(marked)

    def add_image(self, sheet: Sheet, picture: Picture) -> None:
        self.labels |= {record.id: CropLabels() for record, _ in picture.crops}
        areas = np.array([box(x, y, x + one.width, y + one.height) for one, (x, y) in picture.crops], float)
        crops = [(record, partial(_shift, corner)) for record, corner in picture.crops]
        self._add_outlines(sheet, crops, areas, np.asarray)
        for patch in sheet.shapes:
            if isinstance(patch, Patch) and patch.label in self._kinds:
                flags = patch.decode()
                for record, corner in picture.crops:
                    self._add_patch(patch, flags, record, corner)

    def add_map(self, sheet: Sheet, crs: str, records: Sequence[Record]) -> None:
        by_crs: dict[str, list[tuple[Record, Affine]]] = {}
        for record in records:
            if record.georeference is None:
                raise InputError(f"{sheet.place}: is a map, and the crop {record.id} has no georeference.")
            self.labels[record.id] = CropLabels()
            placed = record, Affine(*record.georeference.transform)
            by_crs.setdefault(record.georeference.crs, []).append(placed)
        for own_crs, members in by_crs.items():
            corners = [np.array(box(0, 0, record.width, record.height), float) for record, _ in members]
            areas = np.array([_affine(each[1], ring) for each, ring in zip(members, corners, strict=True)])
            crops = [(record, partial(_affine, ~transform)) for record, transform in members]
            self._add_outlines(sheet, crops, areas, partial(_reproject, ground.between(crs, own_crs)))
