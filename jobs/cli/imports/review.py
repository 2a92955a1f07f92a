"""`import review`: makes a review from an annotation tool's export."""

import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from jobs.cli.imports.classes import check_overlap, with_classes
from jobs.cli.imports.kits import find_kit
from jobs.cli.imports.summaries import show_review
from jobs.formats.annotations.options import Alpha, Boxes, Nested, Overlap, Reading
from jobs.formats.new_files import write_new_files
from jobs.positive_holdout.freeze.offering import open_snapshot
from jobs.positive_holdout.labels.importing import Missing, ReviewRules, import_labels, review_bytes
from jobs.positive_holdout.labels.kits import crops_of_kit
from services.errors import InputError


def _labels(meaning: str) -> object:
    return Option(metavar="LABEL", help=f"A label, or a mask's value, that {meaning}. Repeat it.")


def _image_fields(pairs: list[str]) -> dict[str, str]:
    fields = {}
    for pair in pairs:
        name, _, field = pair.partition("=")
        if not field:
            raise InputError(f"--image-field {pair}: write it as TO_NAME=FIELD.")
        fields[name] = field
    return fields


def review(
    source: Annotated[Path, Argument(metavar="SOURCE", help="The export, or a kit that holds it.")],
    dataset: Annotated[Path, Option(metavar="SNAPSHOT", help="The images that were labelled.")],
    out: Annotated[Path, Option(metavar="FILE", help="The review to write: a new JSON file.")],
    reviewer: Annotated[
        str | None, Option(metavar="NAME", help="Who labelled the images. Not needed with a kit.")
    ] = None,
    reviewer_type: Annotated[
        Literal["human", "ai"] | None,
        Option(help="Whether a person or a program drew the labels. Not needed with a kit."),
    ] = None,
    kit: Annotated[
        Path | None, Option(metavar="DIR", help="The kit that was labelled, if the export lies elsewhere.")
    ] = None,
    attest_blind: Annotated[
        bool,
        Option(
            "--attest-blind",
            help="Required. You state that the reviewer saw each whole image, and no prediction or review.",
        ),
    ] = False,
    positive: Annotated[list[str] | None, _labels("is the target")] = None,
    background: Annotated[list[str] | None, _labels("is background")] = None,
    ignore: Annotated[list[str] | None, _labels("is not scored")] = None,
    classes: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME=VALUE", help="A class, and its value in a mask. Repeat it."),
    ] = None,
    as_class: Annotated[
        list[str] | None,
        Option(metavar="LABEL=NAME", help="Read a label, value or colour as this class. Repeat it."),
    ] = None,
    unlabelled: Annotated[
        str | None, Option(metavar="NAME", help="The class of pixels that no shape covers, or `ignore`.")
    ] = None,
    repair: Annotated[bool, Option("--repair", help="Mend invalid polygons.")] = False,
    overlap: Annotated[
        Overlap | None,
        Option(help="For pixels marked as target and background, or as two classes. Default: refuse."),
    ] = None,
    missing: Annotated[Missing, Option(help="For crops that the export does not mention.")] = "refuse",
    match: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="A table of the export's `file` and the snapshot's `id`."),
    ] = None,
    label_field: Annotated[str | None, Option(help="The property that holds the label.")] = None,
    crs: Annotated[str | None, Option(help="The labels' CRS, if the file's is absent or wrong.")] = None,
    layer: Annotated[
        list[str] | None, Option(metavar="NAME", help="GeoPackage: a layer to read. Repeat it.")
    ] = None,
    boxes: Annotated[Boxes | None, Option(help="COCO and YOLO: for objects that have only a box.")] = None,
    annotator: Annotated[str | None, Option(metavar="ID", help="Label Studio: whose work to read.")] = None,
    image_field: Annotated[
        list[str] | None,
        Option(metavar="TO_NAME=FIELD", help="Label Studio: the field that holds one of a task's images."),
    ] = None,
    mask_threshold: Annotated[
        float | None, Option(metavar="VALUE", help="Grey values from this one up are the target.")
    ] = None,
    alpha: Annotated[Alpha | None, Option(help="What a mask's transparency means.")] = None,
    nested: Annotated[
        Nested | None, Option(help="COCO and GIS files: for an object's polygon within another.")
    ] = None,
) -> None:
    """Make a review from a GIS file, COCO, LabelMe, Label Studio, YOLO or a folder of masks."""
    if not attest_blind:
        raise InputError(
            "A review must be blind, and only you can say that it was. Give --attest-blind if the reviewer "
            "inspected all of each image, and saw no model's predictions and no other review."
        )
    if mask_threshold is not None and not 0 < mask_threshold < math.inf:
        raise InputError(f"--mask-threshold {mask_threshold:g}: give a value above 0.")
    reading = Reading(
        positive=positive or [],
        background=background or [],
        ignore=ignore or [],
        label_field=label_field,
        layers=layer or [],
        crs=crs,
        annotator=annotator,
        image_fields=_image_fields(image_field or []),
        mask_threshold=mask_threshold,
        alpha=alpha,
        boxes=boxes,
        nested=nested,
        repair=repair,
    )
    returned = find_kit(source, kit)
    if returned:
        source = returned.export
        reviewer = reviewer or returned.kit.reviewer
        reviewer_type = reviewer_type or returned.kit.reviewer_type
        overlap = overlap or returned.kit.legend.overlap
        reading = returned.reading(reading, classes, as_class, unlabelled)
    else:
        reading = with_classes(reading, classes, as_class, unlabelled)
    if reviewer is None:
        raise InputError("Missing option '--reviewer'. Say who labelled the images, or give their --kit.")
    if reviewer_type is None:
        raise InputError("Missing option '--reviewer-type'. Give human or ai.")
    rules = ReviewRules(reading, match, missing, overlap or "refuse")
    check_overlap(rules.overlap, reading)

    records = list(open_snapshot(dataset).stream())
    if returned:
        records = crops_of_kit(returned.kit, returned.folder, records)
    imported = import_labels(source, records, rules)
    if returned:
        returned.check_labels(imported.unmapped)
    write_new_files({out: review_bytes(imported, reviewer, reviewer_type)})
    show_review(out, imported, records)
