"""Opens users' rasters, through GDAL's drivers for TIFF, PNG, JPEG and JPEG 2000 and no other."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from jobs.formats.crops import Pixels
from jobs.formats.maps.reading import DRIVERS, PNG_MAGIC
from jobs.formats.maps.tags import DAMAGED_TAGS, UPRIGHT, png_tags, tiff_orientation, tiff_tags
from jobs.formats.snapshot import Georeference
from services.errors import InputError

Dataset = Any  # rasterio ships no types

_DRIVERS = {**DRIVERS, (b"\xff\xd8\xff",): "JPEG"}
_SYCC_BOX = b"colr\x01\0\0\0\0\0\x12"
_CODESTREAM_START = b"\xff\x4f\xff\x51"
_SECOND_BANDS_STEPS = slice(42, 44)  # across and down, in the marker that gives the sizes
_JP2_HEADER_BYTES = 1 << 20
_ORIENTATIONS = ("1", "2", "3", "4", "5", "6", "7", "8")
_GDAL_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "YES",  # world files are still found, and no folder is listed each time
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that path does not notice a file that was cut short
    "GDAL_NUM_THREADS": "1",  # JPEG 2000 that is decoded in threads does not notice one either
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    "GDAL_CACHEMAX": 256 << 20,
}
_NO_OTHER_FILES = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"}


def _driver(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    if not path.is_file():
        raise InputError(f"{path}: not a regular file.")
    try:
        with path.open("rb") as stream:
            magic = stream.read(len(PNG_MAGIC))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    for magics, driver in _DRIVERS.items():
        if magic.startswith(magics):
            return driver
    raise InputError(f"{path}: not a TIFF, PNG, JPEG or JPEG 2000 image. Convert it, or move it away.")


@contextmanager
def open_raster(path: Path, *, alone: bool = False) -> Iterator[Dataset]:
    """With `alone`, no world file, mask or other file beside it is read."""
    driver = _driver(path)
    settings = _GDAL_SETTINGS | (_NO_OTHER_FILES if alone else {})
    try:
        with (
            rasterio.Env(**settings),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(path.absolute(), driver=driver) as dataset,
        ):
            pages = len(dataset.subdatasets)
            if pages > 1:
                raise InputError(
                    f"{path}: is a stack of {pages:,} pages. Save one. If each page marks other objects, "
                    "save each as its own mask, named like roof_mask_1.png."
                )
            yield dataset
    except (RasterioError, UnicodeError) as error:
        raise InputError(f"{path}: the image is truncated or damaged. Restore the file.") from error


def orientation_of(path: Path, dataset: Dataset) -> int:
    """The Exif or TIFF tag, from 1 to 8, that tells a viewer to turn or mirror the stored pixels."""
    with path.open("rb") as stream:
        if dataset.driver == "GTiff":
            return tiff_orientation(stream)
        if dataset.driver == "PNG":
            try:
                return png_tags(stream).orientation
            except DAMAGED_TAGS:  # reading the pixels will say what is wrong
                return UPRIGHT
    tag = dataset.tags().get("EXIF_Orientation", "").partition(" ")[0]
    return int(tag) if tag in _ORIENTATIONS else UPRIGHT


def hidden_pages(path: Path, dataset: Dataset) -> int:
    """GDAL reads only the first frame of an animated PNG, and the first page of some stacks in a TIFF."""
    read_tags = {"PNG": png_tags, "GTiff": tiff_tags}.get(dataset.driver)
    if read_tags is None:
        return 0
    with path.open("rb") as stream:
        try:
            return max(read_tags(stream).pages - 1, 0)
        except DAMAGED_TAGS:  # reading the pixels will say what is wrong
            return 0


def is_luma_and_chroma(dataset: Dataset) -> bool:
    """GDAL turns such a JPEG 2000 file into red, green and blue only if its chroma is subsampled."""
    if not dataset.driver.startswith("JP2"):
        return False
    with Path(dataset.name).open("rb") as stream:
        header = stream.read(_JP2_HEADER_BYTES)
    boxes, _, codestream = header.partition(_CODESTREAM_START)
    return _SYCC_BOX in boxes and codestream[_SECOND_BANDS_STEPS] == b"\x01\x01"


def palette_of(dataset: Dataset) -> Pixels | None:
    """A row of red, green, blue and alpha for each index."""
    if dataset.colorinterp[0].name != "palette":
        return None
    entries = dataset.colormap(1).values()
    return np.array(list(entries), np.uint8)


def georeference_of(dataset: Dataset, fallback_crs: str | None) -> Georeference | None:
    """`fallback_crs` is for a raster that has a transform and no CRS, as with a world file."""
    if dataset.transform.is_identity:
        control_points, _ = dataset.gcps
        if control_points or dataset.rpcs:
            raise InputError("is placed by control points, not on a grid. Warp it first, as gdalwarp does.")
        return None
    if not dataset.transform.determinant:
        raise InputError("its transform gives a pixel no area. Mend its georeferencing.")
    if dataset.crs:
        code = dataset.crs.to_authority(confidence_threshold=90)
        crs = ":".join(code) if code else dataset.crs.to_wkt()
    elif fallback_crs:
        crs = fallback_crs
    else:
        raise InputError("has map coordinates, and does not say in which CRS. Give it with --crs.")
    return Georeference(crs=crs, transform=tuple(dataset.transform)[:6])
