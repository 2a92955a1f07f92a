"""Putting the frozen snapshot together from the study and its shards' results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import tomli_w

from jobs.formats.documents import dump_json, dump_json_lines
from jobs.formats.snapshot import CENTRES, DECLARATION, MANIFEST, Centre, Declaration, Record, fingerprint
from jobs.positive_holdout.freeze.cohort import FREEZE_REPORT, Cohort, CropDecision, FreezeReport
from jobs.positive_holdout.freeze.study import PROTOCOL, REFERENCES, REVIEWS, Study
from jobs.positive_holdout.labels.consensus import RULES
from jobs.positive_holdout.labels.stages import FrozenCrop
from jobs.positive_holdout.protocol.schema import DECLARATIONS
from jobs.positive_holdout.separation.leakage import Separation
from jobs.runtime import Run
from services.digests import digest_bytes
from services.errors import GateError, Problems
from services.names import file_name

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")


@dataclass(frozen=True)
class Frozen:
    cohort: Cohort
    files: dict[str, bytes]
    blob_files: dict[str, str]


def _record(record: Record, crop: FrozenCrop) -> Record:
    suffix = PurePosixPath(record.image).suffix.lower()
    return record.model_copy(
        update={
            "image": f"images/{file_name(record.id)}{suffix if suffix in _IMAGE_SUFFIXES else '.img'}",
            "mask": f"masks/{file_name(record.id)}.png",
            "mask_sha256": crop.mask,
            "split": "unassigned" if crop.deferral else "test",
            "annotation_status": "unreviewed" if crop.deferral else "reviewed",
        }
    )


def _declaration(study: Study) -> Declaration:
    parent, licence = study.candidates.declaration, {"annotation_license": study.protocol.annotation_license}
    return Declaration(
        schema_version="1.0",
        dataset_id=f"{parent.dataset_id[:400]}-positive-holdout",
        dataset_version=study.protocol.dataset_version,
        derived_from=[each.fingerprint for each in (study.candidates, study.prior) if each],
        sources={name: source.model_copy(update=licence) for name, source in parent.sources.items()},
    )


def _centres(study: Study) -> list[Centre]:
    recorded = study.candidates.recorded_centres
    return [
        Centre(
            id=crop.id,
            approximate_center=recorded.get(crop.id) or (round(place.longitude, 8), round(place.latitude, 8)),
            center_crs="EPSG:4326",
        )
        for crop in study.identities
        if (place := crop.place)
    ]


def _decision(record: Record, crop: FrozenCrop, nearest_metres: float | None) -> CropDecision:
    return CropDecision(
        id=record.id,
        eligible=crop.deferral is None,
        positive_pixels=crop.positive_pixels,
        background_pixels=crop.background_pixels,
        ignored_pixels=record.width * record.height - crop.positive_pixels - crop.background_pixels,
        nearest_reference_center_m=nearest_metres,
        reason=crop.deferral,
        positive_agreement=crop.positive_agreement,
        background_agreement=crop.background_agreement,
    )


def _limitations(study: Study) -> list[str]:
    """What this freeze could not establish."""
    found = []
    if not study.references:
        found.append("The protocol names no reference snapshot, so leakage from training was not checked.")
    elif not study.buffer_metres:
        found.append(
            "The protocol requires no distance from the references, so a crop may adjoin or overlap one."
        )
    if study.prior is None:
        found.append("The protocol pins no prior holdout, so the selection was not checked against one.")
    if study.protocol.acquisition_protocol_sha256 is None:
        found.append(
            "The protocol pins no acquisition record, so how the candidates were chosen is unchecked."
        )
    images = Counter(record.image_sha256 for record in study.selected)
    if repeats := len(study.selected) - len(images):
        found.append(f"{repeats:,} of the selected crops repeat the image of another, and each counts again.")
    return found


def _report(
    run: Run, study: Study, dataset: str, crops: Sequence[FrozenCrop], separations: Sequence[Separation]
) -> FreezeReport:
    protocol = study.protocol
    measured = [each.nearest_metres for each in separations if each.nearest_metres]
    is_known = measured and len(measured) == len(separations)
    nearest = [min(each[index] for each in measured) if is_known else None for index in range(len(crops))]
    decisions = [_decision(*each) for each in zip(study.selected, crops, nearest, strict=True)]
    review_files = [name.removeprefix(f"{REVIEWS}/") for name in study.reviews]
    coordinates = {reference.fingerprint: reference.coordinate_hash for reference in study.references}
    return FreezeReport(
        ok=True,
        purpose=protocol.purpose,
        dataset_fingerprint=dataset,
        protocol_sha256=study.evidence[PROTOCOL],
        candidate_dataset_fingerprint=protocol.candidate_dataset_fingerprint,
        negative_holdout_dataset_fingerprint=protocol.negative_holdout_dataset_fingerprint,
        acquisition_protocol_sha256=protocol.acquisition_protocol_sha256,
        reference_dataset_fingerprints=protocol.reference_dataset_fingerprints,
        reference_coordinate_sha256=[coordinates[each] for each in protocol.reference_dataset_fingerprints],
        reference_records=sum(each.records for each in separations),
        selected_ids=protocol.selected_ids,
        reviewed_evaluation_ids=[each.id for each in decisions if each.eligible],
        checkpoint_sha256=protocol.checkpoint_sha256,
        minimum_positive_pixels=protocol.minimum_positive_pixels,
        **{name: getattr(protocol, name) for name in DECLARATIONS},
        minimum_reference_distance_required_m=study.buffer_metres,
        minimum_reference_distance_observed_m=min(
            (each for each in nearest if each is not None), default=None
        ),
        reviewers=[review.reviewer for review in study.reviews.values()],
        reviewer_type=protocol.annotation_schema.reviewer_type,
        review_sha256={name: study.evidence[name] for name in review_files},
        rasterisation={
            "rule": RULES[protocol.annotation_schema.review_schema_version],
            "library": run.remember("rasteriser", ", ".join(sorted({crop.library for crop in crops}))),
        },
        candidate_records=len(study.candidates.records),
        limitations=_limitations(study),
        decisions=decisions,
    )


def assemble(
    run: Run, study: Study, crops: Sequence[FrozenCrop], separations: Sequence[Separation]
) -> Frozen:
    if all(crop.deferral for crop in crops):
        problems = Problems()
        problems.add(GateError("No crop is eligible, so nothing is published."))
        problems.extend(
            GateError(f"{one.id}: {crop.deferral}") for one, crop in zip(study.selected, crops, strict=True)
        )
        problems.raise_any()

    records = [_record(record, crop) for record, crop in zip(study.selected, crops, strict=True)]
    declaration = _declaration(study)
    files = {
        DECLARATION: tomli_w.dumps(declaration.model_dump()).encode(),
        MANIFEST: dump_json_lines(records),
        CENTRES: dump_json_lines(_centres(study)),
    }
    report = _report(run, study, fingerprint(files[DECLARATION], files[MANIFEST]), crops, separations)
    files[FREEZE_REPORT] = dump_json(report)

    blob_files = {f"provenance/{name}": digest for name, digest in study.evidence.items()}
    blob_files |= {f"provenance/{name}": run.inputs.digest(name) for name in run.inputs.names(REFERENCES)}
    for record in records:
        blob_files |= {record.image: record.image_sha256, record.mask: record.mask_sha256}
    by_id, reviews = {record.id: record for record in records}, list(study.reviews.values())
    cohort = Cohort(study.protocol, declaration, by_id, reviews, report, digest_bytes(files[FREEZE_REPORT]))
    return Frozen(cohort, files, blob_files)
