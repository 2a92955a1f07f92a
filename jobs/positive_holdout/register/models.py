"""Pins the models that a user names, writes their entries for the protocol, and tries each one."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jobs.formats.crops import Size
from jobs.formats.documents import validate
from jobs.formats.imagery.grids import check_same_grid, grid_of_file
from jobs.formats.snapshot import Record
from jobs.inference import declared
from jobs.inference.backends import backend_for_file
from jobs.inference.extras import are_installed
from jobs.inference.interface import Offer
from jobs.inference.model import Model
from jobs.inference.predictor import load_predictor
from jobs.inference.pytorch.pretrained import weights_file
from jobs.inference.spec import Declared, Entry
from jobs.positive_holdout.protocol.models import check_checkpoints, offer_checkpoint
from jobs.positive_holdout.protocol.pins import checkpoint_name
from jobs.positive_holdout.protocol.predicting import source_of
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.register.flags import ModelFlags
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs
from services.blobs import ScratchBlobs
from services.errors import InputError, Problems


@dataclass(frozen=True)
class Pinned:
    path: Path
    sha256: str
    entry: Entry | None  # None for a checkpoint that describes itself


def pin_models(
    inputs: LocalInputs, models: Sequence[NamedPath], crops: Sequence[Record], size: Size, flags: ModelFlags
) -> dict[str, Pinned]:
    problems = Problems()
    pinned = {}
    for model in models:
        with problems.collect():
            if weights_file(model.path).is_dir():
                pinned[model.name] = _pin_predictions(inputs, model, crops, size, flags)
            else:
                pinned[model.name] = _pin_file(inputs, model, flags)
    problems.raise_any()
    return pinned


def _pin_file(inputs: LocalInputs, model: NamedPath, flags: ModelFlags) -> Pinned:
    role = model.name
    file = weights_file(model.path)
    offer_checkpoint(inputs, role, file)
    digest = inputs.digest(checkpoint_name(role))

    backend = backend_for_file(file)
    settings = flags.settings_for(role, backend.description)
    keys = backend.describe(Offer(model.path, file, settings, flags.by_role[role]))
    if keys is None:
        return Pinned(file, digest, None)
    if "format" in backend.description.model_fields:
        keys["format"] = backend.name
    return Pinned(file, digest, validate(keys, backend.description, f"--model {role}"))


def _pin_predictions(
    inputs: LocalInputs, model: NamedPath, crops: Sequence[Record], size: Size, flags: ModelFlags
) -> Pinned:
    name = checkpoint_name(model.name)
    inputs.add_folder(name, model.path)
    if not any(each.lower().endswith(declared.SUFFIXES) for each in inputs.names(name)):
        raise InputError(
            f"{model.path}: holds neither model.safetensors nor predictions as PNG, TIFF or NPY."
        )
    files = declared.prediction_files(inputs, name, (crop.id for crop in crops))
    entry = flags.settings_for(model.name, Declared)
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


def try_models(inputs: LocalInputs, protocol: Protocol) -> list[str]:
    """Loads each model, so that no protocol is registered that cannot run. No model sees a crop.

    Returns the roles that this machine has no library for.
    """
    check_checkpoints(inputs, protocol)
    files = {taken.sha256: inputs.location(name) for name, taken in inputs.taken.items()}
    problems = Problems()
    untried = []
    with tempfile.TemporaryDirectory(prefix="holdout-register-") as scratch:
        blobs = ScratchBlobs(Path(scratch), files)
        for role in protocol.roles:
            source = source_of(inputs, protocol, role, protocol.selected_ids)
            with problems.collect():
                if not isinstance(source, Model):
                    for shard in source:
                        named = shard.model_copy(update={"name": inputs.where(shard.name)})
                        declared.read_declared(named, blobs)
                elif are_installed(source.backend.modules):
                    load_predictor(source, "cpu", blobs, inputs.where(checkpoint_name(role)))
                else:
                    untried.append(role)
    problems.raise_any()
    return untried
