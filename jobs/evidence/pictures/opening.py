"""Opens a stranger's picture, within the size that any job writes."""

import io

from PIL import Image

from jobs.formats.crops import MAX_CROP_SIDE

MAX_PIXELS = MAX_CROP_SIDE**2


class OddPictureError(ValueError):
    """No job writes such a picture, and viewers may not agree on what it shows."""


def open_picture(data: bytes, kind: str) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=[kind])
    if image.width * image.height > MAX_PIXELS:
        raise OddPictureError("too large")
    if getattr(image, "n_frames", 1) > 1:
        raise OddPictureError("several frames")
    return image
