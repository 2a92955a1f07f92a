"""Works out what the ids of a file of COCO predictions stand for, so that the protocol can record it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND
from jobs.formats.documents import MAX_DOCUMENT_BYTES, parse_json
from jobs.formats.snapshot import Record
from jobs.inference.saved.coco_file import Catalogue, CocoFile
from jobs.inference.spec import COCO, DeclaredCoco
from jobs.positive_holdout.register.coco_categories import (
    category_names,
    uncovered_class,
    values_of_classes,
    values_of_target,
)
from jobs.positive_holdout.register.coco_images import NAME_THE_IMAGES, place_images
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError


class CocoFlags(BaseModel, frozen=True):
    catalogue: Path | None = None  # --prediction-images
    category: str | None = None  # --prediction-category


def is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def describe_coco(
    file: CocoFile, where: str, flags: CocoFlags, crops: Sequence[Record], classes: Mapping[str, int] | None
) -> DeclaredCoco:
    catalogue = _catalogue(file, where, flags.catalogue)
    names = category_names(file, catalogue, where)
    if classes:
        categories = values_of_classes(names, classes, flags.category, where)
        uncovered = uncovered_class(categories, classes, where)
    else:
        categories = values_of_target(names, flags.category, where)
        uncovered = BACKGROUND
    images = place_images(file, catalogue, crops, where)
    return DeclaredCoco(format=COCO, images=images, categories=categories, uncovered=uncovered)


def _catalogue(file: CocoFile, where: str, path: Path | None) -> Catalogue:
    """A whole file speaks for itself, so one flag can serve all the lists of results."""
    catalogue: Catalogue = file
    if path and not file.images:
        inputs = LocalInputs()
        inputs.add_file("catalogue", path)
        where = str(path)
        catalogue = parse_json(inputs.read("catalogue", MAX_DOCUMENT_BYTES), Catalogue, where)
        if not catalogue.images:
            raise InputError(f"{where}: lists no `images`. {NAME_THE_IMAGES}")

    for kind, items in (("images", catalogue.images), ("categories", catalogue.categories)):
        for shared, times in Counter(item.id for item in items).items():
            if times > 1:
                raise InputError(f"{where}: {times} {kind} have the id {shared[:100]}. Export it again.")
    return catalogue
