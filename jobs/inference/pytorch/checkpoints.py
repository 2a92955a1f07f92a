"""Reads the weights of a checkpoint, without ever running code from it."""

import pickle
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeGuard

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel
from torch.torch_version import TorchVersion

from jobs.formats.documents import validate
from jobs.inference.interface import ModelFile
from jobs.inference.pytorch.state_dicts import Weights, network_weights
from jobs.inference.spec import Architecture
from services.errors import InputError

# Where trainers keep the weights, beside optimiser states and the like. Lightning uses the second.
_WEIGHTS_KEYS = ("model_state_dict", "state_dict", "model")
_LANDMARKS = ("encoder.", "segmentation_head.")  # every network of segmentation-models-pytorch has both

_CONVERT = (
    "Where you trust it, load it, save its weights with `safetensors.torch.save_model(model, PATH)`, "
    "and describe the network under `models` in the protocol."
)
_BASELINE = Architecture(architecture="Unet", encoder="resnet18")


class _BaselineConfig(BaseModel):
    """The `config` of a `best.pt` that describes itself."""

    model: Literal["unet-resnet18-v1"]
    preprocessing: Literal["native-float32-rgb-imagenet-mean-std-v1"]
    threshold: float


def read_checkpoint(file: ModelFile) -> tuple[Architecture, Weights]:
    content = _read(file.path, file.where)
    architecture = file.description
    is_best_pt = isinstance(content, Mapping) and "model_state_dict" in content
    if is_best_pt and _describes_itself(content.get("config"), file):
        architecture = _BASELINE

    weights = _as_weights(content, file.where)
    if not isinstance(architecture, Architecture):
        raise InputError(
            f"{file.where}: holds weights alone. Describe its network under `models` in the protocol, "
            "which `register` does from --architecture and --encoder."
        )
    return architecture, network_weights(weights, _LANDMARKS, architecture.weights_prefix, file.where)


def _as_weights(content: object, where: str) -> Weights:
    if isinstance(content, Mapping):
        places = [content.get(key) for key in _WEIGHTS_KEYS]
        for place in [*places, content]:
            if _is_state_dict(place):
                return dict(place)
    raise InputError(
        f"{where}: is not a state dict, nor a dict with one under {', '.join(_WEIGHTS_KEYS)}. {_CONVERT}"
    )


def _is_state_dict(content: object) -> TypeGuard[Weights]:
    if not isinstance(content, Mapping):
        return False
    has_names = all(isinstance(key, str) for key in content)
    return has_names and all(isinstance(value, torch.Tensor) for value in content.values())


def _describes_itself(config: object, file: ModelFile) -> bool:
    """Whether `config` is that of the baseline network. If so, it must agree with the protocol."""
    if not isinstance(config, Mapping):
        return False
    if file.description and config.get("model") != "unet-resnet18-v1":
        return False  # some other trainer's notes

    baseline = validate(dict(config), _BaselineConfig, f"{file.where}, config")
    if baseline.threshold != file.threshold:
        raise InputError(
            f"{file.where}, config.threshold: the checkpoint fixes {baseline.threshold}, "
            f"and the protocol {file.threshold}. They must agree."
        )
    if file.description not in (None, _BASELINE):
        raise InputError(f"{file.where}: describes itself otherwise than `models` does. Remove that entry.")
    return True


def _read(path: Path, where: str) -> Any:
    with path.open("rb") as stream:
        start = stream.read(9)
    is_safetensors = start[8:] == b"{"  # eight bytes of length, then a JSON header
    if not is_safetensors:
        return _unpickle(path, where)
    try:
        return safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{where}: the safetensors file is truncated or damaged ({error}).") from None


def _unpickle(path: Path, where: str) -> object:
    if TorchVersion(torch.__version__) < "2.10":
        raise InputError(
            f"{where}: torch {torch.__version__} cannot read a pickle safely (CVE-2026-24747). "
            "Install torch 2.10 or later, or use safetensors."
        )
    try:
        _refuse_programs(path, where)
        # A config that records `torch.__version__` holds this harmless subclass of str.
        with torch.serialization.safe_globals([TorchVersion]), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged pickle can fail in any way at all
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            fault = f"holds pickled Python objects, which can run code. {_CONVERT}"
        else:
            fault = "is truncated, or is neither safetensors nor a torch checkpoint."
        raise InputError(f"{where}: {fault}") from None


def _refuse_programs(path: Path, where: str) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    if "archive_format" in names or "serialized_exported_program.json" in names:
        raise InputError(f"{where}: is an exported program (.pt2), which can run code. {_CONVERT}")
    if "constants.pkl" in names:
        raise InputError(f"{where}: is TorchScript, which can run code. {_CONVERT}")
