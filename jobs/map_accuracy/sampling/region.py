"""The region that a sample speaks for. A pixel belongs to it if the pixel's centre lies inside."""

import numpy as np
import shapely
from affine import Affine
from rasterio.features import geometry_mask
from shapely.affinity import affine_transform
from shapely.geometry.base import BaseGeometry

from jobs.formats import ground
from jobs.formats.annotations.coco_holes import with_holes
from jobs.formats.annotations.features import Feature, Layer
from jobs.formats.annotations.shapes import Outline
from jobs.formats.snapshot import Georeference
from jobs.formats.transformations import grids_passed_over
from jobs.inference.windows import Box
from jobs.map_accuracy.sampling.spec import REGION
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


def _check_is_plain(feature: Feature) -> None:
    """Refuses a feature that a GIS may show otherwise than as the union of its polygons."""
    if feature.is_circle:
        raise InputError(
            f"{feature.place}: is a circle that was saved as a point with a radius, and would add nothing to "
            "the region. Turn it into a polygon, as a GIS's Buffer does, or remove it."
        )
    parts = [Outline(REGION, feature.place, rings) for rings in feature.polygons if rings]
    _, may_have_a_hole = with_holes(parts, None)
    if may_have_a_hole:  # as a Shapefile's hole arrives, if it is wound the wrong way
        raise InputError(
            f"{feature.place}: has one polygon within another. If that is a hole, cut it out in a GIS. "
            "Otherwise remove it."
        )


class Region:
    def __init__(self, layer: Layer, grid: Georeference, where: str) -> None:
        self._crs = layer.crs
        self._grid = grid
        polygons = []
        for feature in layer.features:
            _check_is_plain(feature)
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
