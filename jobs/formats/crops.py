"""Decodes and encodes the rasters of one crop: an 8-bit RGB image, and 8-bit grey masks."""

import io
import warnings
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from services.errors import InputError

Pixels = NDArray[np.uint8]
Size = tuple[int, int]  # width, height

# The values of a mask.
BACKGROUND = 0
TARGET = 1
IGNORED = 255

MAX_CROP_SIDE = 8192
MAX_CROP_BYTES = 256 << 20

_MODE_NAMES = {"RGB": "8-bit RGB", "L": "8-bit grey"}
_UPRIGHT = (0, 1)  # EXIF orientations; 0 is not in the standard, and some cameras write it for "unknown"
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, Image.DecompressionBombError)


def _decode(data: bytes, where: str, size: Size, mode: str, formats: list[str]) -> Pixels:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow remarks on GeoTIFF tags and on large sizes
            with Image.open(io.BytesIO(data), formats=formats) as image:
                _check_header(image, where, size, mode)
                image.verify()  # decoding alone does not notice a PNG's damaged end
            with Image.open(io.BytesIO(data), formats=formats) as image:
                pixels = np.asarray(image)
                orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except UnidentifiedImageError:
        raise InputError(f"{where}: not a readable {' or '.join(formats)} image.") from None
    except _DAMAGE as error:
        raise InputError(f"{where}: the image is truncated or damaged ({error}). Restore the file.") from None

    if orientation not in _UPRIGHT:
        raise InputError(
            f"{where}: its EXIF orientation turns it, so tools disagree on where a pixel is. Save it upright."
        )
    return pixels


def _check_header(image: Image.Image, where: str, size: Size, mode: str) -> None:
    width, height = size
    if image.size != size:
        raise InputError(f"{where}: is {image.width}×{image.height} pixels, not {width}×{height}.")

    # Pillow cuts 16-bit colour to 8 bits without a word. Only the decoder's arguments show it.
    wanted = _MODE_NAMES[mode]
    for tile in getattr(image, "tile", ()):
        if ";16" in str(tile.args):
            raise InputError(f"{where}: must be {wanted}, and is 16-bit {image.mode}.")
    if image.mode != mode:
        raise InputError(f"{where}: must be {wanted}, and is mode {image.mode}.")


def decode_image(data: bytes, where: str, size: Size) -> Pixels:
    return _decode(data, where, size, "RGB", ["PNG", "JPEG", "TIFF"])


def decode_grey(data: bytes, where: str, size: Size) -> Pixels:
    return _decode(data, where, size, "L", ["PNG"])


def decode_mask(data: bytes, where: str, size: Size, values: Collection[int]) -> Pixels:
    """`values` are the only ones that it may hold."""
    mask = decode_grey(data, where, size)
    allowed_pixels = 0
    for value in values:  # a few comparisons are much quicker than `np.isin`
        allowed_pixels += int(np.count_nonzero(mask == value))
    if allowed_pixels == mask.size:
        return mask

    is_stray = np.isin(mask, list(values), invert=True)
    row, column = np.argwhere(is_stray)[0]
    allowed = ", ".join(map(str, values))
    raise InputError(f"{where}: the pixel at [{column}, {row}] is {mask[row, column]}, not one of {allowed}.")


def encode_png(pixels: Pixels) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()
