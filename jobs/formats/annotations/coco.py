"""COCO, as CVAT and others write it: polygons, boxes, and run-length masks whether compressed or not."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import JsonValue, PositiveInt

from jobs.formats.annotations.shapes import (
    POINTS,
    Export,
    Exported,
    Outline,
    Patch,
    Sheet,
    box,
    check_mask_size,
    turned,
)
from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.formats.regions import Flags, flags_of, runs_fault
from services.errors import InputError, Problems


class _Image(Exported, frozen=True):
    id: str
    file_name: str
    width: PositiveInt
    height: PositiveInt


class _Category(Exported, frozen=True):
    id: str
    name: str


class _Mask(Exported, frozen=True):
    size: tuple[int, int]  # height, width
    counts: list[int] | str


class _Polygons(Exported, frozen=True):
    segmentation: list[list[float]]


class _Annotation(Exported, frozen=True):
    id: str = "?"
    image_id: str
    category_id: str
    segmentation: Any = None
    bbox: list[float] | None = None
    keypoints: JsonValue = None
    attributes: JsonValue = None


class _Coco(Exported, frozen=True):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def decompress(text: str) -> list[int]:
    """Each count is signed, in groups of five bits, and from the fourth on relative to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - 48
        value |= (group & 0x1F) << shift
        shift += 5
        if not group & 0x20 or shift > 60:
            value -= (1 << shift) if group & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _decode(counts: list[int], size: Size) -> Flags:
    return flags_of(counts, (size[1], size[0])).T  # COCO runs down the columns


def _patch(mask: _Mask, label: str, size: Size, place: str) -> Patch:
    check_mask_size(size, place)
    counts = decompress(mask.counts) if isinstance(mask.counts, str) else mask.counts
    if mask.size[::-1] != size:
        raise InputError(f"{place}: its mask's size is {list(mask.size)}, not its image's height and width.")
    if fault := "has a negative run." if min(counts, default=0) < 0 else runs_fault(counts, size):
        raise InputError(f"{place}: {fault} Export it again.")
    return Patch(label, partial(_decode, counts, size))


def _shapes(annotation: _Annotation, label: str, size: Size, place: str) -> Iterator[Outline | Patch]:
    if isinstance(annotation.segmentation, dict):
        yield _patch(validate(annotation.segmentation, _Mask, place), label, size, place)
    elif annotation.segmentation:
        for flat in validate({"segmentation": annotation.segmentation}, _Polygons, place).segmentation:
            if len(flat) % 2:
                raise InputError(f"{place}: a polygon has {len(flat)} numbers, which make no pairs.")
            yield Outline(label, place, [list(zip(flat[::2], flat[1::2], strict=True))])
    elif annotation.bbox and len(annotation.bbox) == 4:  # CVAT's rectangle
        x, y, width, height = annotation.bbox
        rotation = annotation.attributes.get("rotation") if isinstance(annotation.attributes, dict) else 0
        degrees = rotation if isinstance(rotation, int | float) else 0
        corners = turned(box(x, y, x + width, y + height), degrees, (x + width / 2, y + height / 2))
        yield Outline(label, place, [corners])
    else:
        raise InputError(f"{place}: has neither a segmentation nor a bbox.")


def read_coco(document: object, where: str) -> Export:
    coco, problems = validate(document, _Coco, where), Problems()
    labels = {category.id: category.name for category in coco.categories}
    sheets = {
        image.id: Sheet([image.file_name], f"{where}, image {image.file_name}", (image.width, image.height))
        for image in coco.images
    }
    if len(sheets) < len(coco.images) or len(labels) < len(coco.categories):
        raise InputError(f"{where}: two images, or two categories, have the same id. Export it again.")
    export = Export("coco", list(sheets.values()), declared_labels=set(labels.values()))
    for annotation in coco.annotations:
        place, sheet = f"{where}, annotation {annotation.id}", sheets.get(annotation.image_id)
        with problems.collect():
            if sheet is None or sheet.size is None or annotation.category_id not in labels:
                raise InputError(f"{place}: its image_id or its category_id is not declared in the file.")
            if annotation.keypoints and not annotation.segmentation:
                export.skipped[POINTS] += 1
            else:
                sheet.shapes += _shapes(annotation, labels[annotation.category_id], sheet.size, place)
    problems.raise_any()
    return export
