"""Reads COCO, as CVAT and others write it: polygons, boxes, and run-length masks, compressed or not."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import JsonValue, PositiveInt

from jobs.formats.annotations.coco_holes import with_holes
from jobs.formats.annotations.coco_segmentations import decode_runs, mask_runs, polygon_outlines
from jobs.formats.annotations.doubts import IGNORE_LABEL, with_doubt
from jobs.formats.annotations.options import Nested, Reading
from jobs.formats.annotations.shapes import (
    POINTS,
    Export,
    Exported,
    Outline,
    Patch,
    Shape,
    Sheet,
    Trace,
    box,
    outlines_among,
    turned,
)
from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.notes.numbers import counted
from services.errors import InputError, Problems

_AREA_TOLERANCE = 0.05  # tools round a box's sides and its area apart
_THINNEST_BOX = 2
_BOX_BY_CORNERS = 0  # Detectron2's XYXY_ABS
_BOX_BY_SIZE = 1  # its XYWH_ABS, which is COCO's own


class _Image(Exported, frozen=True):
    id: str
    file_name: str
    width: PositiveInt
    height: PositiveInt


class _Category(Exported, frozen=True):
    id: str
    name: str
    supercategory: JsonValue = None


class _Attributes(Exported, frozen=True):
    rotation: float | None = None  # CVAT's, in degrees about the box's centre


class _Annotation(Exported, frozen=True):
    id: str = "?"
    image_id: str
    category_id: str
    segmentation: Any = None
    bbox: list[float] | None = None
    bbox_mode: JsonValue = None  # Detectron2's
    area: JsonValue = None
    iscrowd: JsonValue = None
    ignore: JsonValue = None  # as MMDetection and the converters from Pascal VOC write it
    score: JsonValue = None
    keypoints: JsonValue = None
    attributes: JsonValue = None
    rotation: JsonValue = None
    angle: JsonValue = None


class _Coco(Exported, frozen=True):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def _doubt(area: JsonValue, box_area: float, among_outlines: bool) -> str | None:
    """A rectangle that someone drew has its own area. An object that lost its outline has not."""
    if area == 0 and box_area >= 1:
        return "its segmentation is empty, and its area is 0"
    is_part_of_box = isinstance(area, int | float) and 1 < area < box_area  # 1 is a common filler
    if not among_outlines and not is_part_of_box:
        return None
    if not isinstance(area, int | float):
        return "it has no segmentation and no area, and other objects have outlines"
    if not math.isclose(area, box_area, rel_tol=_AREA_TOLERANCE, abs_tol=1):
        return f"its segmentation is empty, and its area of {area:g} is not its box's {box_area:g}"
    return None


def _rotation(annotation: _Annotation, place: str) -> float:
    if annotation.rotation or annotation.angle:
        raise InputError(
            f"{place}: is a turned box, and does not say in which unit or about which point. Give its four "
            "corners as its segmentation."
        )
    if not isinstance(annotation.attributes, dict):
        return 0
    attributes = validate(annotation.attributes, _Attributes, f"{place}, attributes")
    return attributes.rotation or 0


def _is_by_corners(bbox: Sequence[float], area: JsonValue) -> bool:
    left, top, third, fourth = bbox
    if not isinstance(area, int | float) or third <= left or fourth <= top:
        return False
    fits_as_size = math.isclose(area, third * fourth, rel_tol=_AREA_TOLERANCE)
    return not fits_as_size and math.isclose(area, (third - left) * (fourth - top), rel_tol=1e-4)


def _rectangle(annotation: _Annotation, label: str, place: str, among_outlines: bool) -> Outline:
    if not annotation.bbox:
        raise InputError(f"{place}: has neither a segmentation nor a bbox.")
    if len(annotation.bbox) != 4:
        raise InputError(f"{place}, bbox: has {len(annotation.bbox)} numbers, not x, y, width and height.")
    left, top, width, height = annotation.bbox
    if annotation.bbox_mode == _BOX_BY_CORNERS:
        left, top, right, bottom = annotation.bbox
        width = right - left
        height = bottom - top
    elif annotation.bbox_mode not in (None, _BOX_BY_SIZE):
        raise InputError(f"{place}, bbox_mode: only 0 and 1 are read. Export its boxes in pixels.")
    elif annotation.bbox_mode is None and _is_by_corners(annotation.bbox, annotation.area):
        raise InputError(
            f"{place}, bbox: its area shows that it gives two corners, and COCO's gives x, y, width and "
            "height. Export it so."
        )
    upright = box(left, top, left + width, top + height)
    centre = left + width / 2, top + height / 2
    corners = turned(upright, _rotation(annotation, place), centre)
    doubt = _doubt(annotation.area, width * height, among_outlines)
    return Outline(label, place, [corners], is_box=True, doubt=doubt)


def _has_box(annotation: _Annotation) -> bool:
    """One that is more than a sliver, which may well hold no pixel."""
    sides = (annotation.bbox or [])[2:]
    return len(sides) == 2 and min(sides) >= _THINNEST_BOX


def _box_in_doubt(annotation: _Annotation, label: str, place: str, doubt: str) -> Outline:
    outline = _rectangle(annotation, label, place, among_outlines=True)
    outline.doubt = doubt
    return outline


def _is_key_points(annotation: _Annotation) -> bool:
    """Some tools give every object a list of key points, which is all zeros where none was set."""
    if annotation.segmentation or not annotation.keypoints:
        return False
    are_unset = isinstance(annotation.keypoints, list) and not any(annotation.keypoints)
    return not (are_unset and _has_box(annotation))


class _Objects:
    """Reads one file's objects as shapes."""

    def __init__(self, coco: _Coco, how: Reading) -> None:
        self._how = how
        self._has_outlines = any(annotation.segmentation for annotation in coco.annotations)
        self.filled_holes: list[str] = []

    def _nested(self, label: str) -> Nested | None:
        return "fill" if self._how.marks_nothing(label) else self._how.nested

    def shapes(self, annotation: _Annotation, label: str, size: Size, place: str) -> Sequence[Shape]:
        if not self._how.marks_nothing(label):
            label = IGNORE_LABEL if annotation.ignore == 1 else with_doubt(label, annotation.attributes)
        segmentation = annotation.segmentation
        if not segmentation or segmentation == [[]]:
            return [_rectangle(annotation, label, place, self._has_outlines)]
        if isinstance(segmentation, dict):
            runs = mask_runs(segmentation, size, place)
            if not any(runs[1::2]) and _has_box(annotation):
                return [_box_in_doubt(annotation, label, place, "its mask has no pixel")]
            decode = partial(decode_runs, runs, size)
            return [Patch(label, place, decode, may_hold_several=annotation.iscrowd == 1)]
        outlines = polygon_outlines(segmentation, label, place)
        if _has_box(annotation) and all(len(outline.rings[0]) < 3 for outline in outlines):
            return [_box_in_doubt(annotation, label, place, "its segmentation has fewer than three corners")]
        outlines, may_have_filled_a_hole = with_holes(
            outlines, annotation.area, self._nested(label), may_ask=True
        )
        if may_have_filled_a_hole:
            self.filled_holes.append(place)
        return outlines


def _spare_drawn_rectangles(export: Export) -> None:
    """Where some boxes are in doubt, what the user says of those must not touch the others."""
    outlines = outlines_among(export.shapes())
    if any(outline.doubt for outline in outlines):
        for outline in outlines:
            outline.is_box = outline.doubt is not None


def _has_confidence(annotation: _Annotation) -> bool:
    return isinstance(annotation.score, float) and 0 < annotation.score < 1


def _names_of_classes(coco: _Coco) -> set[str]:
    """Roboflow lists the project's name as one more category, above the real ones. No object has it."""
    names = {category.name for category in coco.categories}
    for category in coco.categories:
        if isinstance(category.supercategory, str) and category.supercategory != category.name:
            names.discard(category.supercategory)
    return names


def read_coco(document: object, where: str, how: Reading) -> Export:
    coco = validate(document, _Coco, where)
    labels = {category.id: category.name for category in coco.categories}
    sheets = {}
    for image in coco.images:
        place = f"{where}, image {image.file_name}"
        size = image.width, image.height
        sheets[image.id] = Sheet([image.file_name], place, size)
    if len(sheets) < len(coco.images):
        raise InputError(f"{where}: two images have the same id. Export it again.")
    if len(labels) < len(coco.categories):
        raise InputError(f"{where}: two categories have the same id. Export it again.")

    export = Export("coco", list(sheets.values()), declared_labels=_names_of_classes(coco))
    objects = _Objects(coco, how)
    problems = Problems()
    for number, annotation in enumerate(coco.annotations):
        place = f"{where}, annotation {annotation.id}"
        sheet = sheets.get(annotation.image_id)
        label = labels.get(annotation.category_id)
        with problems.collect():
            if sheet is None or sheet.size is None:
                raise InputError(f"{place}: its image_id is not declared in the file.")
            if label is None:
                raise InputError(f"{place}: its category_id is not declared in the file.")
            if _is_key_points(annotation):
                export.skipped[POINTS] += 1
                export.traces.append(Trace(label, place, _has_box(annotation)))
            else:
                for shape in objects.shapes(annotation, label, sheet.size, place):
                    shape.part_of = f"annotation {number}"  # its id may be absent, or repeated
                    sheet.shapes.append(shape)
    problems.raise_any()
    _spare_drawn_rectangles(export)
    if scored := sum(map(_has_confidence, coco.annotations)):
        export.notices.append(
            f"There is a score on {counted(scored, 'object')}, as on a model's predictions. "
            "Labels that began as those of a model under test are not blind."
        )
    if filled := objects.filled_holes:
        export.notices.append(
            f"One polygon lies within another in {counted(len(filled), 'object')}, such as {filled[0]}. "
            "Both were filled, as their area says. If the inner ones are holes, give --nested hole."
        )
    return export
