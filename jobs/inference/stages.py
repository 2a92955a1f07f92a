"""The two stages on the `gpu` queue: load each model, then predict. torch is imported inside the shards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from jobs.formats.crops import decode_image, decode_mask, encode_png
from jobs.inference.comparison import compare_predictions
from jobs.inference.gpus import require_torch
from jobs.inference.spec import DeviceChoice, Machine, Model
from jobs.runtime import Run, Stage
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


def load(shard: Load, blobs: Blobs) -> Loaded:
    """Settle the device, and find a bad checkpoint once, before any batch is sent."""
    require_torch()
    from jobs.inference import devices, predictor

    machine = devices.resolve(shard.device)
    predictor.load_network(shard.model, blobs, shard.checkpoint_name)
    return Loaded(machine=machine, package_versions=devices.package_versions())


def predict(shard: Batch, blobs: Blobs) -> Predicted:
    require_torch()
    from jobs.inference.predictor import predictor_for

    images = [decode_image(blobs.read(crop.image), crop.name, shard.model.size) for crop in shard.crops]
    masks = predictor_for(shard.model, shard.machine, blobs).masks(
        images, [crop.name for crop in shard.crops]
    )
    return Predicted(masks=[blobs.put(encode_png(mask)) for mask in masks])


def repeat(shard: Batch, recorded: Predicted, blobs: Blobs) -> Rerun:
    """Predict again on this machine, whatever made the record, and compare pixel by pixel."""
    require_torch()
    from jobs.inference import devices
    from jobs.inference.predictor import predictor_for

    names, size = [crop.name for crop in shard.crops], shard.model.size
    predictor = predictor_for(shard.model, devices.resolve("auto"), blobs)
    logits = predictor.logits(
        [decode_image(blobs.read(crop.image), crop.name, size) for crop in shard.crops], names
    )
    masks = [
        decode_mask(blobs.read(digest), name, size, (0, 1))
        for digest, name in zip(recorded.masks, names, strict=True)
    ]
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
    label=lambda shard: (
        f"model {shard.model.checkpoint[:12]} on {', '.join(crop.name for crop in shard.crops)}"
    ),
    recorded=True,
    rerun=repeat,
)


@dataclass(frozen=True)
class Predictions:
    loaded: Loaded
    masks: dict[str, list[str]]  # by the checkpoint's input name, in the order of the crops


def infer(run: Run, models: Mapping[str, Model], crops: Sequence[Crop], device: DeviceChoice) -> Predictions:
    """Each model's prediction for each crop. `models` is keyed by the checkpoints' input names."""
    loads = [Load(checkpoint_name=name, model=model, device=device) for name, model in models.items()]
    loaded = run.map(LOAD, loads)[0]
    batches = [
        (
            name,
            Batch(model=model, machine=loaded.machine, crops=list(crops[start : start + model.batch_size])),
        )
        for name, model in models.items()
        for start in range(0, len(crops), model.batch_size)
    ]
    on_gpu = loaded.machine.device != "cpu"
    results = run.map(
        INFER, [batch for _, batch in batches], per_message=64 if on_gpu else 8, one_process=on_gpu
    )
    masks: dict[str, list[str]] = {name: [] for name in models}
    for (name, _), result in zip(batches, results, strict=True):
        masks[name] += result.masks
    return Predictions(loaded, masks)
