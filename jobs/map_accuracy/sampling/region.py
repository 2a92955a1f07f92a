"""The region that a sample speaks for. A pixel belongs to it if the pixel's centre lies inside."""

import numpy as np
import shapely
from affine import Affine
from rasterio.features import geometry_mask
from shapely.affinity import affine_transform
from shapely.geometry.base import BaseGeometry

from jobs.formats import ground
from jobs.formats.annotations.features import Layer
from jobs.formats.snapshot import Georeference
from jobs.formats.transformations import grids_passed_over
from jobs.inference.windows import Box
from jobs.stats.arrays import Flags, Floats
from services.errors import InputError

EDGE_PARTS = 200  # a straight edge in one CRS is a curve in another, so long ones are cut up first


def _in_crs(outline: BaseGeometry, source: str, target: str, where: str) -> BaseGeometry:
    def move(points: Floats) -> Floats:
        degrees = ground.to_degrees(source).transform(*points.T)
        return np.transpose(ground.to_degrees(target).transform(*degrees, direction="INVERSE"))

    left, bottom, right, top = outline.bounds
    finer = shapely.segmentize(outline, max(right - left, top - bottom) / EDGE_PARTS)
    moved = shapely.transform(finer, move)
    if not np.isfinite(shapely.get_coordinates(moved)).all():
        raise InputError(
            f"{where}: read as {source[:60]}, some of it has no place in the map's CRS. Check the file's "
            "CRS, and clip it to the map."
        )
    return shapely.make_valid(moved, method="structure")


class Region:
    def __init__(self, layer: Layer, grid: Georeference, where: str) -> None:
        self._crs = layer.crs
        self._grid = grid
        polygons = []
        for feature in layer.features:
            for rings in feature.polygons:
                if rings and all(len(ring) >= 3 for ring in rings):
                    polygon = shapely.Polygon(rings[0], rings[1:])
                    polygons.append(shapely.make_valid(polygon, method="structure", keep_collapsed=False))
        outline = shapely.union_all(polygons)
        if not outline.area > 0:
            raise InputError(f"{where}: has no polygon. Give the region's outline as one or more polygons.")
        if not ground.parse_crs(layer.crs).equals(ground.parse_crs(grid.crs), ignore_axis_order=True):
            outline = _in_crs(outline, layer.crs, grid.crs, where)
        self._outline = affine_transform(outline, (~Affine(*grid.transform)).to_shapely())
        shapely.prepare(self._outline)

    def grids_passed_over(self, size: tuple[int, int], pixel_m: float) -> list[str]:
        """The datum grids without which the outline may lie a pixel off, on a map of this size."""
        if ground.parse_crs(self._crs).datum == ground.parse_crs(self._grid.crs).datum:
            return []
        centre = ground.centre_degrees(self._grid, *size)
        of_region = grids_passed_over(self._crs, *centre, pixel_m)
        return of_region + grids_passed_over(self._grid.crs, *centre, pixel_m)

    def lies_within(self, box: Box) -> bool:
        """But for a pixel at the edge."""
        return _rectangle(box).buffer(1).covers(self._outline)

    def touches(self, box: Box) -> bool:
        return self._outline.intersects(_rectangle(box))

    def inside(self, box: Box) -> Flags | None:
        """Which of the box's pixels belong to the region. None stands for all."""
        rectangle = _rectangle(box)
        if self._outline.covers(rectangle):
            return None
        near = shapely.clip_by_rect(self._outline, *rectangle.bounds)
        shape = box.height, box.width
        if near.is_empty:
            return np.zeros(shape, bool)
        # GDAL warns of a transform that moves nothing, as the first cell's would.
        shifted = affine_transform(near, [1, 0, 0, 1, 1, 1])
        corner = Affine.translation(box.left + 1, box.top + 1)
        return np.asarray(geometry_mask([shifted], shape, corner, invert=True))


def _rectangle(box: Box) -> shapely.Polygon:
    return shapely.box(box.left, box.top, box.right, box.bottom)
