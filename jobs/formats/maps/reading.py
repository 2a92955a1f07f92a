"""Opening a map by its first bytes. Stored copies have no suffix, and a suffix can lie."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobs.formats.maps.base import Map
from jobs.formats.maps.meanings import FLATTEN, Meanings, Orientation, Transparency
from jobs.formats.maps.npy import NpyMap
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.maps.turning import TurnedMap
from jobs.formats.maps.wordings import NOT_TURNED
from jobs.formats.maps.zarr_files import ZarrFiles
from services.errors import InputError

NPY_MAGIC = b"\x93NUMPY"
ZIP_MAGIC = b"PK\x03\x04"
PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
JPEG_2000_MAGICS = (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")  # a .jp2 file, and a bare codestream
DRIVERS = {(PNG_MAGIC,): "PNG", TIFF_MAGICS: "GTiff", JPEG_2000_MAGICS: "JP2OpenJPEG"}
SAVE_AS_MAP = "Save the map as PNG or TIFF, or with numpy.save."


@contextmanager
def open_map(
    path: Path | ZarrFiles,
    where: str,
    *,
    categorical: bool = False,
    of_classes: bool = False,
    transparency: Transparency = "refuse",
    transparency_advice: str = FLATTEN,
    ignore_nodata_tag: bool = False,
    orientation: Orientation | None = None,
) -> Iterator[Map]:
    """`where` is what messages call the file. A colour palette gives its indices to a `categorical` map.

    Without an `orientation`, an image whose tag turns it is refused.
    """
    if isinstance(path, ZarrFiles) or is_zarr(path):
        from jobs.formats.maps.zarr_map import ZarrMap  # zarr-python is slow to load

        _refuse_paint(transparency, where)
        with _zarr_files(path, where) as files:
            yield ZarrMap(files, where, ignore_nodata_tag)
        return

    with _open_file(path, where) as stream:
        magic = stream.read(len(PNG_MAGIC))
        stream.seek(0)
        if magic.startswith(NPY_MAGIC):
            _refuse_paint(transparency, where)
            yield NpyMap(stream, where)
            return

        driver = _driver_for(magic, where)
        from jobs.formats.maps.image import open_image  # GDAL takes a third of a second to load

        meanings = Meanings(categorical, of_classes, transparency, transparency_advice, ignore_nodata_tag)
        with open_image(path, stream, where, driver, meanings) as image:
            yield _oriented(image, orientation)


def is_zarr(path: Path) -> bool:
    """Whether the map can only be a Zarr store: a folder, or a zip."""
    if path.is_dir():
        return True
    try:
        with path.open("rb") as stream:
            return stream.read(len(ZIP_MAGIC)) == ZIP_MAGIC
    except OSError:  # `open_map` says why
        return False


@contextmanager
def _zarr_files(store: Path | ZarrFiles, where: str) -> Iterator[ZarrFiles]:
    if isinstance(store, ZarrFiles):
        yield store
    elif store.is_dir():
        yield ZarrFiles.of_folder(store, where)
    else:
        try:
            archive = zipfile.ZipFile(store)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise _unknown_format(where) from None
        with archive:
            files = ZarrFiles.of_zip(archive)
            if files is None:
                raise _unknown_format(where)
            yield files


def _refuse_paint(transparency: Transparency, where: str) -> None:
    if transparency == "paint":
        raise InputError(f"{where}: has no transparency, so no paint can lie in it.")


def _open_file(path: Path, where: str) -> io.BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{where}: cannot be read: {error.strerror}.") from error


def _driver_for(magic: bytes, where: str) -> str:
    for magics, driver in DRIVERS.items():
        if magic.startswith(magics):
            return driver
    if not magic:
        raise InputError(f"{where}: the file is empty. {SAVE_AS_MAP}")
    raise _unknown_format(where)


def _unknown_format(where: str) -> InputError:
    return InputError(f"{where}: not a PNG, TIFF or NPY file, nor JPEG 2000 or a zipped Zarr. {SAVE_AS_MAP}")


def _oriented(image: Map, orientation: Orientation | None) -> Map:
    if image.orientation == UPRIGHT:
        return image
    if orientation == "shown":
        return TurnedMap(image)
    if orientation == "stored":
        image.conversions.append(NOT_TURNED(orientation=image.orientation))
        return image
    raise InputError(
        f"{image.where}: has the orientation tag {image.orientation}, so that some viewers turn or "
        "mirror it and others do not. Save it upright, without the tag."
    )
