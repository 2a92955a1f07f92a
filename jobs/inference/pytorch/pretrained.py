"""Reads a folder that `save_pretrained` wrote, since `from_pretrained` can reach the network."""

from pathlib import Path

from pydantic import BaseModel, Field

from jobs.formats.documents import MAX_DOCUMENT_BYTES, parse_json
from services.errors import InputError

CONFIG = "config.json"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")

_ALLOWED: dict[str, list[object]] = {
    "in_channels": [3],
    "classes": [1],
    # A sigmoid has no weights. It is left off the network, and applied at the threshold.
    "activation": [None, "identity", "sigmoid"],
    "aux_params": [None],
}


class _Config(BaseModel, frozen=True, extra="allow"):
    architecture: str = Field(alias="_model_class")
    encoder_name: str
    encoder_weights: object = None  # only where training began
    in_channels: int = 3
    classes: int = 1
    activation: str | None = None
    aux_params: object = None


def weights_file(path: Path) -> Path:
    """The checkpoint in such a folder, or else the path itself."""
    for name in _WEIGHTS:
        if (path / name).is_file():
            return path / name
    return path


def read_config(path: Path) -> dict[str, object]:
    """The `architecture`, `encoder` and `options` of a protocol's `models` entry."""
    with path.open("rb") as stream:
        data = stream.read(MAX_DOCUMENT_BYTES + 1)
    config = parse_json(data, _Config, str(path))

    for key, allowed in _ALLOWED.items():
        value = getattr(config, key)
        if value not in allowed:
            raise InputError(
                f"{path}, {key}: is {value!r}, and only a model from RGB to one logit a pixel is run here. "
                "Register a folder of its predictions instead."
            )
    return {
        "architecture": config.architecture,
        "encoder": config.encoder_name,
        "options": config.model_extra,
    }
