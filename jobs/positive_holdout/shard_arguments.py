"""Cutting a study into the arguments of its shards."""

from collections.abc import Mapping, Sequence

from jobs.formats.snapshot import Record
from jobs.inference.predictions import Predictions
from jobs.positive_holdout.freeze.cohort import FREEZE_REPORT, FROZEN, Cohort
from jobs.positive_holdout.freeze.study import Study
from jobs.positive_holdout.labels.reviews import review_file
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.labels.stages import ClaimedCrop, Labels, Opinion, ReviewedCrop
from jobs.positive_holdout.protocol.pins import checkpoint_name
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.shards import IDENTITIES, PredictedCrop, Reference
from jobs.runtime import Run


def references_of(run: Run, study: Study) -> list[Reference]:
    crops = run.blobs.put(IDENTITIES.dump_json(study.identities))
    return [
        Reference(
            folder=reference.folder,
            files={name: run.inputs.take(name) for name in run.inputs.names(reference.folder)},
            crops=crops,
            buffer_metres=study.buffer_metres,
        )
        for reference in study.references
    ]


def _labels(records: Sequence[Record], reviews: Mapping[str, Review], protocol: Protocol) -> list[Labels]:
    opinions: dict[str, list[Opinion]] = {record.id: [] for record in records}
    for name, review in reviews.items():
        for sample in review.samples:
            opinions[sample.id].append(Opinion(review=name, reviewer=review.reviewer, sample=sample))
    return [
        Labels(
            size=protocol.crop_size,
            opinions=opinions[record.id],
            minimum_positive_pixels=protocol.minimum_positive_pixels,
            complete=protocol.complete_labels,
            no_data=record.no_data_runs,
        )
        for record in records
    ]


def crops_to_freeze(study: Study) -> list[ReviewedCrop]:
    return [
        ReviewedCrop(image_name=study.candidates.name(record.image), image=record.image_sha256, labels=labels)
        for record, labels in zip(
            study.selected, _labels(study.selected, study.reviews, study.protocol), strict=True
        )
    ]


def crops_to_confirm(cohort: Cohort) -> list[ClaimedCrop]:
    records, masks = list(cohort.records.values()), {each.id: each.mask_sha256 for each in cohort.eligible}
    reviews = {f"{FROZEN}/provenance/{review_file(index)}": each for index, each in enumerate(cohort.reviews)}
    return [
        ClaimedCrop(
            place=f"{FROZEN}/{FREEZE_REPORT}, sample {record.id}", mask=masks.get(record.id), labels=labels
        )
        for record, labels in zip(records, _labels(records, reviews, cohort.protocol), strict=True)
    ]


def crops_to_score(cohort: Cohort, predictions: Predictions) -> list[PredictedCrop]:
    return [
        PredictedCrop(
            id=record.id,
            image=record.image_sha256,
            mask_name=f"{FROZEN}/{record.mask}",
            mask=record.mask_sha256,
            size=cohort.protocol.crop_size,
            georeference=record.georeference,
            predictions=[predictions.masks[checkpoint_name(role)][index] for role in cohort.protocol.roles],
        )
        for index, record in enumerate(cohort.eligible)
    ]
