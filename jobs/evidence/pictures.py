"""Comparing pictures by what they show. Encoders differ between library versions; pixels do not."""

import hashlib
import io
import warnings

import numpy as np
from PIL import Image

from jobs.formats.crops import MAX_CROP_SIDE

MAX_PIXELS = MAX_CROP_SIDE**2
# A page's photographs are lossy, and no figure rests on them. Two JPEG encoders stay well inside these.
JPEG_MEAN_DIFFERENCE, JPEG_LARGEST_DIFFERENCE = 1.5, 48

_PNG, _JPEG, _TIFF = b"\x89PNG", b"\xff\xd8\xff", (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_lossless_picture(data: bytes) -> bool:
    return data.startswith((_PNG, *_TIFF))


def _open(data: bytes, kind: str) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=[kind])
    if image.width * image.height > MAX_PIXELS or getattr(image, "n_frames", 1) > 1:
        raise ValueError("no job writes such a picture")
    return image


def _display_hints(image: Image.Image) -> list[str]:
    """What would make a browser turn or recolour the same pixels."""
    return [hint for hint in ("exif", "gamma", "chromaticity", "icc_profile") if hint in image.info]


def _png_content(data: bytes) -> list[bytes]:
    with _open(data, "PNG") as image:
        shown = image.convert("RGBA") if image.mode == "P" or "transparency" in image.info else image
        pixels = shown.tobytes()  # first, since chunks may follow the pixels
        return [repr((shown.mode, shown.size, _display_hints(image))).encode(), pixels]


def _geotiff_content(data: bytes) -> list[bytes]:
    import rasterio

    with rasterio.MemoryFile(data) as file, file.open(driver="GTiff") as raster:
        if raster.width * raster.height * raster.count > 4 * MAX_PIXELS:
            raise ValueError("no job writes such a picture")
        crs = raster.crs and (raster.crs.to_authority() or raster.crs.to_proj4())
        layout = (raster.shape, raster.dtypes, raster.nodata, crs, tuple(raster.transform))
        return [repr(layout).encode(), raster.read().tobytes()]


def content_digest(data: bytes) -> str | None:
    """A hash of a PNG's or a GeoTIFF's pixels and place. None for anything else, or a broken one."""
    if not is_lossless_picture(data):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            content = _png_content(data) if data.startswith(_PNG) else _geotiff_content(data)
    except Exception:  # a stranger's file can break a decoder in any way, and then it matches nothing
        return None
    return hashlib.sha256(b"\0".join(content)).hexdigest()


def _same_photograph(first: bytes, second: bytes) -> bool:
    try:
        with _open(first, "JPEG") as one, _open(second, "JPEG") as other:
            if (one.size, one.mode, _display_hints(one)) != (other.size, other.mode, _display_hints(other)):
                return False
            difference = np.abs(np.asarray(one, dtype=np.int16) - np.asarray(other, dtype=np.int16))
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return bool(difference.mean() <= JPEG_MEAN_DIFFERENCE and difference.max() <= JPEG_LARGEST_DIFFERENCE)


def same_picture(published: bytes, recomputed: bytes) -> bool:
    if published == recomputed:
        return True
    if recomputed.startswith(_JPEG):
        return _same_photograph(published, recomputed)
    digest = content_digest(recomputed)
    return digest is not None and digest == content_digest(published)
