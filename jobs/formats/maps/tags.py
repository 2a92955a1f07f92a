"""Two facts that change what a viewer shows, and that GDAL does not report: orientation, and hidden pages."""

import logging
import math
import struct
import warnings
from dataclasses import dataclass
from typing import IO

ORIENTATION_TAG = 274
UPRIGHT = 1
PNG_SIGNATURE_BYTES = 8
PNG_CHECKSUM_BYTES = 4
MAX_EXIF_BYTES = 1 << 20

# What tifffile and Pillow raise on a damaged header.
DAMAGED_TAGS = (ValueError, TypeError, LookupError, ArithmeticError, SyntaxError, OSError, struct.error)


@dataclass(frozen=True)
class Tags:
    pages: int = 1
    orientation: int = UPRIGHT


def tiff_tags(stream: IO[bytes]) -> Tags:
    """What the first page says, which may stand for a whole stack."""
    import tifffile

    # It logs tags that it cannot make sense of, such as a nodata value. Those are for GDAL to read.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    stream.seek(0)
    with tifffile.TiffFile(stream) as file:
        page = file.pages.first
        pages = page.imagedepth  # of a volume that is stored as one page

        # ImageJ past 4 GB, and tifffile if asked, write only a stack's first page, and describe the rest.
        if file.imagej_metadata:
            pages = max(pages, int(file.imagej_metadata.get("images", 1)))
        if '"truncated": true' in page.description and file.shaped_metadata:
            values = math.prod(file.shaped_metadata[0]["shape"])
            pages = max(pages, values // page.size)
        return Tags(pages, _known(page.tags.valueof(ORIENTATION_TAG)))


def tiff_orientation(stream: IO[bytes]) -> int:
    """A TIFF whose tags are damaged has none."""
    try:
        return tiff_tags(stream).orientation
    except DAMAGED_TAGS:
        return UPRIGHT


def png_tags(stream: IO[bytes]) -> Tags:
    """Viewers heed only the chunks that stand before the pixels."""
    # Opening the image with Pillow would refuse a large map, and one with a long comment.
    from PIL.PngImagePlugin import ChunkStream

    frames = 1
    orientation = UPRIGHT
    stream.seek(PNG_SIGNATURE_BYTES)
    chunks = ChunkStream(stream)
    kind, start, length = chunks.read()
    while kind != b"IDAT":
        if kind == b"acTL":
            frames = int.from_bytes(stream.read(4))
        if kind == b"eXIf":
            orientation = _exif_orientation(stream.read(min(length, MAX_EXIF_BYTES)))
        stream.seek(start + length + PNG_CHECKSUM_BYTES)
        kind, start, length = chunks.read()
    return Tags(frames, orientation)


def _exif_orientation(block: bytes) -> int:
    from PIL.Image import Exif

    exif = Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(block)
            return _known(exif.get(ORIENTATION_TAG))
    except DAMAGED_TAGS:  # viewers pass over a damaged Exif block too
        return UPRIGHT


def _known(orientation: object) -> int:
    """Viewers ignore any value but 1 to 8."""
    if isinstance(orientation, int) and 1 <= orientation <= 8:
        return int(orientation)
    return UPRIGHT
