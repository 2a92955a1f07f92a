"""Lays the cameras' frames out in one picture: upright, with square pixels, and side by side.

The picture is drawn afresh, so nothing that came with a frame, such as captions or a time code, is in it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

MAX_WIDTH = 3840  # phones decode nothing wider
BLACK = (16, 128, 128)  # Y, U and V


@dataclass(frozen=True)
class Shape:
    """How a file's frames are meant to be seen. Phones store them sideways, and some cameras mirrored."""

    width: Fraction
    height: Fraction
    transposed: bool = False
    flips_x: bool = False
    flips_y: bool = False


def shape_of(frame: av.VideoFrame, pixel_aspect: Fraction | None) -> Shape:
    width = frame.width * (pixel_aspect or Fraction(1))
    height = Fraction(frame.height)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Shape(width, height)
    # The matrix takes (x, y) to (a·x + c·y, b·x + d·y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return Shape(width, height, flips_x=a < 0, flips_y=d < 0)
    return Shape(height, width, transposed=True, flips_x=c < 0, flips_y=b < 0)


def _even(length: Fraction) -> int:
    """Colour is stored for squares of two by two pixels."""
    return max(2, int(length) // 2 * 2)


def _planes(frame: av.VideoFrame) -> list[NDArray[np.uint8]]:
    planes = []
    for plane in frame.planes:
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, plane.line_size)
        planes.append(rows[:, : plane.width])
    return planes


class _Tile:
    """One camera's part of the picture."""

    def __init__(self, left: int, top: int, width: int, height: int) -> None:
        self._left = left
        self._top = top
        self._width = width
        self._height = height
        self._scaler = VideoReformatter()

    def draw(self, frame: av.VideoFrame, shape: Shape, targets: Sequence[NDArray[np.uint8]]) -> None:
        # A later file may have another shape than the one for which the tile was made.
        scale = min((self._width + 1) / shape.width, (self._height + 1) / shape.height)
        width = _even(shape.width * scale)
        height = _even(shape.height * scale)
        stored_size = (height, width) if shape.transposed else (width, height)
        is_rgb = frame.format.is_rgb
        scaled = self._scaler.reformat(
            frame,
            *stored_size,
            format="yuv420p",
            src_color_range=ColorRange.JPEG if is_rgb else frame.color_range,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        for source, target, step in zip(_planes(scaled), targets, (1, 2, 2), strict=True):
            if shape.transposed:
                source = source.T
            if shape.flips_x:
                source = source[:, ::-1]
            if shape.flips_y:
                source = source[::-1]
            top = self._top // step
            left = self._left // step
            target[top : top + source.shape[0], left : left + source.shape[1]] = source


class Canvas:
    """Two cameras stand in a row, three or four in two rows, and more in rows of three."""

    def __init__(self, shapes: Sequence[Shape], max_height: int) -> None:
        columns = math.ceil(math.sqrt(len(shapes)))
        rows = [shapes[start : start + columns] for start in range(0, len(shapes), columns)]
        aspects = [sum(shape.width / shape.height for shape in row) for row in rows]
        tallest = max(shape.height for shape in shapes)
        row_height = min(tallest, Fraction(max_height, len(rows)), Fraction(MAX_WIDTH) / max(aspects))

        self._tiles = []
        self.width = 0
        self.height = 0
        for row in rows:
            left = 0
            for shape in row:
                width = _even(row_height * shape.width / shape.height)
                self._tiles.append(_Tile(left, self.height, width, _even(row_height)))
                left += width
            self.width = max(self.width, left)
            self.height += _even(row_height)

    def draw(self, frames: Sequence[tuple[av.VideoFrame, Shape] | None]) -> av.VideoFrame:
        """One frame for each camera. A camera with none is black."""
        picture = av.VideoFrame(self.width, self.height, "yuv420p")
        planes = _planes(picture)
        for plane, value in zip(planes, BLACK, strict=True):
            plane.fill(value)
        for tile, shown in zip(self._tiles, frames, strict=True):
            if shown:
                tile.draw(*shown, planes)
        return picture
