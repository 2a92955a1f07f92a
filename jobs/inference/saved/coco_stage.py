"""The stage `coco`: turns one image's COCO predictions into a mask and a list of objects for each crop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, JsonValue

from jobs.formats.annotations.coco_holes import with_holes
from jobs.formats.annotations.coco_segmentations import mask_runs, polygon_outlines
from jobs.formats.crops import Size, encode_png
from jobs.formats.objects import Object, check_object_pixels, object_of_runs, runs_of_object
from jobs.formats.regions import MAX_COORDINATE, fill
from jobs.inference.saved.coco_file import CocoFile
from jobs.inference.spec import CocoImage, DeclaredCoco
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import InputError

Corner = tuple[int, int]  # the column and the row of a crop's first pixel in its image


class Detected(BaseModel, frozen=True):
    number: int  # its place in the file, for messages
    value: int  # of its pixels in a mask
    segmentation: JsonValue
    area: JsonValue


class DetectedImage(BaseModel, frozen=True):
    name: str  # of the file, for messages
    image: CocoImage
    crop_size: Size
    uncovered: int  # the value of a pixel on which nothing was detected
    detections: list[Detected]  # by rising score, so that the surest is painted last


class PredictedObjects(BaseModel, frozen=True):
    """One crop's objects, which may overlap. It is stored as a blob."""

    objects: list[tuple[int, list[int]]]  # each one's value and runs

    @classmethod
    def read(cls, digest: str, blobs: Blobs) -> Self:
        return cls.model_validate_json(blobs.read(digest))

    def with_value(self, value: int) -> list[Object]:
        return [object_of_runs(runs) for own_value, runs in self.objects if own_value == value]


class PaintedCrop(BaseModel, frozen=True):
    mask: Digest
    objects: Digest


class PaintedImage(BaseModel, frozen=True):
    crops: dict[str, PaintedCrop]


@dataclass(frozen=True)
class SavedCoco:
    """One model's COCO predictions, with a shard for each image that has one of the `crops`."""

    shards: list[DetectedImage]
    crops: Sequence[str]

    def in_order(self, results: Sequence[PaintedImage]) -> list[PaintedCrop]:
        by_crop: dict[str, PaintedCrop] = {}
        for result in results:
            by_crop |= result.crops
        return [by_crop[crop] for crop in self.crops]


def images_to_paint(
    file: CocoFile,
    name: str,
    entry: DeclaredCoco,
    crops: Sequence[str],
    size_of: Callable[[str], Size],
    threshold: float,
) -> SavedCoco:
    by_image = _detections_by_image(file, name, entry, threshold)
    wanted = set(crops)
    shards = []
    for image in entry.images:
        if wanted.isdisjoint(image.crops):
            continue
        detections = by_image.get(image.id, [])
        size = size_of(min(image.crops))  # an image is one crop, or is cut into tiles of one size
        shard = DetectedImage(
            name=name, image=image, crop_size=size, uncovered=entry.uncovered, detections=detections
        )
        shards.append(shard)
    return SavedCoco(shards, crops)


def _detections_by_image(
    file: CocoFile, name: str, entry: DeclaredCoco, threshold: float
) -> dict[str | None, list[Detected]]:
    numbered = sorted(enumerate(file.annotations), key=lambda item: item[1].score or 0)
    by_image: dict[str | None, list[Detected]] = {}
    for number, detection in numbered:
        if detection.category_id not in entry.categories:
            raise InputError(f"{name}, annotations[{number}]: the protocol does not list its category_id.")
        value = entry.categories[detection.category_id]
        is_sure_enough = detection.score is None or detection.score >= threshold
        if value is None or not is_sure_enough:
            continue
        detected = Detected(
            number=number, value=value, segmentation=detection.segmentation, area=detection.area
        )
        by_image.setdefault(detection.image_id, []).append(detected)
    return by_image


def paint_image(shard: DetectedImage, blobs: Blobs) -> PaintedImage:
    size = shard.crop_size
    width, height = size
    # Kept as runs, since an image may have been cut into thousands of crops.
    objects: dict[str, list[tuple[int, list[int]]]] = {crop: [] for crop in shard.image.crops}
    totals = dict.fromkeys(objects, 0)
    for detected in shard.detections:
        place = f"{shard.name}, annotations[{detected.number}]"
        read = _mask_on_crops if isinstance(detected.segmentation, dict) else _polygons_on_crops
        for crop, pixels in read(detected, shard.image, size, place).items():
            totals[crop] += len(pixels)
            check_object_pixels(totals[crop], f"{shard.name}, crop {crop}")
            if len(pixels):
                objects[crop].append((detected.value, runs_of_object(pixels, size)))

    crops = {}
    for crop, own_objects in objects.items():
        mask = np.full((height, width), shard.uncovered, dtype=np.uint8)
        for value, runs in own_objects:
            np.put(mask, object_of_runs(runs), value)
        listed = PredictedObjects(objects=own_objects).model_dump_json()
        crops[crop] = PaintedCrop(mask=blobs.put(encode_png(mask)), objects=blobs.put(listed.encode()))
    return PaintedImage(crops=crops)


def _crops_near(
    image: CocoImage, size: Size, least: Sequence[float], most: Sequence[float]
) -> dict[str, Corner]:
    """Those that meet the box between these two points."""
    width, height = size
    near = {}
    for crop, (left, top) in image.crops.items():
        meets_across = least[0] < left + width and left <= most[0]
        meets_down = least[1] < top + height and top <= most[1]
        if meets_across and meets_down:
            near[crop] = left, top
    return near


def _mask_on_crops(detected: Detected, image: CocoImage, size: Size, place: str) -> dict[str, Object]:
    down_the_columns = object_of_runs(mask_runs(detected.segmentation, image.size, place))
    if len(down_the_columns) == 0:
        return {}
    _, image_height = image.size
    columns, rows = np.divmod(down_the_columns, image_height)
    least = columns.min(), rows.min()
    most = columns.max(), rows.max()

    width, height = size
    found = {}
    for crop, (left, top) in _crops_near(image, size, least, most).items():
        x = columns - left
        y = rows - top
        is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        found[crop] = np.sort(y[is_inside] * width + x[is_inside])
    return found


def _polygons_on_crops(detected: Detected, image: CocoImage, size: Size, place: str) -> dict[str, Object]:
    """By pixel centres, as labels are. Traced outlines often touch themselves, and are filled as they are."""
    outlines = polygon_outlines(detected.segmentation, "", place)
    outlines = [outline for outline in outlines if len(outline.rings[0]) >= 3]
    if not outlines:
        return {}
    corners = np.concatenate([outline.rings[0] for outline in outlines])
    if np.abs(corners).max() > MAX_COORDINATE:
        raise InputError(f"{place}: has a coordinate beyond {MAX_COORDINATE:,}. Give them in pixels.")
    outlines, _ = with_holes(outlines, detected.area)

    found = {}
    for crop, (left, top) in _crops_near(image, size, corners.min(axis=0), corners.max(axis=0)).items():
        polygons = []
        for outline in outlines:
            polygons.append([_moved(ring, left, top) for ring in outline.rings])
        found[crop] = np.flatnonzero(fill(polygons, None, size))
    return found


def _moved(ring: Sequence[tuple[float, float]], left: int, top: int) -> list[tuple[float, float]]:
    return [(x - left, y - top) for x, y in ring]


PAINT_COCO = Stage(
    name="coco",
    version=1,
    arguments=DetectedImage,
    result=PaintedImage,
    compute=paint_image,
    label=lambda shard: f"{shard.name}, image {shard.image.id}",
    checks_input=True,
)
