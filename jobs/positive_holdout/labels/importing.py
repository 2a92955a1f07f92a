"""Makes a review of schema 2.0 from an annotation tool's export."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from jobs.formats.annotations.class_labels import with_class_labels
from jobs.formats.annotations.finding import find_export
from jobs.formats.annotations.layering import Layering, Layers
from jobs.formats.annotations.marking import Marking, mark_crops
from jobs.formats.annotations.options import Overlap, Reading
from jobs.formats.annotations.placing import Mark
from jobs.formats.annotations.reading import read_export
from jobs.formats.annotations.shapes import UNPAINTED, Export
from jobs.formats.annotations.strays import check_none_misnamed
from jobs.formats.documents import MAX_DOCUMENT_BYTES, validate
from jobs.formats.kits.description import UNSCORED
from jobs.formats.snapshot import Record
from jobs.formats.transformations import Places
from jobs.positive_holdout.labels.class_importing import ClassImport, import_classes
from jobs.positive_holdout.labels.imported_pixels import pixels_with_data, region_of
from jobs.positive_holdout.labels.instances import INSTANCES_KEPT, region_with_instances
from jobs.positive_holdout.labels.schemas import ExactReview, ExactSample
from jobs.positive_holdout.protocol.schema import ReviewerType
from services.errors import InputError, Problems

Missing = Literal["refuse", "empty", "defer"]


@dataclass(frozen=True)
class ReviewRules:
    reading: Reading
    match: Path | None
    missing: Missing
    overlap: Overlap


@dataclass(frozen=True)
class Imported:
    samples: list[ExactSample]
    record: dict[str, object]  # what the review keeps of how it was made
    export: Export
    marking: Marking
    unmapped: list[str]  # the labels that nobody mapped
    target_under: Counter[str]  # the target's pixels that lie under each of those
    missing: list[str]  # the crops that the export does not cover
    target_pixels: dict[str, int]  # by crop, without the deferred ones
    of_classes: ClassImport | None = None


def _count_skipped(export: Export, marking: Marking) -> list[str]:
    """Counts the shapes that mark nothing. Returns the labels that nobody mapped."""
    unmapped = set()
    for shape in export.shapes():
        label = shape.label
        if label in marking.kinds:
            is_outside = shape not in marking.placer.placed
            export.skipped["shapes outside the snapshot"] += is_outside
        elif label != UNPAINTED or not export.is_masks:
            unmapped.add(label)
            export.skipped[f"shapes labelled {label[:60]!r}"] += 1
    export.skipped["boxes"] += marking.placer.skipped_boxes
    export.skipped = +export.skipped  # without the counts of 0
    return sorted(unmapped)


def _labelled(record: Record, layers: Layers, marks: Sequence[Mark]) -> ExactSample:
    of_target = [mark for mark in marks if mark.kind == "positive"]
    return ExactSample(
        id=record.id,
        image_sha256=record.image_sha256,
        full_image_inspected=True,
        decision="approve-positive",
        positive=region_with_instances(layers.positive, of_target, record.size),
        background=region_of(layers.background),
        ignore=region_of(layers.ignore),
    )


def _deferred(record: Record) -> ExactSample:
    return ExactSample(
        id=record.id,
        image_sha256=record.image_sha256,
        full_image_inspected=False,
        decision="defer",
        notes="The export does not cover this image.",
    )


def _scored_target(record: Record, layers: Layers) -> int:
    """How many pixels the target has, where the image has data."""
    return int(np.count_nonzero(layers.scored_target() & pixels_with_data(record)))


def _samples(
    records: Sequence[Record], marking: Marking, layering: Layering, deferred: set[str]
) -> tuple[list[ExactSample], dict[str, int]]:
    """A sample for each crop, and the target's pixels on each that is not deferred."""
    problems = Problems()
    samples = []
    target_pixels = {}
    for record in records:
        if record.id in deferred:
            samples.append(_deferred(record))
            continue
        with problems.collect():
            marks = marking.placer.marks.get(record.id, [])
            layers = layering.flatten(marks, record.size, record.id)
            target_pixels[record.id] = _scored_target(record, layers)
            samples.append(_labelled(record, layers, marks))
    problems.raise_any()
    layering.check_nothing_erased()
    return samples, target_pixels


def _map_crss(export: Export) -> list[str]:
    return list(dict.fromkeys(sheet.crs for sheet in export.sheets if sheet.crs))


def _transformations(export: Export, records: Sequence[Record]) -> list[object]:
    if not export.is_map:
        return []
    places = Places(records)
    found: list[object] = []
    for crs in _map_crss(export):
        for transformation in places.transformations_from(crs):
            found.append(transformation.model_dump(mode="json"))
    return found


def _image_hashes(records: Sequence[Record]) -> set[str]:
    """Of the crops, and of the files that they were cut from."""
    hashes = set()
    for record in records:
        hashes.add(record.image_sha256)
        if record.imported_from:
            hashes.add(record.imported_from.sha256)
    return hashes


def import_labels(source: Path, records: Sequence[Record], rules: ReviewRules) -> Imported:
    how = rules.reading
    found = find_export(source, _image_hashes(records))
    if how.classes:
        how = with_class_labels(how, of_masks=found.family == "masks")
    export, digests = read_export(source, found, how)
    marking = mark_crops(export, records, how, rules.match, str(source))
    unmapped = _count_skipped(export, marking)

    uncovered = [record for record in records if record.id not in marking.covered]
    missing = [record.id for record in uncovered]
    if missing and rules.missing != "defer":
        check_none_misnamed(marking.strays, uncovered)
    if missing and rules.missing == "refuse":
        raise InputError(
            f"{source}: says nothing of {len(missing):,} of {len(records):,} crops, such as {missing[0]}. "
            "Give --missing empty if the reviewer saw them and found nothing, --missing defer if not, "
            "or --match if they have other names."
        )
    deferred = set(missing) if rules.missing == "defer" else set()
    layering = Layering(rules.overlap, str(source))
    of_classes = None
    if how.classes:
        covered = [record for record in records if record.id not in deferred]
        of_classes = import_classes(export, marking, covered, how, rules.overlap, str(source))
        samples = [of_classes.samples.get(record.id) or _deferred(record) for record in records]
        target_pixels: dict[str, int] = {}
    else:
        samples, target_pixels = _samples(records, marking, layering, deferred)

    record: dict[str, object] = {
        "format": export.format,
        "sha256": digests,
        "crs": ", ".join(_map_crss(export)) or None,
        "labels": dict(sorted(marking.kinds.items())),
        "skipped": export.skipped,
        "repaired_polygons": len(marking.placer.repaired),
        "missing": rules.missing if missing else None,
        "overlap": rules.overlap,
        INSTANCES_KEPT: True,
    }
    where_they_apply = {
        "transformations": _transformations(export, records),
        "filled_boxes": len(marking.placer.filled_boxes),
        "boxes": how.boxes,
        "nested": how.nested,
        "layers": list(how.layers),
        "mask_threshold": how.mask_threshold,
        "alpha": how.alpha,
    }
    for key, value in where_they_apply.items():
        if value:
            record[key] = value
    if of_classes:
        record["labels"] = dict.fromkeys(of_classes.labels.ignored, "ignore")
        record["class_labels"] = dict(sorted(of_classes.labels.classes.items()))
        record["unlabelled"] = of_classes.unlabelled_class or UNSCORED
    return Imported(
        samples=samples,
        record=record,
        export=export,
        marking=marking,
        unmapped=unmapped,
        target_under=layering.target_under,
        missing=missing,
        target_pixels=target_pixels,
        of_classes=of_classes,
    )


def review_bytes(imported: Imported, reviewer: str, reviewer_type: ReviewerType) -> bytes:
    """Call it only for a user who has attested that the review was blind."""
    fields = {
        "review_schema_version": "2.0",
        "reviewer": reviewer.strip(),
        "reviewer_type": reviewer_type,
        "model_predictions_used": False,
        "imported_from": imported.record,
        "samples": imported.samples,
    }
    if any(sample.has_instances for sample in imported.samples):
        fields["review_schema_version"] = "2.1"
    if imported.of_classes:
        fields |= {"review_schema_version": "2.1", "classes": imported.of_classes.classes}
    review = validate(fields, ExactReview, "The review")
    # With indentation, a mask would take a line for each run.
    data = review.model_dump_json(exclude_defaults=True).encode() + b"\n"
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(f"The review would be over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    return data
