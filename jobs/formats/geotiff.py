"""Encodes a crop's image or mask as a GeoTIFF, so that a GIS puts it in its place."""

from functools import cache
from typing import Any

import numpy as np

from jobs.formats.crops import Pixels
from jobs.formats.ground import parse_crs
from jobs.formats.snapshot import Georeference


@cache
def _crs(crs: str) -> Any:
    from rasterio.crs import CRS

    # Through pyproj: given a user's text, GDAL would open any file that it names.
    wkt = parse_crs(crs).to_wkt()
    return CRS.from_wkt(wkt)


def encode_geotiff(pixels: Pixels, georeference: Georeference, nodata: int | None = None) -> bytes:
    """`pixels` is grey, or has red, green and blue on its last axis."""
    import rasterio  # GDAL takes a third of a second to load

    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    count, height, width = bands.shape
    with rasterio.MemoryFile() as file:
        with file.open(
            driver="GTiff",
            count=count,
            height=height,
            width=width,
            dtype="uint8",
            compress="deflate",
            nodata=nodata,
            crs=_crs(georeference.crs),
            transform=rasterio.Affine(*georeference.transform),
        ) as dataset:
            dataset.write(bands)
        return bytes(file.read())
