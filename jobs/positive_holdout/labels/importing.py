"""From an annotation tool's export to a review of schema 2.0."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from jobs.formats.annotations.labels import Kind, map_labels
from jobs.formats.annotations.matching import match_sheets
from jobs.formats.annotations.placing import OUTSIDE, CropLabels, Placer
from jobs.formats.annotations.reading import Reading, read_export
from jobs.formats.annotations.shapes import Export
from jobs.formats.documents import MAX_DOCUMENT_BYTES, validate
from jobs.formats.regions import fill, flags_of, runs_fault, runs_of
from jobs.formats.snapshot import Record
from jobs.formats.transformations import Places
from jobs.positive_holdout.labels.schemas import ExactReview, ExactSample, Region
from jobs.positive_holdout.protocol.schema import ReviewerType
from services.errors import InputError, Problems

Missing = Literal["refuse", "empty", "defer"]
Overlap = Literal["refuse", "positive", "ignore"]


@dataclass(frozen=True)
class ReviewRules:
    labels: Mapping[Kind, Sequence[str]]
    reading: Reading
    match: Path | None
    repair: bool
    missing: Missing
    overlap: Overlap


@dataclass(frozen=True)
class Imported:
    """`record` is what the review keeps of how it was made."""

    samples: list[ExactSample]
    record: dict[str, object]
    kinds: dict[str, Kind]
    skipped: Counter[str]
    repaired: list[str]
    missing: list[str]  # the crops that the export does not cover
    target_pixels: dict[str, int]  # by crop, without the deferred ones


def _place(export: Export, records: Sequence[Record], kinds: dict[str, Kind], rules: ReviewRules) -> Placer:
    placer = Placer(kinds, repair=rules.repair)
    if export.crs:
        placer.add_map(export.sheets[0], export.crs, records)
    else:
        pairs = match_sheets(export.sheets, records, rules.match)
        export.skipped["images outside the snapshot"] += len(export.sheets) - len(pairs)
        for sheet, picture in pairs:
            placer.add_image(sheet, picture)
    placer.problems.raise_any()
    for shape in (shape for sheet in export.sheets for shape in sheet.shapes):
        if shape.label in kinds:
            export.skipped[OUTSIDE] += id(shape) not in placer.placed
        elif (export.format, shape.label) != ("masks", "0"):
            export.skipped[f"shapes labelled {shape.label[:60]!r}"] += 1
    if export.crs and export.skipped[OUTSIDE] and not placer.placed:
        raise InputError(
            f"{export.sheets[0].place}: read as {export.crs[:80]}, none of its shapes touches the snapshot. "
            "If its coordinates are in another CRS, give that with --crs."
        )
    return placer


def _sample(record: Record, labels: CropLabels, overlap: Overlap, where: str) -> tuple[ExactSample, int]:
    """The sample, and how many pixels it gives the target where the image has data."""
    kinds: tuple[Kind, ...] = ("positive", "background", "ignore")
    regions = {kind: Region(polygons=labels.polygons[kind], mask=labels.masks.get(kind)) for kind in kinds}
    size = record.width, record.height
    if fault := runs_fault(record.no_data_runs, size):
        raise InputError(f"--dataset, sample {record.id}, no_data_runs: {fault} Import the images again.")
    positive, background, ignored = (fill(each.polygons, each.mask, size) for each in regions.values())
    both = positive & background & ~ignored
    if both.any() and overlap == "refuse":
        y, x = np.argwhere(both)[0]
        raise InputError(
            f"{where}, crop {record.id}: {np.count_nonzero(both):,} pixels, from [{x}, {y}], are both "
            "target and background. Redraw them, or give --overlap positive or --overlap ignore."
        )
    if both.any() and overlap == "positive":
        regions["background"] = Region(mask=runs_of(background & ~positive))
    elif both.any():
        ignored |= both
        regions["ignore"] = Region(mask=runs_of(ignored))
    sample = ExactSample(
        id=record.id,
        image_sha256=record.image_sha256,
        full_image_inspected=True,
        decision="approve-positive",
        positive=regions["positive"],
        background=regions["background"],
        ignore=regions["ignore"],
    )
    return sample, int(np.count_nonzero(positive & ~ignored & ~flags_of(record.no_data_runs, size)))


def _deferred(record: Record) -> ExactSample:
    return ExactSample(
        id=record.id,
        image_sha256=record.image_sha256,
        full_image_inspected=False,
        decision="defer",
        notes="The export does not cover this image.",
    )


def import_labels(source: Path, records: Sequence[Record], rules: ReviewRules) -> Imported:
    export, digests = read_export(source, rules.reading)
    kinds = map_labels(export, rules.labels, str(source))
    placer = _place(export, records, kinds, rules)
    missing = [record.id for record in records if record.id not in placer.labels]
    if missing and rules.missing == "refuse":
        raise InputError(
            f"{source}: says nothing of {len(missing):,} of {len(records):,} crops, such as {missing[0]}. "
            "Give --missing empty if the reviewer saw them and found nothing, --missing defer if not, "
            "or --match if they have other names."
        )
    problems, samples, target_pixels = Problems(), [], {}
    for record in records:
        if record.id not in placer.labels and rules.missing == "defer":
            samples.append(_deferred(record))
            continue
        with problems.collect():
            labels = placer.labels.get(record.id, CropLabels())
            sample, target_pixels[record.id] = _sample(record, labels, rules.overlap, str(source))
            samples.append(sample)
    problems.raise_any()
    how: dict[str, object] = {
        "format": export.format,
        "sha256": digests,
        "crs": export.crs,
        "labels": dict(sorted(kinds.items())),
        "skipped": +export.skipped,
        "repaired_polygons": len(placer.repaired),
        "missing": rules.missing if missing else None,
        "overlap": rules.overlap,
    }
    transformations = Places(records).transformations_from(export.crs) if export.crs else []
    if transformations:
        how["transformations"] = [each.model_dump(mode="json") for each in transformations]
    return Imported(samples, how, kinds, +export.skipped, placer.repaired, missing, target_pixels)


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
    # With indentation, a mask would take a line for each run.
    data = validate(fields, ExactReview, "The review").model_dump_json(exclude_defaults=True).encode() + b"\n"
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(f"The review would be over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    return data
