"""The two stages of a torch model, on the `gpu` queue. torch is imported inside the shards."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from jobs.formats.crops import Pixels, decode_image, decode_mask, encode_png
from jobs.inference.comparison import compare_predictions
from jobs.inference.extras import require_extra
from jobs.inference.spec import DeviceChoice, Machine, Model, ModelSettings
from jobs.runtime import Stage
from jobs.runtime.job import Rerun
from services.blobs import Blobs
from services.digests import Digest


class Load(BaseModel, frozen=True):
    checkpoint_name: str  # for messages
    model: Model
    device: DeviceChoice


class Loaded(BaseModel, frozen=True):
    machine: Machine
    package_versions: dict[str, str]


class Crop(NamedTuple):
    name: str  # for messages
    image: Digest


class Batch(BaseModel, frozen=True):
    model: Model
    machine: Machine
    crops: list[Crop]


class Predicted(BaseModel, frozen=True):
    masks: list[Digest]  # PNGs of 0 and 1


def images_of(crops: Sequence[Crop], model: ModelSettings, blobs: Blobs) -> list[Pixels]:
    return [decode_image(blobs.read(crop.image), crop.name, model.size) for crop in crops]


def masks_of(predicted: Predicted, names: Sequence[str], model: ModelSettings, blobs: Blobs) -> list[Pixels]:
    pairs = zip(predicted.masks, names, strict=True)
    return [decode_mask(blobs.read(digest), name, model.size, (0, 1)) for digest, name in pairs]


def batch_label(model: ModelSettings, crops: Sequence[Crop]) -> str:
    return f"model {model.checkpoint[:12]} on {', '.join(crop.name for crop in crops)}"


def load(shard: Load, blobs: Blobs) -> Loaded:
    """Settle the device, and find a bad checkpoint once, before any batch is sent."""
    require_extra("inference")
    from jobs.inference import devices, predictor

    machine = devices.resolve(shard.device)
    predictor.load_network(shard.model, blobs, shard.checkpoint_name)
    return Loaded(machine=machine, package_versions=devices.package_versions())


def predict(shard: Batch, blobs: Blobs) -> Predicted:
    require_extra("inference")
    from jobs.inference.predictor import predictor_for

    images = images_of(shard.crops, shard.model, blobs)
    masks = predictor_for(shard.model, shard.machine, blobs).masks(
        images, [crop.name for crop in shard.crops]
    )
    return Predicted(masks=[blobs.put(encode_png(mask)) for mask in masks])


def repeat(shard: Batch, recorded: Predicted, blobs: Blobs) -> Rerun:
    """Predict again on this machine, whatever made the record, and compare pixel by pixel."""
    require_extra("inference")
    from jobs.inference import devices
    from jobs.inference.predictor import predictor_for

    names = [crop.name for crop in shard.crops]
    predictor = predictor_for(shard.model, devices.resolve("auto"), blobs)
    logits = predictor.logits(images_of(shard.crops, shard.model, blobs), names)
    masks = masks_of(recorded, names, shard.model, blobs)
    return compare_predictions(shard.model, names, logits.numpy(), predictor.threshold(logits), masks)


LOAD = Stage(
    "load",
    version=1,
    arguments=Load,
    result=Loaded,
    compute=load,
    queue="gpu",
    label=lambda shard: shard.checkpoint_name,
    checks_input=True,
    once_per_run=True,
    recorded=True,
)
INFER = Stage(
    "infer",
    version=1,
    arguments=Batch,
    result=Predicted,
    compute=predict,
    queue="gpu",
    label=lambda shard: batch_label(shard.model, shard.crops),
    recorded=True,
    rerun=repeat,
)
