"""Finding and opening users' rasters, through GDAL's drivers for TIFF, PNG and JPEG and no other."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from jobs.formats.maps.reading import PNG_MAGIC, TIFF_MAGICS
from jobs.formats.maps.tags import UPRIGHT, tiff_orientation
from jobs.formats.snapshot import Georeference
from services.bundles.folder import list_folder
from services.errors import InputError

Dataset = Any  # rasterio ships no types

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg")
_DRIVERS = {TIFF_MAGICS: "GTiff", (PNG_MAGIC,): "PNG", (b"\xff\xd8\xff",): "JPEG"}
_GDAL_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "YES",  # world files are still found, and no folder is listed each time
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that path does not notice a file that was cut short
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    "GDAL_CACHEMAX": 256 << 20,
}


def files_below(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Sorted, and without hidden files, such as those that macOS leaves beside each real one."""
    found = map(Path, sorted(list_folder(folder)))
    return [
        folder / path
        for path in found
        if path.suffix.lower() in suffixes and not any(part.startswith(".") for part in path.parts)
    ]


def _driver(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}.")
    try:
        with path.open("rb") as stream:
            magic = stream.read(len(PNG_MAGIC))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    for magics, driver in _DRIVERS.items():
        if magic.startswith(magics):
            return driver
    raise InputError(f"{path}: not a TIFF, PNG or JPEG image. Convert it, or move it away.")


def _orientation(path: Path, dataset: Dataset) -> int:
    if dataset.driver != "GTiff":
        return int(dataset.tags().get("EXIF_Orientation", str(UPRIGHT)).split()[0])
    with path.open("rb") as stream:
        return tiff_orientation(stream)


@contextmanager
def open_raster(path: Path) -> Iterator[Dataset]:
    driver = _driver(path)
    try:
        with (
            rasterio.Env(**_GDAL_SETTINGS),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(path.absolute(), driver=driver) as dataset,
        ):
            if len(dataset.subdatasets) > 1:
                raise InputError(f"{path}: is a stack of {len(dataset.subdatasets):,} pages. Save one.")
            if _orientation(path, dataset) > UPRIGHT:
                raise InputError(
                    f"{path}: its orientation tag turns it, so tools disagree on where a pixel is. "
                    "Save it upright."
                )
            yield dataset
    except (RasterioError, UnicodeError) as error:
        raise InputError(f"{path}: the image is truncated or damaged. Restore the file.") from error


def georeference_of(dataset: Dataset, fallback_crs: str | None) -> Georeference | None:
    """`fallback_crs` is for a raster that has a transform and no CRS, as with a world file."""
    if dataset.transform.is_identity:
        if dataset.gcps[0] or dataset.rpcs:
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
