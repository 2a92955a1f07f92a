"""What a PNG shows.

Decoders disagree about a malformed file. Pillow obeys a second or a late transparency chunk, for example, and
browsers ignore it. So a PNG must be well formed, with no chunk that could change its look.
"""

import math
import re
import struct
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from jobs.evidence.pictures.opening import OddPictureError, open_picture
from jobs.formats.crops import Pixels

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
_KEY_CHANNELS = {"1": 1, "L": 1, "RGB": 3}  # of the colour that a picture with no palette may leave clear
_HEADER = re.compile(rb".{10}\x00\x00[\x00\x01]", re.DOTALL)  # it ends in the only methods that exist
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
# The passes of an interlaced picture: the first column and row of each, and its steps across and down.
_PASSES = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
_ONE_PASS = ((0, 0, 1, 1),)

Chunk = tuple[bytes, bytes]  # its name and its body


def content(data: bytes) -> tuple[object, bytes]:
    """A description of the picture, and its pixels, which are the same in every colour type."""
    shown, backdrop = shown_pixels(data)
    return (shown.shape, backdrop), shown.tobytes()


def shown_pixels(data: bytes) -> tuple[Pixels, bytes | None]:
    """Its red, green, blue and opacity, and the backdrop that it asks for if it is see-through."""
    chunks = list(_chunks(data))
    _check_layout(chunks)
    bodies = dict(chunks)
    with open_picture(data, "PNG") as image:
        _check_compression(chunks, bodies[b"IHDR"])
        _check_colours(bodies, image)
        if image.mode == "I;16":  # converting would clip it
            raise OddPictureError("no job writes 16 bits")
        shown = np.array(image.convert("RGBA"))

    opacity = shown[..., 3]
    is_see_through = opacity.min() < 255
    backdrop = bodies.get(b"bKGD") if is_see_through else None
    # Encoders choose the colour of what is clear. Several colours would be a picture of their own.
    clear = shown[opacity == 0]
    if (clear == clear[:1]).all():
        shown[opacity == 0] = 0
    return shown, backdrop


def is_plain_grey(data: bytes) -> bool:
    bit_depth, colour_type = data[24:26]  # in the header, which is the first chunk
    return (bit_depth, colour_type) == (8, 0)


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
    if name == b"sBIT":
        return set(body) == {8}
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


def _check_compression(chunks: list[Chunk], header: bytes) -> None:
    """Pillow stops when it has enough rows, and paints missing ones black. Other decoders do neither."""
    if not _HEADER.fullmatch(header):
        raise OddPictureError("a browser does not know its method")
    expected = _bytes_of_rows(header)
    compressed = b"".join(body for name, body in chunks if name == b"IDAT")
    stream = zlib.decompressobj()
    rows = stream.decompress(compressed, expected + 1)
    if len(rows) != expected or not stream.eof or stream.unused_data:
        raise OddPictureError("the compressed pixels do not end where they should")


def _bytes_of_rows(header: bytes) -> int:
    """Each row has a byte that names its filter, and then its pixels in whole bytes."""
    width, height, bit_depth, colour_type, _, _, is_interlaced = struct.unpack(">II5B", header)
    total = 0
    for left, top, across, down in _PASSES if is_interlaced else _ONE_PASS:
        columns = len(range(left, width, across))
        rows = len(range(top, height, down))
        if columns:
            bits = columns * _CHANNELS[colour_type] * bit_depth
            total += rows * (1 + math.ceil(bits / 8))
    return total


def _check_key(key: bytes, bit_depth: int, image: Image.Image) -> None:
    """Pillow compares the key with pixels that it has brought to 8 bits, and a browser with stored ones."""
    values = np.frombuffer(key, ">u2")
    is_in_range = bit_depth in (1, 8) and values.max() < 2**bit_depth
    if len(values) != _KEY_CHANNELS.get(image.mode) or not is_in_range:
        raise OddPictureError("the transparency does not fit the kind of picture")


def _check_colours(bodies: dict[bytes, bytes], image: Image.Image) -> None:
    """A browser drops a transparency chunk of the wrong length, and has its own colour for a stray index."""
    transparency = bodies.get(b"tRNS")
    bit_depth = bodies[b"IHDR"][8]
    if image.mode != "P":
        if transparency is not None:
            _check_key(transparency, bit_depth, image)
        return
    colours, left_over = divmod(len(bodies[b"PLTE"]), 3)
    highest_index = np.asarray(image).max()
    if left_over or colours > 2**bit_depth or highest_index >= colours:
        raise OddPictureError("the palette does not fit the pixels")
    if transparency is not None and not 0 < len(transparency) <= colours:
        raise OddPictureError("the transparency does not fit the palette")
