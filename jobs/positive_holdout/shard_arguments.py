"""Cutting a study into the arguments of its shards."""

from collections.abc import Sequence

from jobs.inference.declared import DeclaredCrop, prediction_files
from jobs.inference.predictions import Predictions, Source
from jobs.inference.spec import Declared, Model, ModelSettings, Onnx, OnnxModel
from jobs.positive_holdout.frozen import FROZEN, Cohort
from jobs.positive_holdout.pins import checkpoint_name
from jobs.positive_holdout.protocol import Protocol
from jobs.positive_holdout.shards import IDENTITIES, Opinion, PredictedCrop, Reference, ReviewedCrop
from jobs.positive_holdout.study import Study
from jobs.runtime import Inputs, Run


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
            complete_labels=study.protocol.complete_labels,
            no_data=record.no_data_runs,
        )
        for record in study.selected
    ]


def _source(inputs: Inputs, protocol: Protocol, role: str, crops: Sequence[str]) -> Source:
    entry = protocol.models.get(role)
    if isinstance(entry, Declared):
        return [
            DeclaredCrop(
                name=name,
                raster=inputs.digest(name),
                size=protocol.crop_size,
                values=entry.values,
                threshold=protocol.threshold,
            )
            for name in prediction_files(inputs, checkpoint_name(role), crops).values()
        ]
    settings = ModelSettings(
        checkpoint=protocol.checkpoint_sha256[role],
        threshold=protocol.threshold,
        size=protocol.crop_size,
        batch_size=protocol.batch_size,
    ).model_dump()
    return (
        OnnxModel(**settings, description=entry)
        if isinstance(entry, Onnx)
        else Model(**settings, architecture=entry)
    )


def sources_of(inputs: Inputs, protocol: Protocol, crops: Sequence[str]) -> dict[str, Source]:
    """Where each model's predictions for these crops come from, by its input name."""
    return {checkpoint_name(role): _source(inputs, protocol, role, crops) for role in protocol.roles}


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
