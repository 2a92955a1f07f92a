"""Reads one result of Label Studio's JSON as shapes. Its coordinates are percentages of the image."""

import io
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from jobs.formats.annotations.shapes import (
    LINES,
    POINTS,
    Exported,
    Outline,
    Patch,
    Point,
    Ring,
    Shape,
    box,
    check_mask_size,
    ellipse,
    turned,
)
from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.formats.regions import Flags
from services.errors import InputError

AREA_TOOLS = {  # with the keys that each needs
    "polygon": ["points"],
    "rectangle": ["x", "y", "width", "height"],
    "ellipse": ["x", "y", "radiusX", "radiusY"],
    "brush": ["rle"],
    "closed vector": ["vertices"],
}
TOOLS_WITHOUT_AREA = {"keypoint": POINTS, "vector": LINES}
TOOLS_OFF_THE_IMAGE = ("", "choices", "textarea", "relation", "rating", "number", "taxonomy", "datetime")

_MOST_PERCENT = 150  # a shape may pass the image's edge
_RGBA = 4
_HALF_OPAQUE = 127


class Result(Exported, frozen=True):
    id: str = ""
    type: str
    value: dict[str, Any] = {}
    origin: str | None = None
    to_name: str | None = None  # the image's name in the project's labelling interface
    item_index: int | None = None  # which image, where that name stands for a list of them
    original_width: PositiveInt | None = None
    original_height: PositiveInt | None = None

    @property
    def tool(self) -> str:
        """`polygonlabels` is the tool `polygon`, with its labels built in."""
        tool = self.type.removesuffix("labels")
        if tool == "vector" and self.value.get("closed"):
            return "closed vector"
        return tool


class _Vertex(Exported, frozen=True):
    x: float
    y: float
    id: str | None = None
    previous: str | None = Field(default=None, alias="prevPointId")
    is_curved: bool = Field(default=False, alias="isBezier")


class _Value(Exported, frozen=True):
    points: list[Point] = []
    vertices: list[_Vertex] = []
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    across: float = Field(default=0, alias="radiusX")
    down: float = Field(default=0, alias="radiusY")
    rotation: float = 0
    rle: list[Annotated[int, Field(ge=0, le=255)]] = []


def decode_brush(rle: list[int], size: Size, place: str) -> Flags:
    """A stream of bits: a header, then runs of one repeated byte or of several, which make RGBA pixels."""
    width, height = size
    bits = io.StringIO("".join(f"{byte:08b}" for byte in rle))

    def read(count: int) -> int:
        return int(bits.read(count), 2)

    try:
        total = read(32)
        value_bits = read(5) + 1
        length_bits = [read(4) + 1 for _ in range(4)]
        if total != _RGBA * width * height:
            raise ValueError(total)
        channels = np.zeros(total, dtype=np.uint8)
        start = 0
        while start < total:
            is_repeated = read(1)
            length = read(length_bits[read(2)]) + 1
            end = start + length
            if is_repeated:
                channels[start:end] = read(value_bits)
            else:
                channels[start:end] = [read(value_bits) for _ in range(length)]
            start = end
    except (ValueError, OverflowError):
        raise InputError(f"{place}, rle: is no brush mask of {width}×{height}. Export it again.") from None
    alpha = channels.reshape(height, width, _RGBA)[..., -1]
    return alpha > _HALF_OPAQUE


def _ring(tool: str, value: _Value, size: Size) -> Ring:
    width, height = size

    def in_pixels(x: float, y: float) -> Point:
        return x * width / 100, y * height / 100

    # A rectangle turns about its first corner, and an ellipse about its centre.
    anchor = in_pixels(value.x, value.y)
    if tool == "rectangle":
        opposite = in_pixels(value.x + value.width, value.y + value.height)
        upright = box(*anchor, *opposite)
        return turned(upright, value.rotation, anchor)
    if tool == "ellipse":
        radii = in_pixels(value.across, value.down)
        upright = ellipse(anchor, *radii)
        return turned(upright, value.rotation, anchor)
    if tool == "closed vector":
        return [in_pixels(vertex.x, vertex.y) for vertex in value.vertices]
    return [in_pixels(x, y) for x, y in value.points]


def _check_in_percent(value: _Value, place: str) -> None:
    """Programs that write this format for themselves often leave pixels in it."""
    numbers = [value.x, value.y]
    for point in value.points:
        numbers += point
    for vertex in value.vertices:
        numbers += [vertex.x, vertex.y]
    if max(numbers) > _MOST_PERCENT:
        raise InputError(f"{place}: {max(numbers):g} is no percentage of the image. Convert pixels to those.")


def _check_plain_path(vertices: list[_Vertex], place: str) -> None:
    is_curved = any(vertex.is_curved for vertex in vertices)
    is_in_order = all(second.previous in (None, first.id) for first, second in pairwise(vertices))
    if is_curved or not is_in_order:
        raise InputError(f"{place}: is a vector with curves or branches. Redraw it as a polygon.")


def size_of(result: Result, place: str) -> Size:
    if not (result.original_width and result.original_height):
        raise InputError(f"{place}: lacks original_width or original_height. Export it again as JSON.")
    return result.original_width, result.original_height


def shape_of(result: Result, label: str, place: str) -> Shape:
    size = size_of(result, place)
    absent = [key for key in AREA_TOOLS[result.tool] if key not in result.value]
    if absent:
        raise InputError(f"{place}, value: lacks {' and '.join(absent)}. Export it again as JSON.")
    value = validate(result.value, _Value, place)
    if result.tool == "brush":
        check_mask_size(size, place)
        decode = partial(decode_brush, value.rle, size, place)
        return Patch(label, place, decode, may_hold_several=True)  # strokes share a region until it is closed
    _check_in_percent(value, place)
    _check_plain_path(value.vertices, place)
    ring = _ring(result.tool, value, size)
    return Outline(label, place, [ring])
