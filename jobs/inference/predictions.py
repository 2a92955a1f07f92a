"""The part of a plan that gets every model's masks for a list of crops."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jobs.inference.backends import all_backends
from jobs.inference.declared import READ_DECLARED, DeclaredCrop
from jobs.inference.interface import Backend
from jobs.inference.machines import Machine
from jobs.inference.model import Model
from jobs.inference.spec import DeviceChoice
from jobs.inference.stages import Batch, Crop, Load, infer_stage, load_stage
from jobs.runtime import Run, Stage
from services.errors import InputError

# Each is about a second's work.
BATCHES_A_MESSAGE_ON_CPU = 8
BATCHES_A_MESSAGE_ON_GPU = 64
FILES_A_MESSAGE = 64

Source = Model | list[DeclaredCrop]  # a model to run, or the files that one wrote elsewhere


def _all_stages() -> list[Stage[Any, Any]]:
    stages: list[Stage[Any, Any]] = [READ_DECLARED]
    for backend in all_backends().values():
        stages += [load_stage(backend), infer_stage(backend)]
    return stages


STAGES = _all_stages()


@dataclass
class Predictions:
    """By each model's input name. A model that was not run here has no device."""

    masks: dict[str, list[str]] = field(default_factory=dict)  # in the order of the crops
    devices: dict[str, str] = field(default_factory=dict)
    package_versions: dict[str, str] = field(default_factory=dict)

    @property
    def device(self) -> str | None:
        """That of the torch models, if there are any, since they are run first."""
        return next(iter(self.devices.values()), None)


def predict(
    run: Run, sources: Mapping[str, Source], crops: Sequence[Crop], device: DeviceChoice
) -> Predictions:
    models = {name: source for name, source in sources.items() if isinstance(source, Model)}
    can_use_gpu = any(model.backend.hardware for model in models.values())
    if device not in ("auto", "cpu") and not can_use_gpu:
        raise InputError(f"--device {device}: only torch models run there, and the protocol pins none.")

    found = Predictions()
    for name, source in sources.items():
        if isinstance(source, list):
            results = run.map(READ_DECLARED, source, per_message=FILES_A_MESSAGE)
            found.masks[name] = [result.mask for result in results]

    for backend in all_backends().values():
        own_models = {name: model for name, model in models.items() if model.backend is backend}
        if own_models:
            _run_models(run, backend, own_models, crops, device, found)
    return found


def _run_models(
    run: Run,
    backend: Backend[Any],
    models: Mapping[str, Model],
    crops: Sequence[Crop],
    device: DeviceChoice,
    found: Predictions,
) -> None:
    loads = [Load(checkpoint_name=name, model=model, device=device) for name, model in models.items()]
    loaded = run.map(load_stage(backend), loads)[0]
    machine = loaded.machine
    found.package_versions |= loaded.package_versions

    names: list[str] = []  # of each batch's model
    batches: list[Batch] = []
    for name, model in models.items():
        own_batches = _batches(model, machine, crops)
        names += [name] * len(own_batches)
        batches += own_batches
        found.masks[name] = []
        found.devices[name] = machine.device

    on_gpu = machine.device != "cpu"
    per_message = BATCHES_A_MESSAGE_ON_GPU if on_gpu else BATCHES_A_MESSAGE_ON_CPU
    results = run.map(infer_stage(backend), batches, per_message=per_message, one_process=on_gpu)
    for name, result in zip(names, results, strict=True):
        found.masks[name] += result.masks


def _batches(model: Model, machine: Machine, crops: Sequence[Crop]) -> list[Batch]:
    batches = []
    for start in range(0, len(crops), model.batch_size):
        some_crops = list(crops[start : start + model.batch_size])
        batches.append(Batch(model=model, machine=machine, crops=some_crops))
    return batches
