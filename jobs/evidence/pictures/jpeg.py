"""Compares the JPEG photographs of a page, which no two encoders write alike.

Encoders round differently, so single pixels differ, but those differences cancel over a few pixels. Paint
does not cancel. So the larger a window, the less its mean may differ.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

from jobs.evidence.pictures.opening import open_picture

MAGIC = b"\xff\xd8\xff"

# Levels of 255, by the window's side in pixels. Each is 1.5 to 3 times the most by which libjpeg 9 and
# libjpeg-turbo's three kinds of arithmetic differed on aerial photographs.
BRIGHTNESS_LIMITS = {1: 24, 2: 10, 4: 4, 8: 3}
COLOUR_LIMITS = {1: 32, 4: 16, 8: 6, 16: 4}
MEAN_BRIGHTNESS_LIMIT = 1.5  # of the sizes of all pixels' differences
SHIFT_LIMIT = 0.75  # of a channel's mean over the whole picture

# Other segments hold an orientation, a colour profile or a second picture.
_HARMLESS_SEGMENTS = {"APP0", "APP14", "COM"}

# libjpeg also decodes arithmetic and lossless coding, where a browser shows no picture.
_FRAMES_THAT_BROWSERS_DECODE = (0xC0, 0xC1, 0xC2)
_TABLES_AND_REMARKS = (0xC4, 0xDB, 0xDD, 0xE0, 0xEE, 0xFE)

Channels = NDArray[np.float32]  # rows, columns, and Y, Cb and Cr


def same_photograph(published: bytes, recomputed: bytes) -> bool:
    if _kind_of_frame(published) not in _FRAMES_THAT_BROWSERS_DECODE:
        return False
    try:
        with open_picture(published, "JPEG") as found, open_picture(recomputed, "JPEG") as derived:
            if (found.size, found.mode) != (derived.size, derived.mode) or not _is_plain(found):
                return False
            difference = _channels(found) - _channels(derived)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False

    brightness = difference[..., :1]
    colour = difference[..., 1:]
    if np.abs(brightness).mean() > MEAN_BRIGHTNESS_LIMIT:
        return False
    shift = difference.mean(axis=(0, 1))
    if np.abs(shift).max() > SHIFT_LIMIT:
        return False
    return _is_within(brightness, BRIGHTNESS_LIMITS) and _is_within(colour, COLOUR_LIMITS)


def _kind_of_frame(data: bytes) -> int | None:
    """A segment is 0xFF, a marker, and its length in two bytes. Only tables and remarks precede the frame."""
    start = 2
    while start + 4 <= len(data) and data[start] == 0xFF:
        marker = data[start + 1]
        if marker not in _TABLES_AND_REMARKS:
            return marker
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
    return None


def _is_plain(image: Image.Image) -> bool:
    assert isinstance(image, JpegImagePlugin.JpegImageFile)
    segments = {name for name, _ in image.applist}
    across, down = image.info.get("jfif_density", (1, 1))
    return segments <= _HARMLESS_SEGMENTS and across == down


def _channels(image: Image.Image) -> Channels:
    return np.asarray(image.convert("YCbCr"), dtype=np.float32)


def _is_within(difference: Channels, limits: dict[int, int]) -> bool:
    from scipy.ndimage import uniform_filter  # it is slow to load, and only another encoder's bytes need it

    for side, limit in limits.items():
        window_means = uniform_filter(difference, size=(side, side, 1))
        if np.abs(window_means).max() > limit:
            return False
    return True
