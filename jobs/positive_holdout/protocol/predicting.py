"""Gets each pinned model's masks for the crops, in the way that the protocol describes the model."""

from collections.abc import Sequence

from jobs.formats.snapshot import Record
from jobs.inference import predictions
from jobs.inference.declared import DeclaredCrop, prediction_files
from jobs.inference.predictions import Predictions, Source
from jobs.inference.spec import Declared, DeviceChoice, Model, ModelSettings, Onnx, OnnxModel
from jobs.inference.stages import Crop
from jobs.positive_holdout.protocol.pins import check_checkpoints, checkpoint_name
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs, Run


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


def predict_crops(
    run: Run, protocol: Protocol, records: Sequence[Record], folder: str, device: DeviceChoice
) -> Predictions:
    """`folder` is the snapshot that holds the records' images, as messages should name it."""
    check_checkpoints(run.inputs, protocol)
    images = [Crop(f"{folder}/{record.image}", record.image_sha256) for record in records]
    sources = sources_of(run.inputs, protocol, [record.id for record in records])
    return predictions.predict(run, sources, images, device)
