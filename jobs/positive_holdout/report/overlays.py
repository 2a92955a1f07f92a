"""The pictures of a crop: the image, and a see-through layer of hits, misses and ignored pixels."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels

MAX_SIDE = 512


class Paint(NamedTuple):
    label: int
    predicted: int
    colour: tuple[int, int, int, int]
    meaning: str


# Blue against orange and purple stays distinct with the common kinds of colour blindness.
LEGEND = (
    Paint(BACKGROUND, 0, (0, 0, 0, 0), "background, left clear"),
    Paint(TARGET, 1, (20, 150, 255, 170), "hit"),
    Paint(TARGET, 0, (255, 90, 0, 215), "miss"),
    Paint(BACKGROUND, 1, (215, 40, 215, 200), "false alarm"),
    Paint(IGNORED, 1, (250, 235, 110, 140), "predicted but ignored, so unscored"),
    Paint(IGNORED, 0, (20, 20, 20, 140), "ignored"),
)


def _shrink(picture: Image.Image, resampling: Image.Resampling) -> Image.Image:
    picture.thumbnail((MAX_SIDE, MAX_SIDE), resampling, reducing_gap=None)
    return picture


def photograph(image: Pixels) -> bytes:
    """As JPEG: two hundred lossless crops would make a page of fifty megabytes."""
    stream = io.BytesIO()
    _shrink(Image.fromarray(image), Image.Resampling.BOX).save(stream, "JPEG", quality=85)
    return stream.getvalue()


def overlay(mask: Pixels, prediction: Pixels) -> bytes:
    indices = np.zeros(mask.shape, dtype=np.uint8)
    for index, paint in enumerate(LEGEND):
        indices[(mask == paint.label) & (prediction == paint.predicted)] = index
    picture = _shrink(Image.fromarray(indices), Image.Resampling.NEAREST)
    picture.putpalette([channel for paint in LEGEND for channel in paint.colour], "RGBA")
    stream = io.BytesIO()
    picture.save(stream, "PNG")
    return stream.getvalue()
