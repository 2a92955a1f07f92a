"""Reads the weights of a checkpoint, without ever running code from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeGuard

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel

from jobs.formats.documents import validate
from jobs.inference.interface import ModelFile
from jobs.inference.pytorch.pickles import CONVERT, unpickle
from jobs.inference.pytorch.state_dicts import Weights, network_weights
from jobs.inference.spec import Architecture
from services.errors import InputError

# Where trainers keep the weights, beside optimiser states and the like. Lightning uses the second.
_WEIGHTS_KEYS = ("model_state_dict", "state_dict", "model")
_LANDMARKS = ("encoder.", "segmentation_head.")  # every network of segmentation-models-pytorch has both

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
            f"which `register` does from --architecture and --encoder.{_trainers_note(content)}"
        )
    return architecture, network_weights(weights, _LANDMARKS, architecture.weights_prefix, file.where)


def _trainers_note(content: Mapping[str, object]) -> str:
    """TorchGeo keeps the two names among Lightning's hyper-parameters."""
    noted = content.get("hyper_parameters")
    if not isinstance(noted, Mapping):
        return ""
    architecture = noted.get("model")
    encoder = noted.get("backbone")
    if not (isinstance(architecture, str) and isinstance(encoder, str)):
        return ""
    architecture = architecture.replace("+", "plus")  # it calls DeepLabV3Plus "deeplabv3+"
    return f" Its hyper-parameters suggest: --architecture {architecture[:40]} --encoder {encoder[:80]}"


def _as_weights(content: object, where: str) -> Weights:
    if isinstance(content, Mapping):
        places = [content.get(key) for key in _WEIGHTS_KEYS]
        for place in [*places, content]:
            if _is_state_dict(place):
                return dict(place)
    raise InputError(
        f"{where}: is not a state dict, nor a dict with one under {', '.join(_WEIGHTS_KEYS)}. {CONVERT}"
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
        return unpickle(path, where)
    try:
        return safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{where}: the safetensors file is truncated or damaged ({error}).") from None
