"""Reads a folder that `save_pretrained` wrote, since `from_pretrained` can reach the network."""

from pathlib import Path

from pydantic import BaseModel, Field

from jobs.formats.documents import parse_json, read_document
from services.errors import InputError

CONFIG = "config.json"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")

# An activation has no weights. It is left off the network, and applied before the threshold.
_ACTIVATIONS = (None, "identity", "sigmoid", "softmax", "softmax2d", "logsoftmax")


class _Config(BaseModel, frozen=True, extra="allow"):
    architecture: str = Field(alias="_model_class")
    encoder_name: str
    encoder_weights: object = None  # only where training began
    in_channels: int = 3  # the weights say the same of these two
    classes: int = 1
    activation: str | None = None
    aux_params: object = None


def weights_file(path: Path) -> Path:
    """The checkpoint in such a folder, or else the path itself."""
    for name in WEIGHTS:
        if (path / name).is_file():
            return path / name
    return path


def read_config(path: Path) -> dict[str, object]:
    """The `architecture`, `encoder` and `options` of a protocol's `models` entry."""
    data = read_document(path)
    config = parse_json(data, _Config, str(path))

    if config.activation not in _ACTIVATIONS:
        raise _not_built_here(path, "activation", config.activation)
    if config.aux_params is not None:
        raise _not_built_here(path, "aux_params", config.aux_params)

    entry: dict[str, object] = {
        "architecture": config.architecture,
        "encoder": config.encoder_name,
        "options": config.model_extra,
    }
    if config.activation == "sigmoid" and config.classes > 1:
        entry["activation"] = "sigmoid"
    return entry


def _not_built_here(path: Path, key: str, value: object) -> InputError:
    return InputError(
        f"{path}, {key}: is {value!r}, and only a network that ends in logits, a sigmoid or a softmax is "
        "built here. Export it to ONNX, or register a folder of its predictions instead."
    )
