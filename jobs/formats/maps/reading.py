"""Opening a map by its first bytes. Stored copies have no suffix, and a suffix can lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobs.formats.maps.base import Map
from jobs.formats.maps.npy import NpyMap
from services.errors import InputError

NPY_MAGIC = b"\x93NUMPY"
PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
TIFF_MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def open_map(path: Path, where: str, *, categorical: bool = False) -> Iterator[Map]:
    """`where` is what messages call the file. A colour palette gives its indices to a `categorical` map."""
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{where}: cannot be read: {error.strerror}.") from error
    with stream:
        magic = stream.read(len(PNG_MAGIC))
        stream.seek(0)
        if magic.startswith(NPY_MAGIC):
            yield NpyMap(stream, where)
        elif magic.startswith((PNG_MAGIC, *TIFF_MAGICS)):
            from jobs.formats.maps.image import open_image  # GDAL takes a third of a second to load

            with open_image(path, stream, where, is_png=magic == PNG_MAGIC, categorical=categorical) as image:
                yield image
        else:
            found = "not a PNG, TIFF or NPY file" if magic else "the file is empty"
            raise InputError(f"{where}: {found}. Save the map as PNG or TIFF, or with numpy.save.")
