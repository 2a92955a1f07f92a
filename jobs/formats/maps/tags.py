"""Facts that change what a viewer shows, and that GDAL does not report."""

import io
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

ORIENTATION_TAG = 274
DEPTH_TAG = 32997  # of a volume that is stored as one page
UPRIGHT = 1
MAX_TIFF_TAGS = 4096
MAX_EXIF_BYTES = 1 << 20
WHOLE_NUMBERS = {3: "H", 4: "I"}  # by TIFF's code for a tag's type


@dataclass(frozen=True)
class Tags:
    pages: int
    orientation: int


def png_tags(stream: IO[bytes]) -> Tags:
    """Viewers heed only the chunks that stand before the pixels."""
    frames, orientation = 1, UPRIGHT
    for kind, length in _png_chunks(stream):
        if kind == b"acTL":
            frames = int.from_bytes(stream.read(4))
        elif kind == b"eXIf":
            orientation = tiff_orientation(io.BytesIO(stream.read(min(length, MAX_EXIF_BYTES))))
    return Tags(frames, orientation)


def tiff_tags(stream: IO[bytes], description: str, page_values: int) -> Tags:
    """What the first page says, which may stand for a whole stack."""
    tags = _whole_numbers(stream)
    pages = max(tags.get(DEPTH_TAG, 1), _described_pages(description, page_values))
    return Tags(pages, tags.get(ORIENTATION_TAG, UPRIGHT))


def tiff_orientation(stream: IO[bytes]) -> int:
    return _whole_numbers(stream).get(ORIENTATION_TAG, UPRIGHT)


def _png_chunks(stream: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each chunk's kind and length, with the stream at its content."""
    end = stream.seek(8)
    while len(start := stream.read(8)) == 8 and (kind := start[4:]) != b"IDAT":
        length = int.from_bytes(start[:4])
        yield kind, length
        end = stream.seek(end + length + 12)


def _described_pages(description: str, page_values: int) -> int:
    """ImageJ past 4 GB, and tifffile if asked, write only a stack's first page, and count the rest here."""
    if found := re.match(r"ImageJ=.*\nimages=(\d{1,9})\n", description):
        return int(found[1])
    if found := re.match(r'\{"shape": \[(\d{1,9}(?:, \d{1,9}){2,8})\].*"truncated": true', description):
        return math.prod(map(int, found[1].split(", "))) // page_values
    return 1


def _whole_numbers(stream: IO[bytes]) -> dict[int, int]:
    """The tags of a TIFF's first page that hold one, or those of an Exif block, which has the same layout."""
    stream.seek(0)
    header = stream.read(16)
    order = "<" if header.startswith(b"II") else ">"
    layouts = ("8xQ", "Q", "HH8x8s") if b"+" in header[2:4] else ("4xI", "H", "HH4x4s")
    offset, count, entry = (struct.Struct(order + layout) for layout in layouts)
    try:
        stream.seek(offset.unpack_from(header)[0])
        (tags,) = count.unpack(stream.read(count.size))
        entries = entry.iter_unpack(stream.read(entry.size * min(tags, MAX_TIFF_TAGS)))
    except (struct.error, OverflowError):  # viewers pass over a damaged Exif block too
        return {}
    return {
        tag: struct.unpack_from(order + WHOLE_NUMBERS[kind], value)[0]
        for tag, kind, value in entries
        if kind in WHOLE_NUMBERS
    }
