"""Lists a transformers folder's files, and checks its settings before the library sees them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from jobs.formats.documents import load_json, read_document, validate
from services.errors import InputError

CONFIG = "config.json"
PREPROCESSOR = "preprocessor_config.json"
# In the order in which the library looks for them. An index lists the parts of weights that were split.
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")

# A setting that would have the library fetch or run something, and what that is.
_REFUSED = {
    "auto_map": "code of its own",
    "custom_pipelines": "code of its own",
    "quantization_config": "quantised weights",
    "use_pretrained_backbone": "a backbone from a model hub",
    "transformers_weights": "weights under another name",
}


class _Index(BaseModel):
    weight_map: dict[str, str]


class Scaling(BaseModel, frozen=True):
    """The part of a preprocessor's settings that the protocol repeats."""

    do_normalize: bool | None = True
    image_mean: list[float] | float | None = None
    image_std: list[float] | float | None = None


def read_settings(path: Path, where: str) -> dict[str, Any]:
    settings = load_json(read_document(path), where)
    if not isinstance(settings, dict):
        raise InputError(f"{where}: is not a JSON object.")
    return settings


def is_config(path: Path) -> bool:
    """Whether transformers wrote it. segmentation-models-pytorch gives its own the same name."""
    if path.name != CONFIG or not path.is_file():
        return False
    return "model_type" in read_settings(path, str(path))


def pinned_names(folder: Path) -> list[str]:
    """All that the library will read, with the config first."""
    names = [CONFIG, *_weights_names(folder)]
    if (folder / PREPROCESSOR).is_file():
        names.append(PREPROCESSOR)
    return names


def _weights_names(folder: Path) -> list[str]:
    present = [name for name in _WEIGHTS if (folder / name).is_file()]
    if not present:
        raise InputError(f"{folder}: holds no {_WEIGHTS[0]}. Give the folder that save_pretrained wrote.")
    name = present[0]
    if not name.endswith(".json"):
        return [name]
    return [name, *parts_in_index(folder / name, str(folder / name))]


def parts_in_index(path: Path, where: str) -> list[str]:
    index = validate(read_settings(path, where), _Index, where)
    return sorted(set(index.weight_map.values()))


def check_self_contained(settings: dict[str, Any], where: str) -> None:
    for key, value in settings.items():
        if key in _REFUSED and value:
            raise InputError(
                f"{where}, {key}: asks for {_REFUSED[key]}, which is never loaded here. If the folder holds "
                "the whole model, remove that key. If not, export it to ONNX, or give it as a function."
            )
        if isinstance(value, dict):  # such as a backbone's config
            check_self_contained(value, where)
