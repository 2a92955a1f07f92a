"""Label Studio's full JSON export. Its coordinates are percentages of the image."""

import io
import re
from functools import partial
from typing import Annotated, Any
from urllib.parse import unquote

import numpy as np
from pydantic import Field, JsonValue, PositiveInt

from jobs.formats.annotations.shapes import (
    LINES,
    POINTS,
    Export,
    Exported,
    Outline,
    Patch,
    Point,
    Ring,
    Sheet,
    box,
    check_mask_size,
    ellipse,
    turned,
)
from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.formats.regions import Flags
from services.errors import InputError, Problems

_AREAS = {  # with the keys that each needs
    "polygon": ["points"],
    "rectangle": ["x", "y", "width", "height"],
    "ellipse": ["x", "y", "radiusX", "radiusY"],
    "brush": ["rle"],
}
_NO_AREA = {"keypoint": POINTS, "vector": LINES}
_NOT_ON_THE_IMAGE = ("", "choices", "textarea", "relation", "rating", "number", "taxonomy", "datetime")


class _Value(Exported, frozen=True):
    points: list[Point] = []
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    across: float = Field(default=0, alias="radiusX")
    down: float = Field(default=0, alias="radiusY")
    rotation: float = 0
    rle: list[Annotated[int, Field(ge=0, le=255)]] = []


class _Result(Exported, frozen=True):
    id: str = ""
    type: str
    value: dict[str, Any] = {}
    origin: str | None = None
    original_width: PositiveInt | None = None
    original_height: PositiveInt | None = None


class _Annotation(Exported, frozen=True):
    result: list[_Result]
    completed_by: JsonValue = None
    was_cancelled: bool = False
    parent_prediction: JsonValue = None

    @property
    def annotator(self) -> str:
        return str(self.completed_by.get("id") if isinstance(self.completed_by, dict) else self.completed_by)


class _Task(Exported, frozen=True):
    id: str = "?"
    data: dict[str, JsonValue]
    file_upload: str | None = None
    annotations: list[_Annotation]


def decode_brush(rle: list[int], size: Size, place: str) -> Flags:
    """A stream of bits: a header, then runs of one repeated byte or of several, which make RGBA pixels."""
    bits = io.StringIO("".join(f"{byte:08b}" for byte in rle))

    def read(count: int) -> int:
        return int(bits.read(count), 2)

    try:
        total, word, length_bits = read(32), read(5) + 1, [read(4) + 1 for _ in range(4)]
        if total != 4 * size[0] * size[1]:
            raise ValueError(total)
        channels, done = np.zeros(total, dtype=np.uint8), 0
        while done < total:
            repeats, length = read(1), read(length_bits[read(2)]) + 1
            channels[done : done + length] = read(word) if repeats else [read(word) for _ in range(length)]
            done += length
    except (ValueError, OverflowError):
        raise InputError(f"{place}, rle: is no brush mask of {size[0]}×{size[1]}. Export it again.") from None
    return channels[3::4].reshape(size[1], size[0]) > 127


def _ring(kind: str, value: _Value, size: Size) -> Ring:
    def pixels(x: float, y: float) -> Point:
        return x * size[0] / 100, y * size[1] / 100

    anchor = pixels(value.x, value.y)
    if kind == "rectangle":
        return turned(
            box(*anchor, *pixels(value.x + value.width, value.y + value.height)), value.rotation, anchor
        )
    if kind == "ellipse":
        return turned(ellipse(anchor, *pixels(value.across, value.down)), value.rotation, anchor)
    return [pixels(*point) for point in value.points]


def _labels(result: _Result, annotation: _Annotation) -> list[str]:
    """A plain tool's labels stand in another result with the same id."""
    labels = result.value.get(result.type) or next(
        (
            each.value.get("labels")
            for each in annotation.result
            if (each.id, each.type) == (result.id, "labels")
        ),
        None,
    )
    return [str(label) for label in labels] if labels and isinstance(labels, list) else ["(no label)"]


def _add_result(result: _Result, annotation: _Annotation, sheet: Sheet, export: Export) -> None:
    place, kind = f"{sheet.place}, result {result.id}", result.type.removesuffix("labels")
    if annotation.parent_prediction or (result.origin or "").startswith("prediction"):
        raise InputError(f"{place}: began as a model's prediction, so it is no blind label.")
    if kind in _NO_AREA:
        export.skipped[_NO_AREA[kind]] += 1
    elif kind in _AREAS:
        if not (result.original_width and result.original_height):
            raise InputError(f"{place}: lacks original_width or original_height. Export it again as JSON.")
        if absent := [key for key in _AREAS[kind] if key not in result.value]:
            raise InputError(f"{place}, value: lacks {' and '.join(absent)}. Export it again as JSON.")
        size = result.original_width, result.original_height
        if sheet.size not in (None, size):
            raise InputError(f"{place}: was drawn on an image of another size than the task's other results.")
        sheet.size = size
        value = validate(result.value, _Value, place)
        for label in _labels(result, annotation):
            if kind == "brush":
                check_mask_size(size, place)
                sheet.shapes.append(Patch(label, partial(decode_brush, value.rle, size, place)))
            else:
                sheet.shapes.append(Outline(label, place, [_ring(kind, value, size)]))
    elif kind not in _NOT_ON_THE_IMAGE:
        raise InputError(f"{place}: the tool {result.type[:40]!r} cannot be read. Export masks as PNG.")


def _names(task: _Task) -> list[str]:
    """An upload gets eight hexadecimal digits before its name, and a link may have a query."""
    given = [text for text in (task.file_upload, *task.data.values()) if isinstance(text, str)]
    paths = [unquote(text.rpartition("?d=")[2].partition("?")[0]) for text in given]
    return [*paths, *(re.sub(r"(^|/)[0-9a-f]{8}-(?=[^/]*$)", r"\1", path) for path in paths)]


def read_label_studio(document: list[object], where: str, annotator: str | None) -> Export:
    export, problems = Export("label-studio"), Problems()
    for index, each in enumerate(document):
        with problems.collect():
            task = validate(each, _Task, f"{where}, [{index}]")
            sheet = Sheet(_names(task), f"{where}, task {task.id}")
            done = [one for one in task.annotations if not one.was_cancelled]
            done = [one for one in done if annotator in (None, one.annotator)]
            if len(done) > 1:
                raise InputError(
                    f"{sheet.place}: has annotations by {', '.join(one.annotator for one in done)}. "
                    "A review is one person's: keep one, or choose with --annotator."
                )
            for annotation in done:
                for result in annotation.result:
                    _add_result(result, annotation, sheet, export)
                export.sheets.append(sheet)
    problems.raise_any()
    return export
