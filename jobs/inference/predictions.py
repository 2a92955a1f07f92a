"""Every model's masks for a list of crops, whichever way each model is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jobs.inference.declared import READ_DECLARED, DeclaredCrop
from jobs.inference.onnx_stages import INFER_ONNX, LOAD_ONNX, LoadOnnx, OnnxBatch
from jobs.inference.spec import DeviceChoice, Model, ModelSettings, OnnxModel
from jobs.inference.stages import INFER, LOAD, Batch, Crop, Load, Predicted
from jobs.runtime import Run
from services.errors import InputError

STAGES = (LOAD, INFER, LOAD_ONNX, INFER_ONNX, READ_DECLARED)

Source = Model | OnnxModel | list[DeclaredCrop]


@dataclass
class Predictions:
    """By each model's input name. A model that was not run here has no device."""

    masks: dict[str, list[str]] = field(default_factory=dict)  # in the order of the crops
    devices: dict[str, str] = field(default_factory=dict)
    package_versions: dict[str, str] = field(default_factory=dict)

    @property
    def device(self) -> str | None:
        """That of the torch models, if there are any."""
        return next(iter(self.devices.values()), None)

    def gather(self, names: Sequence[str], results: Sequence[Predicted], device: str) -> None:
        for name, result in zip(names, results, strict=True):
            self.masks.setdefault(name, []).extend(result.masks)
            self.devices[name] = device


def _batches(models: Mapping[str, ModelSettings], crops: Sequence[Crop]) -> list[tuple[str, list[Crop]]]:
    return [
        (name, list(crops[start : start + model.batch_size]))
        for name, model in models.items()
        for start in range(0, len(crops), model.batch_size)
    ]


def _with_torch(
    run: Run, models: Mapping[str, Model], crops: Sequence[Crop], device: DeviceChoice, found: Predictions
) -> None:
    loads = [Load(checkpoint_name=name, model=model, device=device) for name, model in models.items()]
    loaded, batches = run.map(LOAD, loads)[0], _batches(models, crops)
    on_gpu = loaded.machine.device != "cpu"
    shards = [Batch(model=models[name], machine=loaded.machine, crops=batch) for name, batch in batches]
    results = run.map(INFER, shards, per_message=64 if on_gpu else 8, one_process=on_gpu)
    found.gather([name for name, _ in batches], results, loaded.machine.device)
    found.package_versions |= loaded.package_versions


def _with_onnx(run: Run, models: Mapping[str, OnnxModel], crops: Sequence[Crop], found: Predictions) -> None:
    loads = [LoadOnnx(checkpoint_name=name, model=model) for name, model in models.items()]
    loaded, batches = run.map(LOAD_ONNX, loads)[0], _batches(models, crops)
    shards = [OnnxBatch(model=models[name], runtime=loaded.runtime, crops=batch) for name, batch in batches]
    found.gather([name for name, _ in batches], run.map(INFER_ONNX, shards, per_message=8), "cpu")
    found.package_versions |= loaded.package_versions


def predict(
    run: Run, sources: Mapping[str, Source], crops: Sequence[Crop], device: DeviceChoice
) -> Predictions:
    found = Predictions()
    torch_models = {name: each for name, each in sources.items() if isinstance(each, Model)}
    onnx_models = {name: each for name, each in sources.items() if isinstance(each, OnnxModel)}
    if not torch_models and device not in ("auto", "cpu"):
        raise InputError(f"--device {device}: only torch models run there, and the protocol pins none.")
    for name, shards in sources.items():
        if isinstance(shards, list):
            found.masks[name] = [each.mask for each in run.map(READ_DECLARED, shards, per_message=64)]
    if torch_models:
        _with_torch(run, torch_models, crops, device, found)
    if onnx_models:
        _with_onnx(run, onnx_models, crops, found)
    return found
