"""What a PNG shows.

Decoders disagree about a malformed file. Pillow obeys a second or a late transparency chunk, for example, and
browsers ignore it. So a PNG must be well formed, with no chunk that could change its look.
"""

import re
import struct
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from jobs.evidence.pictures.opening import OddPictureError, open_picture

MAGIC = b"\x89PNG\r\n\x1a\n"

# The chunks that decide the pixels, in the only order that the standard allows.
_LAYOUT = re.compile(rb"IHDR(PLTE)?(tRNS)?(IDAT)+IEND")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_TEXTS_THAT_TURN_OR_RECOLOUR = (b"Raw profile type", b"XML:com.adobe.xmp")
# Some encoders spell out sRGB, which a viewer assumes anyway.
_SRGB = {
    b"gAMA": struct.pack(">I", 45455),
    b"cHRM": struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000),
}
_UNKNOWN_PIXEL_SHAPE = struct.pack(">IIB", 0, 1, 0)  # as FFmpeg writes it. Viewers show square pixels
_TRANSPARENCY_BYTES = {"1": 2, "L": 2, "RGB": 6}
_MAX_BYTES_A_PIXEL = 16  # well above four 16-bit channels and each row's filter byte

Chunk = tuple[bytes, bytes]  # its name and its body


def content(data: bytes) -> tuple[object, bytes]:
    """A description of the picture, and its pixels."""
    chunks = list(_chunks(data))
    _check_layout(chunks)
    bodies = dict(chunks)
    with open_picture(data, "PNG") as image:
        _check_compression(chunks, image)
        _check_colours(bodies, image)
        shown = image
        if image.mode == "P" or b"tRNS" in bodies:
            shown = image.convert("RGBA")
        backdrop = bodies.get(b"bKGD") if _is_see_through(shown) else None
        description = (shown.mode, shown.size, backdrop)
        return description, shown.tobytes()


def _is_see_through(image: Image.Image) -> bool:
    if image.mode not in ("LA", "RGBA"):
        return False
    opacity = image.getchannel("A")
    return opacity.getextrema() != (255, 255)


def _chunks(data: bytes) -> Iterator[Chunk]:
    """A chunk is its body's length, its name, its body and a checksum. All but the body take four bytes."""
    start = len(MAGIC)
    while start < len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        body_start = start + 8
        body_end = body_start + length
        body = data[body_start:body_end]
        (checksum,) = struct.unpack_from(">I", data, body_end)
        if checksum != zlib.crc32(name + body):
            raise OddPictureError("a browser stops drawing at a wrong checksum")
        yield name, body
        start = body_end + 4


def _is_harmless(name: bytes, body: bytes) -> bool:
    if name in _TEXT_CHUNKS:
        return not body.startswith(_TEXTS_THAT_TURN_OR_RECOLOUR)
    if name == b"pHYs":
        across, down, _ = struct.unpack(">IIB", body)
        return bool(across == down) or body == _UNKNOWN_PIXEL_SHAPE
    return name in (b"tIME", b"sRGB", b"bKGD") or _SRGB.get(name) == body


def _check_layout(chunks: list[Chunk]) -> None:
    names = []
    deciding = []
    for name, body in chunks:
        names.append(name)
        if not _is_harmless(name, body):
            deciding.append(name)
    if not _LAYOUT.fullmatch(b"".join(deciding)):
        raise OddPictureError("a chunk is unknown, repeated or misplaced")
    if names[0] != b"IHDR" or names[-1] != b"IEND" or names.count(b"bKGD") > 1:
        raise OddPictureError("a chunk is repeated or misplaced")
    first_pixels = names.index(b"IDAT")
    pixel_chunks = names[first_pixels : first_pixels + names.count(b"IDAT")]
    if set(pixel_chunks) != {b"IDAT"}:
        raise OddPictureError("a browser stops drawing where the pixels are interrupted")


def _check_compression(chunks: list[Chunk], image: Image.Image) -> None:
    """Pillow stops when it has enough rows. Other decoders read to the end, and may refuse the file."""
    compressed = b"".join(body for name, body in chunks if name == b"IDAT")
    stream = zlib.decompressobj()
    stream.decompress(compressed, _MAX_BYTES_A_PIXEL * image.width * image.height)
    if not stream.eof or stream.unused_data:
        raise OddPictureError("the compressed pixels do not end where they should")


def _check_colours(bodies: dict[bytes, bytes], image: Image.Image) -> None:
    """A browser drops a transparency chunk of the wrong length, and has its own colour for a stray index."""
    transparency = bodies.get(b"tRNS")
    if image.mode != "P":
        if transparency is not None and len(transparency) != _TRANSPARENCY_BYTES.get(image.mode):
            raise OddPictureError("the transparency does not fit the kind of picture")
        return
    colours, left_over = divmod(len(bodies[b"PLTE"]), 3)
    bit_depth = bodies[b"IHDR"][8]
    highest_index = np.asarray(image).max()
    if left_over or colours > 2**bit_depth or highest_index >= colours:
        raise OddPictureError("the palette does not fit the pixels")
    if transparency is not None and not 0 < len(transparency) <= colours:
        raise OddPictureError("the transparency does not fit the palette")
