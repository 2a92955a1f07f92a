"""Draws a disputed region on its crop, for an adjudicator. Nothing but the image and the region is drawn."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from jobs.formats.crops import Pixels, Size, encode_png
from jobs.formats.objects import Object, covered_by

SIDE = 640  # a smaller picture is enlarged towards this, by a whole factor
MAX_SIDE = 1600  # and a larger one is shrunk to this
MARGIN = 16  # the fewest pixels that are shown around a region
YELLOW = (255, 230, 0)
BLACK = (0, 0, 0)
LINE = 4  # its width in the picture, which a phone shows at a third of its size
EDGE = 2
TINT = 50  # of 255. It shows which side of a ring's outline is meant

Box = tuple[int, int, int, int]  # left, top, right and bottom


def window_around(pixels: Object, size: Size) -> Box:
    """A square with the region in its middle, as far as the crop allows."""
    width, height = size
    rows, columns = np.divmod(pixels, width)
    extent = int(max(np.ptp(rows), np.ptp(columns))) + 1
    side = extent + 2 * max(MARGIN, extent // 4)
    left, right = _span(int(columns.min() + columns.max() + 1) // 2, side, width)
    top, bottom = _span(int(rows.min() + rows.max() + 1) // 2, side, height)
    return left, top, right, bottom


def _span(middle: int, side: int, limit: int) -> tuple[int, int]:
    start = max(0, min(middle - side // 2, limit - side))
    return start, min(start + side, limit)


def close_up(image: Pixels, pixels: Object, *, marked: bool) -> bytes:
    photograph = Image.fromarray(image)
    window = window_around(pixels, photograph.size)
    picture = _fitted(photograph.crop(window))
    if marked:
        inside = Image.fromarray(covered_by([pixels], photograph.size)).convert("L").crop(window)
        _mark(picture, _fitted(inside).point(lambda share: 255 if share else 0))
    return encode_png(np.asarray(picture))


def overview(image: Pixels, pixels: Object) -> bytes:
    """The whole crop, with a frame around what the close-up shows."""
    photograph = Image.fromarray(image)
    picture = _fitted(photograph)
    scale = picture.width / photograph.width
    frame = [edge * scale for edge in window_around(pixels, photograph.size)]
    pen = ImageDraw.Draw(picture)
    pen.rectangle(frame, outline=BLACK, width=LINE + EDGE)
    pen.rectangle(frame, outline=YELLOW, width=LINE)
    return encode_png(np.asarray(picture))


def _fitted(picture: Image.Image) -> Image.Image:
    longest = max(picture.size)
    if longest > MAX_SIDE:
        return picture.reduce(math.ceil(longest / MAX_SIDE))
    factor = max(1, SIDE // longest)
    return picture.resize((picture.width * factor, picture.height * factor), Image.Resampling.NEAREST)


def _mark(picture: Image.Image, inside: Image.Image) -> None:
    """The line lies outside the region, so that it hides none of it. Its black edge shows on any ground."""
    photograph = picture.copy()
    picture.paste(BLACK, mask=inside.filter(ImageFilter.MaxFilter(2 * (LINE + EDGE) + 1)))
    picture.paste(YELLOW, mask=inside.filter(ImageFilter.MaxFilter(2 * LINE + 1)))
    picture.paste(photograph, mask=inside)
    picture.paste(YELLOW, mask=inside.point(lambda value: TINT if value else 0))
