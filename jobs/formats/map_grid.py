"""Where an image lies on the grid of a sampled map, and which pixels of a sampled tile count.

An image fits a map if its pixels are the map's, or split each evenly, as in 2×2. Nothing is resampled.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine

from jobs.formats import ground
from jobs.formats.crops import Size, decode_grey
from jobs.formats.regions import Flags
from jobs.formats.sample_design import OUTSIDE, SampleDesign, SampledMap, Unit, read_design
from jobs.formats.snapshot import Georeference
from services.errors import InputError

TOLERANCE = 0.05  # of an image's pixel, at each of its corners


@dataclass(frozen=True)
class Place:
    scale: int  # the image's pixels along one of the map's
    left: int  # of the image's first pixel from the map's, in the image's pixels
    top: int


def read_tile_design(folder: Path) -> tuple[SampleDesign, str]:
    """A `map-sample` bundle's design and id."""
    design, bundle = read_design(folder)
    if design.unit != "tile":
        raise InputError(
            f"{folder}: is a sample of pixels, and a holdout needs tiles. Draw them with --tile, "
            "or give this sample's labels to `submit map-accuracy`."
        )
    return design, bundle


def place_on(sampled: SampledMap, georeference: Georeference | None, size: Size) -> Place | None:
    """None if the image does not fit. Without coordinates on both sides, it must show the whole map."""
    if georeference is None or sampled.georeference is None:
        scale = size[0] // sampled.size[0]
        is_whole = size == (scale * sampled.size[0], scale * sampled.size[1])
        return Place(scale, 0, 0) if is_whole else None

    crs = ground.parse_crs(georeference.crs)
    if not crs.equals(ground.parse_crs(sampled.georeference.crs), ignore_axis_order=True):
        return None
    a, b, c, d, e, f = (~Affine(*sampled.georeference.transform))[:6]
    x, y = np.array(georeference.corners(size)).T
    corners = np.column_stack([a * x + b * y + c, d * x + e * y + f])  # in the map's pixels
    across = corners[1, 0] - corners[0, 0]
    scale = round(size[0] / across) if across > 0 else 0
    left, top = np.rint(scale * corners[0])
    width, height = size
    expected = np.array([(0, 0), (width, 0), (width, height), (0, height)]) + np.array([left, top])
    if np.abs(scale * corners - expected).max() > TOLERANCE:
        return None
    return Place(scale, int(left), int(top))


def outside_pixels(folder: Path, unit: Unit, scale: int, size: Size) -> Flags:
    """Of a crop that starts at the tile's corner, those beyond the tile, the region, or the map's data."""
    path = folder / unit.tile_file
    classes = decode_grey(path.read_bytes(), str(path), (unit.width, unit.height))
    within_tile = (classes == OUTSIDE).repeat(scale, axis=0).repeat(scale, axis=1)
    width, height = size
    outside = np.ones((height, width), bool)
    outside[: scale * unit.height, : scale * unit.width] = within_tile
    return outside
