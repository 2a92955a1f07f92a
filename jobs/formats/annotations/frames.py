"""How a sheet's coordinates lead to the pixels of each crop: on one image, or on a map."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pyproj
import shapely
from affine import Affine
from numpy.typing import NDArray

from jobs.formats import ground
from jobs.formats.annotations.pictures import Picture
from jobs.formats.annotations.shapes import Outline, box
from jobs.formats.snapshot import Record
from services.errors import InputError

Points = NDArray[np.float64]
Geometry = TypeVar("Geometry", shapely.LineString, shapely.Polygon)
Move = Callable[[Points], Points]
Crop = tuple[Record, Move]  # with the way from the plane to its own pixels

_FAR = 1e12  # beyond any map or image
_STRAIGHT_M = 200  # an edge of this length bends by about a millimetre in another CRS
_MOST_PIECES = 4000  # into which one outline is cut
_EARTH_RADIUS_M = 6_371_000


@dataclass(frozen=True)
class Frame:
    """Crops that lie in one plane: an image's pixels, or one CRS."""

    to_plane: Move  # from the sheet's coordinates
    crops: Sequence[Crop]
    index: shapely.STRtree  # of the crops' areas in the plane
    longest_edge: float | None = None  # in the sheet's units, if a straight edge is a curve in the plane

    def in_plane(self, drawn: Geometry) -> Geometry:
        """Long edges are cut up first, so that they keep their course between the corners."""
        if self.longest_edge and self.longest_edge < drawn.length < _FAR:
            drawn = shapely.segmentize(drawn, max(self.longest_edge, drawn.length / _MOST_PIECES))
        return shapely.transform(drawn, self.to_plane)

    def crops_near(self, outline: Outline) -> list[Crop]:
        """Those that the outline's convex hull touches, which even an invalid polygon has."""
        ring = outline.rings[0]
        if not ring:
            return []
        edge = shapely.LineString([*ring, ring[0]])
        corners = shapely.get_coordinates(self.in_plane(edge))
        is_within_reach = np.abs(corners) < _FAR
        if not is_within_reach.all():  # infinite, where the crops' CRS does not reach
            return []
        hull = shapely.MultiPoint(corners).convex_hull
        rows = self.index.query(hull, "intersects")
        return [self.crops[row] for row in sorted(rows)]


def _affine(transform: Affine, points: Points) -> Points:
    a, b, c, d, e, f = transform[:6]
    x, y = points.T
    moved_x = c + a * x + b * y
    moved_y = f + d * x + e * y
    return np.column_stack([moved_x, moved_y])


def _reproject(transformer: pyproj.Transformer, points: Points) -> Points:
    xs, ys = points.T.tolist()
    return np.column_stack(transformer.transform(xs, ys))


def _shift(corner: tuple[int, int], points: Points) -> Points:
    return points - corner


def _scale(factors: tuple[int, int], points: Points) -> Points:
    return points * factors


def image_frame(picture: Picture, *, in_fractions: bool) -> Frame:
    crops = []
    areas = []
    for record, corner in picture.crops:
        left, top = corner
        crops.append((record, partial(_shift, corner)))
        right = left + record.width
        bottom = top + record.height
        areas.append(shapely.box(left, top, right, bottom))
    factors = picture.size if in_fractions else (1, 1)
    to_plane = partial(_scale, factors)
    return Frame(to_plane, crops, shapely.STRtree(areas))


def _area_on_map(record: Record, to_map: Affine, margin: float) -> shapely.Polygon:
    right = record.width - margin
    bottom = record.height - margin
    corners = np.array(box(margin, margin, right, bottom), float)
    return shapely.Polygon(_affine(to_map, corners))


def _longest_edge(source: str, target: str) -> float | None:
    source_crs = ground.parse_crs(source)
    if source_crs.equals(ground.parse_crs(target), ignore_axis_order=True):
        return None
    unit = source_crs.axis_info[0].unit_conversion_factor  # in metres, or in radians
    if source_crs.is_geographic:
        unit *= _EARTH_RADIUS_M
    return _STRAIGHT_M / unit


class MapFrames:
    """The crops of a snapshot on the map. Each one's area is taken `margin` pixels inside its edge."""

    def __init__(self, records: Sequence[Record], where: str, margin: float = 0) -> None:
        self._crops: dict[str, list[Crop]] = defaultdict(list)
        areas: dict[str, list[shapely.Polygon]] = defaultdict(list)
        for record in records:
            if record.georeference is None:
                raise InputError(
                    f"{where}: is a map, and the crop {record.id} has no georeference. Import the images "
                    "with their world files and --crs. If the coordinates are pixels, as QuPath's are, "
                    "export the labels as masks or as COCO."
                )
            crs = record.georeference.crs
            to_map = Affine(*record.georeference.transform)
            to_pixels = partial(_affine, ~to_map)
            self._crops[crs].append((record, to_pixels))
            areas[crs].append(_area_on_map(record, to_map, margin))
        self._indexes = {crs: shapely.STRtree(each) for crs, each in areas.items()}

    def frames_from(self, source: str) -> list[Frame]:
        """A frame for each CRS of the snapshot, for coordinates in the CRS `source`."""
        frames = []
        for crs, crops in self._crops.items():
            to_plane = partial(_reproject, ground.between(source, crs))
            frames.append(Frame(to_plane, crops, self._indexes[crs], _longest_edge(source, crs)))
        return frames
