"""The part of a plan that gets every model's masks for a list of crops."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from jobs.formats.crops import Size
from jobs.inference import assumptions
from jobs.inference.backends import all_backends
from jobs.inference.interface import Backend, Form
from jobs.inference.machines import Machine
from jobs.inference.model import Model
from jobs.inference.predictor import MODELS_KEPT
from jobs.inference.saved.coco_stage import PAINT_COCO, SavedCoco
from jobs.inference.saved.stage import READ_DECLARED, SavedFolder
from jobs.inference.spec import DeviceChoice
from jobs.inference.stages import Batch, Crop, Load, Loaded, infer_stage, load_stage
from jobs.runtime import Run, Stage
from services.errors import InputError

# Each is about a second's work.
BATCHES_A_MESSAGE_ON_CPU = 16
BATCHES_A_MESSAGE_ON_GPU = 64
FILES_A_MESSAGE = 64
IMAGES_A_MESSAGE = 16


class SizedCrop(NamedTuple):
    crop: Crop
    size: Size


@dataclass(frozen=True)
class ModelToRun:
    model: Model
    assumes_logits: bool  # kept apart from the model, since it changes no prediction


Source = ModelToRun | SavedFolder | SavedCoco


def _all_stages() -> list[Stage[Any, Any]]:
    stages: list[Stage[Any, Any]] = [READ_DECLARED, PAINT_COCO]
    for backend in all_backends().values():
        stages += [load_stage(backend), assumptions.range_stage(backend), infer_stage(backend)]
    return stages


STAGES = _all_stages()


@dataclass
class Predictions:
    """By each model's input name. A model that was not run here has no device."""

    masks: dict[str, list[str]] = field(default_factory=dict)  # in the order of the crops
    instances: dict[str, list[str]] = field(default_factory=dict)  # likewise, of models that list objects
    scores: dict[str, list[list[str]]] = field(default_factory=dict)  # likewise, where they are kept
    devices: dict[str, str] = field(default_factory=dict)
    forms: dict[str, set[Form]] = field(default_factory=dict)  # where a backend has several
    package_versions: dict[str, str] = field(default_factory=dict)
    gpu_unusable: bool = False  # whether the CPU stood in for a GPU whose driver does not fit

    @property
    def forms_by_role(self) -> dict[str, str]:
        """Such as `tuned`. Predictions that are reused from another machine may have had the other form."""
        by_role = {}
        for name, forms in self.forms.items():
            by_role[name.rpartition("/")[2]] = " and ".join(sorted(forms))
        return by_role

    @property
    def device(self) -> str | None:
        """That of the torch models, if there are any, since they are run first."""
        return next(iter(self.devices.values()), None)


def predict(
    run: Run, sources: Mapping[str, Source], crops: Sequence[SizedCrop], device: DeviceChoice
) -> Predictions:
    to_run = {name: source for name, source in sources.items() if isinstance(source, ModelToRun)}
    backends = [source.model.backend for source in to_run.values()]
    wants_gpu = device not in ("auto", "cpu")
    if wants_gpu and not any(backend.devices for backend in backends):
        raise InputError(f"--device {device}: the protocol pins no model that can be sent there.")
    # Some backends stay on the CPU if need be. But the run must not, as a whole, when a GPU was asked for.
    needs_gpu = wants_gpu and all(each.falls_back_to_cpu or not each.devices for each in backends)

    found = Predictions()
    for name, source in sources.items():
        if isinstance(source, SavedFolder):
            results = run.map(READ_DECLARED, source.shards, per_message=FILES_A_MESSAGE)
            source.check(results, name)
            found.masks[name] = [result.mask for result in results]
            found.scores[name] = [[result.scores] for result in results if result.scores]
        elif isinstance(source, SavedCoco):
            painted = source.in_order(run.map(PAINT_COCO, source.shards, per_message=IMAGES_A_MESSAGE))
            found.masks[name] = [crop.mask for crop in painted]
            found.instances[name] = [crop.objects for crop in painted]

    for backend in all_backends().values():
        own_models = {name: source for name, source in to_run.items() if source.model.backend is backend}
        if own_models:
            loaded = _load_models(run, backend, own_models, device)
            if needs_gpu and backend.devices and loaded.machine.device == "cpu":
                raise InputError(
                    f"--device {device}: the {backend.name} library that is installed cannot use it. "
                    "Use --device auto or --device cpu."
                )
            _run_models(run, backend, own_models, crops, loaded, found)
    return found


def _load_models(
    run: Run, backend: Backend[Any], sources: Mapping[str, ModelToRun], device: DeviceChoice
) -> Loaded:
    loads = []
    for name, source in sources.items():
        loads.append(Load(checkpoint_name=name, model=source.model, device=device))
    return run.map(load_stage(backend), loads)[0]


def _run_models(
    run: Run,
    backend: Backend[Any],
    sources: Mapping[str, ModelToRun],
    crops: Sequence[SizedCrop],
    loaded: Loaded,
    found: Predictions,
) -> None:
    machine = loaded.machine
    batches = {name: _batches(source.model, machine, crops) for name, source in sources.items()}

    assumed = [name for name, source in sources.items() if source.assumes_logits]
    if run.spec.method_version >= assumptions.FIRST_METHOD_VERSION:
        for name in assumed:
            assumptions.check_logits(run, name, batches[name])
        _infer(run, backend, machine, batches, found)
    else:
        _infer(run, backend, machine, batches, found)  # first, to find a model that is missing
        for name in assumed:
            assumptions.check_logits_of_an_earlier_run(run, name, batches[name])

    found.devices |= dict.fromkeys(sources, machine.device)
    found.package_versions |= loaded.package_versions
    found.gpu_unusable |= loaded.gpu_unusable


def _infer(
    run: Run,
    backend: Backend[Any],
    machine: Machine,
    batches: Mapping[str, Sequence[Batch]],
    found: Predictions,
) -> None:
    """Every model's batches go into one stage, so that no worker waits between models."""
    names: list[str] = []  # of each shard's model
    shards: list[Batch] = []
    for name, own_batches in batches.items():
        names += [name] * len(own_batches)
        shards += own_batches

    on_gpu = machine.device != "cpu"
    per_message = BATCHES_A_MESSAGE_ON_GPU if on_gpu else BATCHES_A_MESSAGE_ON_CPU
    order = _crop_by_crop(list(batches.values()))
    stage = infer_stage(backend)
    results = run.map_in_order(stage, shards, order, per_message=per_message, one_process=on_gpu)

    for name, result in zip(names, results, strict=True):
        found.masks.setdefault(name, []).extend(result.masks)
        found.scores.setdefault(name, []).extend(result.scores)
        if result.form:
            found.forms.setdefault(name, set()).add(result.form)


def _crop_by_crop(models: Sequence[Sequence[Batch]]) -> list[int]:
    """The batches' positions, with the models taking turns, so that a crop is decoded once for them all.

    Only as many take turns as a process keeps loaded.
    """
    turns = []
    for model_number, batches in enumerate(models):
        for batch_number in range(len(batches)):
            turns.append((model_number // MODELS_KEPT, batch_number))
    return sorted(range(len(turns)), key=turns.__getitem__)


def _batches(model: Model, machine: Machine, crops: Sequence[SizedCrop]) -> list[Batch]:
    """In the order of the crops. Those of one batch have one size."""
    batches = []
    for size, neighbours in groupby(crops, key=lambda each: each.size):
        alike = [each.crop for each in neighbours]
        sized_model = model.model_copy(update={"size": size})
        step = sized_model.crops_a_batch
        for start in range(0, len(alike), step):
            batches.append(Batch(model=sized_model, machine=machine, crops=alike[start : start + step]))
    return batches
