"""Writes the freeze report: the pins, each crop's decision, and what the freeze could not establish."""

from collections.abc import Sequence

from jobs.formats.snapshot import Record
from jobs.notes import Note
from jobs.positive_holdout import wordings
from jobs.positive_holdout.freeze.freeze_report import (
    Code,
    CropDecision,
    FreezeReport,
    Rasterisation,
    ReferenceOverlap,
)
from jobs.positive_holdout.freeze.stage import FrozenCrop
from jobs.positive_holdout.freeze.study import PROTOCOL, REVIEWS, Study
from jobs.positive_holdout.labels.consensus import RULES
from jobs.positive_holdout.labels.reviews import import_warnings
from jobs.positive_holdout.rulings.reporting import report_rulings
from jobs.positive_holdout.separation.identity import footprints_of
from jobs.positive_holdout.separation.leakage import Separation, nearest_of_all
from jobs.positive_holdout.separation.overlaps import crops_that_overlap_another, overlap_note
from jobs.runtime import Run


def findings_of(
    run: Run,
    study: Study,
    dataset_fingerprint: str,
    crops: Sequence[FrozenCrop],
    separations: Sequence[Separation],
) -> FreezeReport:
    protocol = study.protocol
    distances = nearest_of_all(separations)
    decisions = []
    for index, record in enumerate(study.selected):
        metres = distances[index] if distances else None
        decisions.append(_decision(record, crops[index], metres))
    overlaps = _reference_overlaps(study, separations)
    limitations = _limitations(study, overlaps)

    return FreezeReport(
        ok=True,
        purpose=protocol.purpose,
        dataset_fingerprint=dataset_fingerprint,
        protocol_sha256=study.evidence[PROTOCOL],
        candidate_dataset_fingerprint=protocol.candidate_dataset_fingerprint,
        negative_holdout_dataset_fingerprint=protocol.negative_holdout_dataset_fingerprint,
        acquisition_protocol_sha256=protocol.acquisition_protocol_sha256,
        reference_dataset_fingerprints=protocol.reference_dataset_fingerprints,
        reference_coordinate_sha256=_coordinate_hashes(study),
        reference_records=sum(separation.records for separation in separations),
        selected_ids=protocol.selected_ids,
        reviewed_evaluation_ids=[decision.id for decision in decisions if decision.eligible],
        checkpoint_sha256=protocol.checkpoint_sha256,
        minimum_positive_pixels=protocol.minimum_positive_pixels,
        frozen_before_predictions=protocol.frozen_before_predictions,
        model_predictions_used_for_labels=protocol.model_predictions_used_for_labels,
        human_review_claimed=protocol.human_review_claimed,
        training_use_allowed=protocol.training_use_allowed,
        minimum_reference_distance_required_m=study.buffer_metres,
        minimum_reference_distance_observed_m=min(distances, default=None),
        reference_overlaps=overlaps,
        reviewers=[review.reviewer for review in study.reviews.values()],
        reviewer_type=protocol.annotation_schema.reviewer_type,
        review_sha256=_review_hashes(study),
        rulings=report_rulings(protocol, study.rulings, [crop.rulings for crop in crops]),
        rasterisation=_rasterisation(run, study, crops),
        candidate_records=len(study.candidates.records),
        limitations=list(limitations),
        limitation_codes=[Code.of(note) for note in limitations],
        decisions=decisions,
    )


def _decision(record: Record, crop: FrozenCrop, nearest_metres: float | None) -> CropDecision:
    pixels = record.width * record.height
    return CropDecision(
        id=record.id,
        eligible=crop.eligible,
        positive_pixels=crop.positive_pixels,
        background_pixels=crop.background_pixels,
        ignored_pixels=pixels - crop.positive_pixels - crop.background_pixels,
        nearest_reference_center_m=nearest_metres,
        reason=crop.deferral,
        reason_code=Code.of(crop.deferral) if crop.deferral else None,
        positive_agreement=crop.positive_agreement,
        background_agreement=crop.background_agreement,
        class_pixels=crop.class_pixels,
        rulings=crop.rulings,
    )


def _coordinate_hashes(study: Study) -> list[str | None]:
    """In the order in which the protocol lists the references."""
    hashes = {reference.fingerprint: reference.coordinate_hash for reference in study.references}
    return [hashes[pinned] for pinned in study.protocol.reference_dataset_fingerprints]


def _review_hashes(study: Study) -> dict[str, str]:
    hashes = {}
    for name in study.reviews:
        file = name.removeprefix(f"{REVIEWS}/")
        hashes[file] = study.evidence[file]
    return hashes


def _rasterisation(run: Run, study: Study, crops: Sequence[FrozenCrop]) -> Rasterisation:
    schema = study.protocol.annotation_schema.review_schema_version
    rule = RULES[schema]()
    libraries = sorted({crop.library for crop in crops})  # workers may have different versions
    return Rasterisation(
        rule=rule,
        rule_code=Code.of(rule),
        library=run.remember("rasteriser", ", ".join(libraries)),
    )


def _reference_overlaps(study: Study, separations: Sequence[Separation]) -> list[ReferenceOverlap]:
    overlaps = []
    for reference, separation in zip(study.references, separations, strict=True):
        for overlap in separation.overlaps:
            fields = overlap.model_dump()
            overlaps.append(ReferenceOverlap(**fields, reference_dataset_fingerprint=reference.fingerprint))
    return overlaps


def _limitations(study: Study, overlaps: Sequence[ReferenceOverlap]) -> list[Note]:
    notes = import_warnings(study.reviews.values())
    if overlaps:
        notes.append(overlap_note(overlaps))
    if not study.references:
        notes.append(wordings.NO_REFERENCE())
    elif study.buffer_metres == 0:
        notes.append(wordings.NO_BUFFER())
    if study.prior is None:
        notes.append(wordings.NO_PRIOR())
    if study.protocol.acquisition_protocol_sha256 is None:
        notes.append(wordings.NO_ACQUISITION_RECORD())

    images = {record.image_sha256 for record in study.selected}
    repeats = len(study.selected) - len(images)
    if repeats:
        notes.append(wordings.REPEATED_IMAGES(crops=repeats))
    overlapping = crops_that_overlap_another(footprints_of(study.identities))
    if overlapping:
        notes.append(wordings.CROPS_OVERLAP(crops=len(overlapping), first=overlapping[0]))
    return notes
