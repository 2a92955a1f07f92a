"""Opening one image with GDAL: through one named driver, with no sidecar, and with its errors as ours."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rasterio
from rasterio._err import CPLE_BaseError  # some of GDAL's errors reach us unwrapped
from rasterio.env import get_gdal_config, set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from jobs.formats.maps.tags import DAMAGED_TAGS, Tags, png_tags, tiff_tags
from services.errors import InputError

Dataset = Any  # rasterio ships no types

SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # with the next two: no sidecar is ever opened
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_GEOREF_SOURCES": "NONE",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that path does not notice a file that was cut short
    "GDAL_NUM_THREADS": "1",  # JPEG 2000 that is decoded in threads does not notice one either
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    "GDAL_CACHEMAX": 16 << 20,  # each block is read once, and the default is a twentieth of the memory
}


def _damaged(where: str) -> InputError:
    return InputError(
        f"{where}: cannot be decoded. It is damaged, cut short, or compressed in an unknown way. "
        "Copy or save it again."
    )


@contextmanager
def using_gdal(where: str) -> Iterator[None]:
    cache_bytes = get_gdal_config("GDAL_CACHEMAX")
    try:
        with (
            rasterio.Env(**SETTINGS),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        ):
            yield
    except (RasterioError, CPLE_BaseError, UnicodeError) as error:
        raise _damaged(where) from error
    finally:
        # The cache is the whole process's, and rasterio does not put its size back once a file was opened.
        set_gdal_config("GDAL_CACHEMAX", cache_bytes)


@contextmanager
def open_page(
    path: Path, stream: io.BufferedReader, where: str, driver: str
) -> Iterator[tuple[Dataset, Tags]]:
    """The file's one page. `stream` is the same file, for the tags that GDAL does not report."""
    with using_gdal(where):
        dataset = rasterio.open(path.resolve(), driver=driver)
    with dataset:
        tags = _read_tags(stream, where, driver)
        with using_gdal(where):
            pages = max(len(dataset.subdatasets), tags.pages)
        if pages > 1:
            raise InputError(f"{where}: is a stack of {pages:,} pages. Save the one page to be scored.")
        yield dataset, tags


def _read_tags(stream: io.BufferedReader, where: str, driver: str) -> Tags:
    try:
        if driver == "PNG":
            return png_tags(stream)
        if driver == "GTiff":
            return tiff_tags(stream)
    except DAMAGED_TAGS as error:
        raise _damaged(where) from error
    return Tags()
