"""Reads a model's predictions in COCO's format: a whole file, or a list of results."""

from typing import Annotated

from pydantic import BeforeValidator, JsonValue

from jobs.formats.annotations.shapes import Exported
from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_json, validate
from jobs.formats.regions import without_point
from jobs.runtime import Inputs
from services.errors import InputError

Id = Annotated[str, BeforeValidator(without_point)]  # 7, 7.0 and "7" are one id


class Image(Exported, frozen=True):
    id: Id
    file_name: str
    width: int | None = None
    height: int | None = None


class Category(Exported, frozen=True):
    id: Id
    name: str


class Catalogue(Exported, frozen=True):
    """What a file's ids stand for. A list of results has none."""

    images: list[Image] = []
    categories: list[Category] = []


class Detection(Exported, frozen=True):
    image_id: Id
    category_id: Id
    segmentation: JsonValue = None
    area: JsonValue = None  # it tells a hole from a part
    score: float | None = None


class CocoFile(Catalogue, frozen=True):
    annotations: list[Detection]


def read_coco_file(inputs: Inputs, name: str) -> CocoFile:
    where = inputs.where(name)
    document = load_json(inputs.read(name, MAX_DOCUMENT_BYTES), where)
    if isinstance(document, list):
        document = {"annotations": document}
    if not isinstance(document, dict) or "annotations" not in document:
        raise InputError(
            f"{where}: is neither a COCO file with `annotations` nor a list of COCO results. "
            "If it describes a saved model, name its folder."
        )
    file = validate(document, CocoFile, where)
    _check_scores(file, where)
    _check_outlines(file, where)
    return file


def _check_scores(file: CocoFile, where: str) -> None:
    """With no score at all, the model's maker has applied a threshold already."""
    if all(detection.score is None for detection in file.annotations):
        return
    for number, detection in enumerate(file.annotations):
        place = f"{where}, annotations[{number}]"
        if detection.score is None:
            raise InputError(f"{place}: has no score, and others have. Give one to all, or to none.")
        if not 0 <= detection.score <= 1:
            raise InputError(f"{place}, score: is {detection.score:g}. Save probabilities, from 0 to 1.")


def _check_outlines(file: CocoFile, where: str) -> None:
    """Among outlines, an empty list is a mask with no pixel, which some models give."""
    has_outlines = any(detection.segmentation for detection in file.annotations)
    for number, detection in enumerate(file.annotations):
        if detection.segmentation is None or not has_outlines:
            raise InputError(
                f"{where}, annotations[{number}]: has no segmentation. A box would be scored against "
                "the labels' outlines, so save polygons or run-length masks."
            )
