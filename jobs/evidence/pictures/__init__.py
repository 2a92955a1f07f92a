"""Compares pictures by all that a viewer would show. Encoders differ between libraries; pixels do not."""

import hashlib
import warnings

from jobs.evidence.pictures import geotiff, jpeg, png
from jobs.formats.crops import encode_png


def is_lossless_picture(data: bytes) -> bool:
    return data.startswith((png.MAGIC, *geotiff.MAGICS))


def content_digest(data: bytes) -> str | None:
    """A hash of what a PNG or a GeoTIFF shows. None for anything else, or for a broken one."""
    if not is_lossless_picture(data):
        return None
    read_content = png.content if data.startswith(png.MAGIC) else geotiff.content
    try:
        with warnings.catch_warnings(action="ignore"):
            description, pixels = read_content(data)
    except Exception:  # a stranger's file can break a decoder in any way, and then it matches nothing
        return None
    return hashlib.sha256(repr(description).encode() + pixels).hexdigest()


def as_grey_png(data: bytes) -> bytes | None:
    """What a PNG shows, in 8-bit grey. None unless it is well formed, opaque and has no colour."""
    try:
        with warnings.catch_warnings(action="ignore"):
            shown, _ = png.shown_pixels(data)
    except Exception:  # as in `content_digest`
        return None
    grey = shown[..., 0]
    is_grey = (shown[..., 1] == grey) & (shown[..., 2] == grey) & (shown[..., 3] == 255)
    if not is_grey.all():
        return None
    return data if png.is_plain_grey(data) else encode_png(grey)


def same_picture(published: bytes, recomputed: bytes) -> bool:
    if published == recomputed:
        return True
    if recomputed.startswith(jpeg.MAGIC):
        return jpeg.same_photograph(published, recomputed)
    digest = content_digest(recomputed)
    return digest is not None and digest == content_digest(published)
