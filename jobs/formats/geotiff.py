"""Encodes a crop's image or mask as a GeoTIFF, so that a GIS puts it in its place."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import Pixels
from jobs.formats.ground import parse_crs
from jobs.formats.regions import Flags
from jobs.formats.snapshot import Georeference


@cache
def gdal_crs(crs: str) -> Any:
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
            crs=gdal_crs(georeference.crs),
            transform=rasterio.Affine(*georeference.transform),
        ) as dataset:
            dataset.write(bands)
        return bytes(file.read())


def encode_bands(values: NDArray[Any], no_data: Flags, georeference: Georeference | None) -> bytes:
    """A crop of kept bands, which `values` has on its last axis. Its mask band hides `no_data`."""
    import rasterio

    height, width, count = values.shape
    place = {}
    if georeference:
        place = {"crs": gdal_crs(georeference.crs), "transform": rasterio.Affine(*georeference.transform)}
    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.MemoryFile() as file,
    ):
        with file.open(
            driver="GTiff",
            count=count,
            height=height,
            width=width,
            dtype=values.dtype,
            compress="deflate",
            interleave="band",
            photometric="minisblack",  # or else a fourth band of bytes would become alpha
            **place,
        ) as dataset:
            dataset.write(np.moveaxis(values, -1, 0))
            if no_data.any():
                dataset.write_mask(~no_data)
        return bytes(file.read())
