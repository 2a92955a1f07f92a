"""Gets each pinned model's masks for the crops, in the way that the protocol describes the model."""

from collections.abc import Sequence

from jobs.formats.bands import band_count
from jobs.formats.snapshot import Record
from jobs.inference.model import Model
from jobs.inference.pinning import checkpoint_name
from jobs.inference.predictions import ModelToRun, Predictions, SizedCrop, Source, predict
from jobs.inference.saved.coco_file import read_coco_file
from jobs.inference.saved.coco_stage import images_to_paint
from jobs.inference.saved.files import prediction_files
from jobs.inference.saved.stage import DeclaredCrop, SavedFolder
from jobs.inference.spec import Declared, DeclaredCoco, Description, DeviceChoice
from jobs.inference.stages import Crop
from jobs.positive_holdout.protocol.models import check_checkpoints
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs, Run


def predict_crops(
    run: Run, protocol: Protocol, records: Sequence[Record], folder: str, device: DeviceChoice
) -> Predictions:
    """`folder` is the snapshot that holds the records' images, as messages should name it."""
    check_checkpoints(run.inputs, protocol)
    ids = [record.id for record in records]
    crops = []
    for record in records:
        crop = Crop(f"{folder}/{record.image}", record.image_sha256)
        crops.append(SizedCrop(crop, protocol.size_of(record.id)))

    sources = {}
    for role in protocol.roles:
        sources[checkpoint_name(role)] = source_of(run.inputs, protocol, role, ids)
    return predict(run, sources, crops, device)


def source_of(inputs: Inputs, protocol: Protocol, role: str, ids: Sequence[str]) -> Source:
    """Where one model's predictions for these crops come from."""
    entry = protocol.models.get(role)
    if isinstance(entry, DeclaredCoco):
        name = checkpoint_name(role)
        file = read_coco_file(inputs, name)
        return images_to_paint(file, name, entry, ids, protocol.size_of, protocol.threshold)
    if isinstance(entry, Declared):
        return _saved_folder(inputs, protocol, role, entry, ids)

    if isinstance(entry, Description):  # who said what the output is must not change a shard's key
        entry = entry.model_copy(update={"output_stated": False})
    model = Model(
        checkpoint=protocol.checkpoint_sha256[role],
        description=entry,
        threshold=protocol.threshold,
        size=protocol.crop_size,
        batch_size=protocol.batch_size,
        window=protocol.window,
        class_values=protocol.class_values,
        kept_bands=band_count(protocol.bands),
        keeps_scores=protocol.curves,
    )
    # The highest logit is the highest probability too, so with classes only curves rest on the assumption.
    needs_probabilities = protocol.curves or not protocol.classes
    assumes_logits = needs_probabilities and role in protocol.roles_assumed_to_give_logits
    return ModelToRun(model, assumes_logits=assumes_logits)


def _saved_folder(
    inputs: Inputs, protocol: Protocol, role: str, entry: Declared, ids: Sequence[str]
) -> SavedFolder:
    shards = []
    for crop, name in prediction_files(inputs, checkpoint_name(role), ids).items():
        shard = DeclaredCrop(
            name=name,
            role=role,
            raster=inputs.digest(name),
            size=protocol.size_of(crop),
            values=entry.values,
            nodata=entry.nodata,
            threshold=protocol.threshold,
            class_values=protocol.class_values,
            keeps_scores=protocol.curves and role in protocol.roles_with_scores,
        )
        shards.append(shard)
    return SavedFolder(role, shards, protocol.threshold)
