"""Reads the flags of `register` that ask for object counts."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from jobs.formats.classes import class_named, is_background
from jobs.formats.documents import load_json, nearest, read_document, validate
from jobs.positive_holdout.labels.instances import lost_instance_faults
from jobs.positive_holdout.labels.schemas import ExactReview
from jobs.positive_holdout.protocol.objects import ObjectRules
from jobs.positive_holdout.protocol.schema import Protocol
from services.errors import InputError, Problems


def objects_setting(
    is_asked_for: bool,
    match_iou: float | None,
    minimum_pixels: int | None,
    names: Sequence[str] | None,
    classes: Mapping[str, int] | None,
) -> ObjectRules | None:
    """`names` are those given to --object-class."""
    if not is_asked_for:
        given = {"--match-iou": match_iou, "--minimum-object-pixels": minimum_pixels, "--object-class": names}
        for flag, value in given.items():
            if value is not None:
                raise InputError(f"{flag}: is a rule for counting objects. Give --objects too.")
        return None

    if match_iou is None:
        match_iou = ObjectRules().match_iou
    if not 0 <= match_iou < 1:
        raise InputError(f"--match-iou {match_iou:g}: give a share from 0 to under 1, such as 0.5.")
    if minimum_pixels is not None and minimum_pixels < 0:
        raise InputError(f"--minimum-object-pixels {minimum_pixels}: give 0 or more.")
    return ObjectRules(
        match_iou=match_iou,
        minimum_pixels=minimum_pixels or 0,
        classes=_counted_classes(names, classes),
    )


def _counted_classes(names: Sequence[str] | None, classes: Mapping[str, int] | None) -> list[str] | None:
    if not classes:
        if names:
            raise InputError("--object-class: chooses among the classes of --class, and there are none.")
        return None
    if not names:
        return [name for name in classes if not is_background(name)]

    chosen = set()
    for name in names:
        found = class_named(name, classes)
        if found is None:
            raise InputError(f"--object-class {name[:100]}: is no --class.{nearest(name, classes)}")
        chosen.add(found)
    return [name for name in classes if name in chosen]


def check_objects_can_be_counted(protocol: Protocol, reviews: Sequence[Path]) -> None:
    """Reviews that are made later are checked by the freeze."""
    rules = protocol.objects
    if rules is None:
        return
    crop_pixels = max(math.prod(size) for size in protocol.crop_sizes)
    if rules.minimum_pixels > crop_pixels:
        raise InputError(
            f"--minimum-object-pixels {rules.minimum_pixels}: a whole crop has {crop_pixels:,}. Give fewer."
        )
    problems = Problems()
    for path in reviews:
        if not path.is_file():
            continue
        data = read_document(path)
        document = load_json(data, str(path))
        if isinstance(document, dict) and document.get("review_schema_version") == "2.0":
            review = validate(document, ExactReview, str(path))
            problems.extend(lost_instance_faults(review, str(path)))
    problems.raise_any()
