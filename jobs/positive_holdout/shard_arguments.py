"""Cutting a study into the arguments of its shards."""

from jobs.inference.spec import Model
from jobs.inference.stages import Predictions
from jobs.positive_holdout.frozen import FROZEN, Cohort
from jobs.positive_holdout.pins import checkpoint_name
from jobs.positive_holdout.protocol import Protocol
from jobs.positive_holdout.shards import IDENTITIES, Opinion, PredictedCrop, Reference, ReviewedCrop
from jobs.positive_holdout.study import Study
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


def crops_to_freeze(study: Study) -> list[ReviewedCrop]:
    opinions: dict[str, list[Opinion]] = {record.id: [] for record in study.selected}
    for name, review in study.reviews.items():
        for sample in review.samples:
            opinions[sample.id].append(Opinion(review=name, reviewer=review.reviewer, sample=sample))
    return [
        ReviewedCrop(
            image_name=study.candidates.name(record.image),
            image=record.image_sha256,
            size=study.protocol.crop_size,
            opinions=opinions[record.id],
            minimum_positive_pixels=study.protocol.minimum_positive_pixels,
        )
        for record in study.selected
    ]


def models_of(protocol: Protocol) -> dict[str, Model]:
    return {
        checkpoint_name(role): Model(
            checkpoint=protocol.checkpoint_sha256[role],
            architecture=protocol.models.get(role),
            threshold=protocol.threshold,
            size=protocol.crop_size,
            batch_size=protocol.batch_size,
        )
        for role in protocol.roles
    }


def crops_to_score(cohort: Cohort, predictions: Predictions) -> list[PredictedCrop]:
    return [
        PredictedCrop(
            id=record.id,
            image=record.image_sha256,
            mask_name=f"{FROZEN}/{record.mask}",
            mask=record.mask_sha256,
            size=cohort.protocol.crop_size,
            predictions=[predictions.masks[checkpoint_name(role)][index] for role in cohort.protocol.roles],
        )
        for index, record in enumerate(cohort.eligible)
    ]
