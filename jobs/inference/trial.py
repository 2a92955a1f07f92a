"""Tries a device with a built-in network: do its predictions agree with the CPU's, and how quick is it?

The crops go through the very stage and pipeline that a run uses, in a temporary store. It needs torch.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save

from jobs.formats.crops import Pixels, decode_mask, encode_png
from jobs.inference.backends import backend_named, pytorch
from jobs.inference.batches import normalise
from jobs.inference.decisions import LOGIT_MARGIN, compare_predictions
from jobs.inference.interface import Floats, Form
from jobs.inference.machines import choose_machine
from jobs.inference.model import Model
from jobs.inference.predictor import batch_of, load_predictor
from jobs.inference.pytorch.networks import assemble, build
from jobs.inference.spec import TORCH, Architecture, Device, DeviceChoice
from jobs.inference.stages import INFER, Batch, Crop, Outputs, infer_stage
from jobs.runtime.computing import Computer
from jobs.runtime.shards import StagePlan
from services.blobs import Blobs
from services.scratch import scratch_folder
from services.store import DirectoryStore, Store

NETWORK = Architecture(architecture="Unet", encoder="resnet18")
BATCH_SIZE = 2
CROPS = 128  # as many as one message to a GPU holds


@dataclass(frozen=True)
class Trial:
    device: Device
    form: Form | None
    logit_difference: float  # the largest, from the eager network on the CPU
    agrees: bool
    crops_a_second: float
    busy_share: float  # of the time, in forward passes and the copies to and from the device
    fed_a_second: float  # crops, if the forward pass took no time


def try_device(choice: DeviceChoice, images: Sequence[Pixels]) -> Trial:
    """`images` are a few square crops. Raises InputError for a missing device."""
    machine = choose_machine(backend_named(TORCH), choice)
    weights = _random_weights(images)
    side = len(images[0])
    with scratch_folder("trial") as folder:
        store = DirectoryStore(folder)
        with Blobs(store) as blobs:
            checkpoint = blobs.put(weights)
            model = Model(
                checkpoint=checkpoint,
                description=NETWORK,
                threshold=0.5,
                size=(side, side),
                batch_size=BATCH_SIZE,
            )
            crops = _store_crops(images, blobs)
            batches = []
            for start in range(0, CROPS, BATCH_SIZE):
                batches.append(Batch(model=model, machine=machine, crops=crops[start : start + BATCH_SIZE]))
            difference, agrees = _compare_with_eager(batches[0], weights, blobs)
            form = load_predictor(model, machine.device, blobs).form

        seconds, forward_seconds = _time_pipeline(store, batches, "trial", INFER.work)
        feeding_seconds, _ = _time_pipeline(store, batches, "feeding", _blue_less_red)
    return Trial(
        device=machine.device,
        form=form,
        logit_difference=difference,
        agrees=agrees,
        crops_a_second=CROPS / seconds,
        busy_share=forward_seconds / seconds,
        fed_a_second=CROPS / feeding_seconds,
    )


def _random_weights(images: Sequence[Pixels]) -> bytes:
    """Batch norm is fitted to the images. That gives logits of an ordinary size, and of both signs."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = build(NETWORK, "The built-in network")
        batch = torch.from_numpy(normalise(images, NETWORK.mean, NETWORK.std))
        torch.optim.swa_utils.update_bn([batch], network)
    return save(network.state_dict())


def _store_crops(images: Sequence[Pixels], blobs: Blobs) -> list[Crop]:
    """Each is shifted, so that no two are the same file and each must be decoded."""
    crops = []
    for number in range(CROPS):
        image = np.roll(images[number % len(images)], number, axis=1)
        crops.append(Crop(f"crop {number}", blobs.put(encode_png(image))))
    return crops


def _compare_with_eager(shard: Batch, weights: bytes, blobs: Blobs) -> tuple[float, bool]:
    """The masks are judged as `verify --rerun` would judge them."""
    model = shard.model
    eager = assemble(NETWORK, load(weights), "The built-in network")
    batch = np.ascontiguousarray(batch_of(model, shard.images(blobs)))
    expected = pytorch.forward(eager, batch)
    difference = float(np.abs(shard.outputs(blobs) - expected).max())

    masks = []
    for digest in INFER.in_turn(shard, blobs).masks:
        masks.append(decode_mask(blobs.read(digest), "A prediction", model.size, model.mask_values))
    faults = compare_predictions(model, shard.names, expected, masks).faults
    return difference, difference <= LOGIT_MARGIN and not faults


def _blue_less_red(shard: Batch, batch: Floats, blobs: Blobs) -> Outputs:
    """Stands in for a network that takes no time, and gives masks that are worth encoding."""
    return Outputs(batch[:, 2:] - batch[:, :1] - np.float32(0.7), form=None)


def _time_pipeline(store: Store, batches: Sequence[Batch], name: str, forward: Any) -> tuple[float, float]:
    """The seconds that the batches take as one message, and how many of them `forward` takes."""
    forward_seconds = []

    def timed_forward(shard: Batch, batch: Floats, blobs: Blobs) -> object:
        started = time.perf_counter()
        outputs = forward(shard, batch, blobs)
        forward_seconds.append(time.perf_counter() - started)
        return outputs

    stage = replace(infer_stage(backend_named(TORCH)), name=name, steps=replace(INFER, work=timed_forward))
    shards = StagePlan.of(0, stage, batches, scope="").shards
    started = time.perf_counter()
    for fault in Computer(store).compute(stage, shards):
        if fault:
            raise fault.error()
    return time.perf_counter() - started, sum(forward_seconds)
