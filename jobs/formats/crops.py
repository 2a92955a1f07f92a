"""Crop-sized rasters: 8-bit RGB images, and 8-bit grey masks."""

import io
import warnings
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from services.errors import InputError

Pixels = NDArray[np.uint8]
Size = tuple[int, int]  # width, height

BACKGROUND, TARGET, IGNORED = 0, 1, 255
MAX_CROP_SIDE = 8192
MAX_CROP_BYTES = 256 << 20

_MODE_NAMES = {"RGB": "8-bit RGB", "L": "8-bit grey"}


def _decode(data: bytes, where: str, size: Size, mode: str, formats: list[str]) -> Pixels:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow remarks on GeoTIFF tags and on large sizes
            with Image.open(io.BytesIO(data), formats=formats) as image:
                _check_header(image, where, size, mode)
                image.verify()  # decoding alone does not notice a PNG's damaged end
            with Image.open(io.BytesIO(data), formats=formats) as image:
                pixels = np.asarray(image)
                if image.getexif().get(ExifTags.Base.Orientation, 1) not in (0, 1):
                    raise InputError(
                        f"{where}: its EXIF orientation turns it, so tools disagree on where a pixel is. "
                        "Save it upright."
                    )
                return pixels
    except UnidentifiedImageError:
        raise InputError(f"{where}: not a readable {' or '.join(formats)} image.") from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, Image.DecompressionBombError) as error:
        raise InputError(f"{where}: the image is truncated or damaged ({error}). Restore the file.") from None


def _check_header(image: Image.Image, where: str, size: Size, mode: str) -> None:
    if image.size != size:
        raise InputError(f"{where}: is {image.width}×{image.height} pixels, not {size[0]}×{size[1]}.")
    # Pillow cuts 16-bit colour to 8 bits without a word. Only the decoder's arguments show it.
    is_deep = any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
    if image.mode != mode or is_deep:
        found = f"16-bit {image.mode}" if is_deep else f"mode {image.mode}"
        raise InputError(f"{where}: must be {_MODE_NAMES[mode]}, and is {found}.")


def decode_image(data: bytes, where: str, size: Size) -> Pixels:
    return _decode(data, where, size, "RGB", ["PNG", "JPEG", "TIFF"])


def decode_mask(data: bytes, where: str, size: Size, values: Collection[int]) -> Pixels:
    mask = _decode(data, where, size, "L", ["PNG"])
    if sum(np.count_nonzero(mask == value) for value in values) != mask.size:
        row, column = np.argwhere(~np.isin(mask, list(values)))[0]
        allowed = ", ".join(map(str, values))
        raise InputError(
            f"{where}: the pixel at [{column}, {row}] is {mask[row, column]}, not one of {allowed}."
        )
    return mask


def encode_png(pixels: Pixels) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()
