"""From the models that a user names to their pins and their entries in a protocol."""

import importlib.util
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.formats.imagery.grids import check_same_grid, grid_of_file
from jobs.formats.snapshot import Record
from jobs.inference import declared, onnx_stages, stages
from jobs.inference.extras import require_extra
from jobs.inference.pretrained import CONFIG, read_config, weights_file
from jobs.inference.spec import Architecture, Declared, Description, Model, Onnx, OnnxModel
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.predicting import sources_of
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs
from services.blobs import ScratchBlobs
from services.errors import InputError, Problems

# The flag that sets each key of an entry under `models`.
FLAGS = {
    "architecture": "--architecture",
    "encoder": "--encoder",
    "options": "--model-options",
    "mean": "--mean",
    "std": "--std",
    "output": "--onnx-output",
    "values": "--prediction-values",
}
_MAX_ONNX_BYTES = 2 << 30  # protobuf's own limit

Settings = Mapping[str, Mapping[str | None, object]]  # by key and then by role; None is every role


@dataclass(frozen=True)
class Pinned:
    path: Path
    sha256: str
    description: Description | None


def _settings_for(role: str, kind: type[Description], settings: Settings) -> dict[str, object]:
    found = {}
    for key, by_role in settings.items():
        if key not in kind.model_fields:
            if role in by_role:
                raise InputError(f"{FLAGS[key]} {role}=…: does not apply to that kind of model.")
        elif role in by_role or None in by_role:
            found[key] = by_role.get(role, by_role.get(None))
    return found


def _pin_predictions(
    inputs: LocalInputs, model: NamedPath, crops: Sequence[Record], size: Size, settings: Settings
) -> Pinned:
    name = pins.checkpoint_name(model.name)
    inputs.add_folder(name, model.path)
    if not any(each.lower().endswith(declared.SUFFIXES) for each in inputs.names(name)):
        raise InputError(
            f"{model.path}: holds neither model.safetensors nor predictions as PNG, TIFF or NPY."
        )
    files, entry = (
        declared.prediction_files(inputs, name, (crop.id for crop in crops)),
        _settings_for(model.name, Declared, settings),
    )
    rasters = (declared.read_values(inputs.path(each), inputs.where(each), size) for each in files.values())
    values = entry.get("values") or declared.evident_values(rasters)
    if values is None:
        raise InputError(
            f"{model.path}: its values are not just 0 and 1, or 0 and 255. If they are probabilities, with "
            f"white as 1, give --prediction-values {model.name}=probabilities."
        )
    for crop in crops:
        if (file := files[crop.id]).lower().endswith((".tif", ".tiff")):
            check_same_grid(grid_of_file(inputs.path(file)), crop.georeference, size, inputs.where(file))
    description = validate({"format": "predictions", "values": values}, Declared, f"--model {model.name}")
    return Pinned(model.path, declared.folder_digest(inputs, files), description)


def _describe_onnx(inputs: LocalInputs, role: str, settings: Settings) -> Onnx:
    name, entry = pins.checkpoint_name(role), _settings_for(role, Onnx, settings)
    if "output" not in entry:
        require_extra("onnx")
        from jobs.inference.onnx_graph import probability_step, read_graph

        graph = read_graph(inputs.read(name, _MAX_ONNX_BYTES), inputs.where(name))
        entry["output"] = "probabilities" if probability_step(graph) else "logits"
    return validate({"format": "onnx", **entry}, Onnx, f"--model {role}")


def _describe_network(model: NamedPath, settings: Settings) -> Architecture | None:
    entry = _settings_for(model.name, Architecture, settings)
    if model.path.is_dir() and (model.path / CONFIG).is_file():
        own = {key: by_role[model.name] for key, by_role in settings.items() if model.name in by_role}
        entry |= read_config(model.path / CONFIG) | own
    if not entry and weights_file(model.path).suffix.lower() != ".safetensors":
        return None  # a pickle may describe itself
    if not {"architecture", "encoder"} <= entry.keys():
        raise InputError(
            f"{model.path}: holds weights alone. Give the folder that save_pretrained wrote, or name the "
            "network, as in --architecture Unet --encoder resnet34."
        )
    return validate(entry, Architecture, f"--model {model.name}")


def pin_models(
    inputs: LocalInputs, models: Sequence[NamedPath], crops: Sequence[Record], size: Size, settings: Settings
) -> dict[str, Pinned]:
    problems, pinned = Problems(), {}
    for model in models:
        with problems.collect():
            path = weights_file(model.path)
            if path.is_dir():
                pinned[model.name] = _pin_predictions(inputs, model, crops, size, settings)
                continue
            pins.offer_checkpoint(inputs, model.name, path)
            is_onnx = path.suffix.lower() == ".onnx"
            entry = (
                _describe_onnx(inputs, model.name, settings)
                if is_onnx
                else _describe_network(model, settings)
            )
            pinned[model.name] = Pinned(path, inputs.digest(pins.checkpoint_name(model.name)), entry)
    problems.raise_any()
    return pinned


def try_models(inputs: LocalInputs, protocol: Protocol) -> list[str]:
    """Load each model, so that no protocol is registered that cannot run. No model sees a crop.

    Returns the roles that this machine has no library for.
    """
    pins.check_checkpoints(inputs, protocol)
    sources, problems, untried = sources_of(inputs, protocol, protocol.selected_ids), Problems(), []
    files = {each.sha256: inputs.location(name) for name, each in inputs.taken.items()}
    with tempfile.TemporaryDirectory(prefix="holdout-register-") as scratch:
        blobs = ScratchBlobs(Path(scratch), files)
        for role, (name, source) in zip(protocol.roles, sources.items(), strict=True):
            with problems.collect():
                if isinstance(source, list):
                    for shard in source:
                        declared.read_declared(
                            shard.model_copy(update={"name": inputs.where(shard.name)}), blobs
                        )
                elif isinstance(source, Model) and importlib.util.find_spec("segmentation_models_pytorch"):
                    stages.load(
                        stages.Load(checkpoint_name=inputs.where(name), model=source, device="cpu"), blobs
                    )
                elif isinstance(source, OnnxModel) and importlib.util.find_spec("onnxruntime"):
                    onnx_stages.load(
                        onnx_stages.LoadOnnx(checkpoint_name=inputs.where(name), model=source), blobs
                    )
                else:
                    untried.append(role)
    problems.raise_any()
    return untried
