"""Reads LabelMe's JSON, which has one file an image. AnyLabeling writes it too."""

import base64
import io
import math
from functools import partial

import numpy as np
from PIL import Image
from pydantic import Field, JsonValue

from jobs.formats.annotations.doubts import with_doubt
from jobs.formats.annotations.shapes import (
    LINES,
    POINTS,
    Export,
    Exported,
    Outline,
    Patch,
    Point,
    Shape,
    Sheet,
    Trace,
    box,
    ellipse,
    is_loop,
)
from jobs.formats.documents import validate
from jobs.formats.regions import Flags
from jobs.notes.numbers import counted
from services.errors import InputError

_NO_AREA = {"point": POINTS, "points": POINTS, "line": LINES, "linestrip": LINES}
# Their points are the corners as drawn, so any `direction` has been applied already.
_FOUR_CORNERED = ("rectangle", "oriented_rectangle", "rotation", "quadrilateral")


class _Shape(Exported, frozen=True):
    label: str
    points: list[Point]
    shape_type: str | None = None
    mask: str | None = None
    group_id: JsonValue = None  # shapes that share it and their label are one object
    flags: JsonValue = None  # the boxes that can be ticked beside its label


class _File(Exported, frozen=True):
    shapes: list[_Shape]
    image: str = Field(alias="imagePath")
    pixels: JsonValue = Field(default=None, alias="imageData")
    width: int | None = Field(default=None, alias="imageWidth")
    height: int | None = Field(default=None, alias="imageHeight")


def _decode(text: str, place: str) -> Flags:
    try:
        stream = io.BytesIO(base64.b64decode(text))
        with Image.open(stream, formats=["PNG"]) as image:
            return np.asarray(image.convert("L")) > 0
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError(f"{place}, mask: is not a PNG in base 64. Save the file again.") from None


def _ring(kind: str, points: list[Point]) -> list[Point] | None:
    """None, if that many points make no such shape."""
    if kind == "polygon":
        return points
    if kind in _FOUR_CORNERED and len(points) == 4:
        return points
    if kind == "rectangle" and len(points) == 2:
        first, opposite = points
        return box(*first, *opposite)
    if kind == "circle" and len(points) == 2:
        centre, on_rim = points
        radius = math.dist(centre, on_rim)
        return ellipse(centre, radius, radius)
    return None


def _shape(shape: _Shape, place: str) -> Shape:
    label = with_doubt(shape.label, shape.flags)
    kind = shape.shape_type or "polygon"
    points = shape.points
    group = None if shape.group_id is None else f"{label} {shape.group_id}"
    if kind == "mask" and points and shape.mask:
        left, top = points[0]
        corner = int(left), int(top)
        decode = partial(_decode, shape.mask, place)
        return Patch(label, place, decode, corner, part_of=group)
    ring = _ring(kind, points)
    if ring is None:
        raise InputError(
            f"{place}: a {kind[:40]!r} with {counted(len(points), 'point')} is no shape of LabelMe's."
        )
    return Outline(label, place, [ring], part_of=group)


def add_labelme(export: Export, document: object, where: str, own_name: str) -> None:
    """`own_name` is the JSON file's path without its suffix, which LabelMe takes from the image."""
    file = validate(document, _File, where)
    # LabelMe shows the image that the file holds, which may have been renamed since, or else `imagePath`.
    sheet = Sheet([own_name, file.image], where, has_rival_names=not file.pixels)
    if file.width and file.height:
        sheet.size = file.width, file.height
    for index, shape in enumerate(file.shapes):
        place = f"{where}, shapes[{index}]"
        if shape.shape_type in _NO_AREA:
            export.skipped[_NO_AREA[shape.shape_type]] += 1
            export.traces.append(Trace(shape.label, place, is_loop(shape.points)))
        else:
            sheet.shapes.append(_shape(shape, place))
    export.sheets.append(sheet)
