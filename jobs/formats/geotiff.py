"""A crop-sized raster as a GeoTIFF that a GIS puts in its place."""

from functools import cache
from typing import Any

import numpy as np

from jobs.formats.crops import Pixels
from jobs.formats.ground import parse_crs
from jobs.formats.snapshot import Georeference


@cache
def _crs(crs: str) -> Any:
    from rasterio.crs import CRS

    return CRS.from_wkt(parse_crs(crs).to_wkt())  # given a user's text, GDAL would open a file that it names


def encode_geotiff(pixels: Pixels, georeference: Georeference, nodata: int | None = None) -> bytes:
    """`pixels` is grey, or has red, green and blue on its last axis."""
    import rasterio  # GDAL takes a third of a second to load

    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    count, height, width = bands.shape
    place = {"crs": _crs(georeference.crs), "transform": rasterio.Affine(*georeference.transform)}
    with rasterio.MemoryFile() as file:
        with file.open(
            driver="GTiff",
            count=count,
            height=height,
            width=width,
            dtype="uint8",
            compress="deflate",
            nodata=nodata,
            **place,
        ) as dataset:
            dataset.write(bands)
        return bytes(file.read())
