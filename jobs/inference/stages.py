"""The stages that load and run a model, written once for every backend.

They are on the `gpu` queue, whose workers have the model libraries. Each backend gets its own copy of a
stage, under its own name, so that a run's progress and its stored results are told apart by backend.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from jobs.formats.bands import Imagery
from jobs.formats.crops import decode_mask, encode_png
from jobs.formats.stored_crops import read_crop
from jobs.inference.decisions import compare_predictions, decide, scored_probabilities
from jobs.inference.interface import Backend, Floats, Form
from jobs.inference.machines import Machine, choose_machine, package_versions, require_machine
from jobs.inference.model import Model
from jobs.inference.predictor import batch_of, check_outputs, load_predictor
from jobs.inference.scores import count_unexplained, decode_levels, levels_of
from jobs.inference.spec import Device, DeviceChoice
from jobs.inference.stored_forms import StoredForm, stage_name
from jobs.runtime import Stage
from jobs.runtime.job import DEVICE, Rerun, Steps
from services.blobs import Blobs
from services.digests import Digest
from services.logging import log


class Load(BaseModel, frozen=True):
    checkpoint_name: str  # for messages
    model: Model
    device: DeviceChoice


class Loaded(StoredForm, frozen=True):
    machine: Machine
    package_versions: dict[str, str]
    # Whether `auto` passed over a GPU that cannot be used. It is stored only where it is true.
    gpu_unusable: bool = Field(default=False, exclude_if=lambda is_unusable: not is_unusable)

    def device_and_library(self) -> dict[str, str]:
        """All that inference shards' keys hold of the machine. The library that computes is listed first."""
        library = next(iter(self.package_versions), self.machine.backend)
        return {DEVICE: self.machine.device, library: self.machine.runtime}


def load(shard: Load, blobs: Blobs) -> Loaded:
    """Settles the device, and finds a bad model once, before any batch is sent."""
    backend = shard.model.backend
    machine = choose_machine(backend, shard.device)
    load_predictor(shard.model, machine.device, blobs, shard.checkpoint_name)

    fault = None
    if shard.device == "auto" and machine.device == "cpu":
        fault = backend.gpu_fault()
    if fault:
        log.warning("gpu_unusable", reason=fault)
    return Loaded(machine=machine, package_versions=package_versions(backend), gpu_unusable=bool(fault))


def load_stage(backend: Backend[Any]) -> Stage[Load, Loaded]:
    return Stage(
        name=stage_name("load", backend.name),
        version=backend.version,
        arguments=Load,
        result=Loaded,
        compute=load,
        queue="gpu",
        label=lambda shard: shard.checkpoint_name,
        checks_input=True,
        once_per_run=True,
        machine=Loaded.device_and_library,
        recorded=True,
        runs_user_code=backend.runs_user_code,
    )


class Crop(NamedTuple):
    name: str  # for messages
    image: Digest


class Batch(StoredForm, frozen=True):
    model: Model
    machine: Machine
    crops: list[Crop]

    @property
    def names(self) -> list[str]:
        return [crop.name for crop in self.crops]

    def label(self) -> str:
        return f"{self.model.short_name} on {', '.join(self.names)}"

    def outputs(self, blobs: Blobs) -> Floats:
        """On a machine like the one that the run began on."""
        require_machine(self.model.backend, self.machine)
        return self._outputs_on(self.machine.device, blobs)

    def outputs_here(self, blobs: Blobs) -> Floats:
        """On a verifier's machine, whatever made the record."""
        machine = choose_machine(self.model.backend, "auto")
        return self._outputs_on(machine.device, blobs)

    def _outputs_on(self, device: Device, blobs: Blobs) -> Floats:
        images = self.images(blobs)
        predictor = load_predictor(self.model, device, blobs)
        return predictor.outputs(images, self.names)

    def images(self, blobs: Blobs) -> list[Imagery]:
        model = self.model
        return [read_crop(blobs, crop.image, crop.name, model.size, model.kept_bands) for crop in self.crops]


class Predicted(BaseModel, frozen=True):
    masks: list[Digest]  # PNGs of 0 and 1, or of the classes' values
    # If the model keeps them: for each crop, a PNG of levels for the target, or one for each class.
    scores: list[list[Digest]] = Field(default=[], exclude_if=lambda scores: not scores)
    # Of the network that ran, where its backend has several. Release 0.1.0 did not record it.
    form: Form | None = Field(default=None, exclude_if=lambda form: form is None)


class Outputs(NamedTuple):
    values: Floats
    form: Form | None


def _fetch(shard: Batch, blobs: Blobs) -> Floats:
    return batch_of(shard.model, shard.images(blobs))


def _forward(shard: Batch, batch: Floats, blobs: Blobs) -> Outputs:
    require_machine(shard.model.backend, shard.machine)
    predictor = load_predictor(shard.model, shard.machine.device, blobs)
    values = predictor.unchecked_outputs(batch)
    return Outputs(values, predictor.form)


def _encode(shard: Batch, outputs: Outputs, blobs: Blobs) -> Predicted:
    model = shard.model
    check_outputs(model, outputs.values, shard.names)
    masks = [blobs.put(encode_png(mask)) for mask in decide(model, outputs.values)]

    scores = []
    if model.keeps_scores:
        for probabilities in scored_probabilities(model, outputs.values):
            by_class = levels_of(probabilities, model.threshold)
            scores.append([blobs.put(encode_png(levels)) for levels in by_class])
    return Predicted(masks=masks, scores=scores, form=outputs.form)


def _float_bytes(shard: Batch) -> int:
    """Of the batch or of its outputs, whichever has more channels."""
    model = shard.model
    width, height = model.size
    channels = max(len(model.reading.mean), len(model.mask_values), model.target_channel + 1)
    return 4 * len(shard.crops) * channels * width * height


INFER = Steps(fetch=_fetch, work=_forward, finish=_encode, size=_float_bytes)


def rerun(shard: Batch, recorded: Predicted, blobs: Blobs) -> Rerun:
    outputs = shard.outputs_here(blobs)
    masks = []
    for digest, name in zip(recorded.masks, shard.names, strict=True):
        masks.append(decode_mask(blobs.read(digest), name, shard.model.size, shard.model.mask_values))
    compared = compare_predictions(shard.model, shard.names, outputs, masks)
    if not shard.model.keeps_scores:
        return compared
    return replace(compared, faults=[*compared.faults, *_score_faults(shard, outputs, recorded, blobs)])


def _score_faults(shard: Batch, outputs: Floats, recorded: Predicted, blobs: Blobs) -> Iterator[str]:
    """Scores can be changed to flatter a curve while every pixel stays on its side of the threshold."""
    model = shard.model
    by_crop = scored_probabilities(model, outputs)
    for name, probabilities, digests in zip(shard.names, by_crop, recorded.scores, strict=True):
        levels = [decode_levels(blobs.read(digest), name, model.size, model.threshold) for digest in digests]
        if unexplained := count_unexplained(probabilities, levels, model.threshold):
            yield (
                f"{name}: {unexplained:,} scores differ from what the checkpoint {model.checkpoint[:12]} "
                "gives, by too much for hardware to explain."
            )


def infer_stage(backend: Backend[Any]) -> Stage[Batch, Predicted]:
    return Stage(
        name=stage_name("infer", backend.name),
        version=backend.version,
        arguments=Batch,
        result=Predicted,
        compute=INFER.in_turn,
        steps=INFER,
        queue="gpu",
        label=Batch.label,
        recorded=True,
        runs_user_code=backend.runs_user_code,
        rerun=rerun,
    )
