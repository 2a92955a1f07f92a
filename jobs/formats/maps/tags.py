"""Facts that change what a viewer shows, and that GDAL does not report."""

import io
import re
import struct

ORIENTATION_TAG = 274
UPRIGHT = 1
MAX_TIFF_TAGS = 4096


def png_frames(stream: io.BufferedReader) -> int:
    """An animated PNG declares its frames in a chunk that stands before the pixels."""
    stream.seek(8)
    while len(start := stream.read(12)) == 12:
        length, kind, first_word = struct.unpack(">I4sI", start)
        if kind == b"acTL":
            return int(first_word)
        if kind == b"IDAT":
            break
        stream.seek(length, io.SEEK_CUR)
    return 1


def imagej_slices(description: str) -> int:
    """Past 4 GB, ImageJ writes the tags of a stack's first page only, and counts the rest in this text."""
    found = re.match(r"ImageJ=.*\nimages=(\d{1,9})\n", description)
    return int(found[1]) if found else 1


def tiff_orientation(stream: io.BufferedReader) -> int:
    """Of the first page, in a file that GDAL has opened."""
    stream.seek(0)
    header = stream.read(16)
    order = "<" if header.startswith(b"II") else ">"
    is_big = b"+" in header[2:4]
    layouts = ("8xQ", "Q", "H10xH6x") if is_big else ("4xI", "H", "H6xH2x")
    offset, count, entry = (struct.Struct(order + layout) for layout in layouts)
    stream.seek(offset.unpack_from(header)[0])
    (tags,) = count.unpack(stream.read(count.size))
    entries = stream.read(entry.size * min(tags, MAX_TIFF_TAGS))
    return int(dict(entry.iter_unpack(entries)).get(ORIENTATION_TAG, UPRIGHT))
