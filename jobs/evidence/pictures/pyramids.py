"""Compares two Cloud Optimized GeoTIFFs block by block, since a map may be larger than memory.

Another GDAL may compress and lay out the same map otherwise. But a GIS shows an overview whenever it is
zoomed out, so each overview must have the same pixels too.
"""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from jobs.evidence.pictures import geotiff
from jobs.evidence.pictures.opening import MAX_PIXELS, OddPictureError

SIDE = 1024  # of the squares that are compared

_LAYOUT_MARK = b"GDAL_STRUCTURAL_METADATA_SIZE"  # it follows the header of every such file
_IS_OVERVIEW = (254, 1)  # a tag and its value
_GDAL_SETTINGS = {"GDAL_CACHEMAX": 32 << 20, "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}


def is_pyramid(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(64)
    return start.startswith(geotiff.MAGICS) and _LAYOUT_MARK in start


def difference(published: Path, recomputed: Path) -> str | None:
    """The first way in which the published file shows something else, as the rest of a sentence."""
    import rasterio  # GDAL takes a third of a second to load

    with rasterio.Env(**_GDAL_SETTINGS), warnings.catch_warnings(action="ignore"):
        expected = _outline(recomputed)
        try:
            found = _outline(published)
            for key, value in expected.items():
                if found[key] != value:
                    return f"differs in its {key} from the recomputed map."
            for overview in (None, *range(len(expected["overviews"]))):
                if place := _first_other_square(published, recomputed, overview):
                    level = "pixels" if overview is None else f"overview {overview + 1}"
                    return f"differs in its {level} from the recomputed map, in the square at {place}."
        except OddPictureError as error:
            return f"is not a map as the job writes one: {error}."
        except Exception:  # a stranger's file can break a decoder in any way
            return "cannot be read as a GeoTIFF."
    return None


def _open(path: Path, overview: int | None) -> Any:
    import rasterio

    level = {} if overview is None else {"overview_level": overview}
    raster = rasterio.open(path.absolute(), driver="GTiff", **level)
    if math.prod(raster.block_shapes[0]) > MAX_PIXELS:
        raster.close()
        raise OddPictureError("its blocks are too large")
    return raster


def _outline(path: Path) -> dict[str, Any]:
    """All that the file shows, but for its pixels."""
    with path.open("rb") as stream:
        tags, *tags_of_others = geotiff.tags_of_each_image(stream)
    with _open(path, None) as raster:
        outline = geotiff.describe(raster, tags)
        count = len(raster.overviews(1))
    if len(tags_of_others) != count:
        raise OddPictureError("it has an image that is no overview")

    # GDAL's versions repeat more or fewer of the map's tags in an overview. None gives it tags of its own.
    for own_tags in tags_of_others:
        if any(tag != _IS_OVERVIEW and tag not in tags for tag in own_tags):
            raise OddPictureError("an overview has other colours or tags than the map")
    sizes = []
    for overview in range(count):
        with _open(path, overview) as raster:
            sizes.append((raster.shape, raster.dtypes))
    return outline | {"overviews": sizes}


def _first_other_square(published: Path, recomputed: Path, overview: int | None) -> list[int] | None:
    """Its column and its row."""
    with _open(published, overview) as found, _open(recomputed, overview) as expected:
        for top in range(0, expected.height, SIDE):
            for left in range(0, expected.width, SIDE):
                rows = top, min(top + SIDE, expected.height)
                columns = left, min(left + SIDE, expected.width)
                square = rows, columns
                if not np.array_equal(found.read(window=square), expected.read(window=square)):
                    return [left, top]
    return None
