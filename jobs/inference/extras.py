"""The optional libraries that a model needs."""

import importlib.util
from collections.abc import Sequence
from typing import Literal

from services.errors import InputError

MODULES = {
    "inference": ("torch", "segmentation_models_pytorch"),
    "onnx": ("onnx", "onnxruntime"),
    "transformers": ("torch", "torchvision", "transformers"),
}


def are_installed(modules: Sequence[str]) -> bool:
    return all(importlib.util.find_spec(name) for name in modules)


def require_modules(modules: Sequence[str], extra: str | None) -> None:
    if are_installed(modules):
        return
    if extra is None:
        raise InputError(f"Running this model needs {' and '.join(modules)}. Install what is missing.")
    raise InputError(
        f"Running this model needs the `{extra}` extra, which is not installed. "
        f"In a checkout of holdout-jobs, run: pip install '.[{extra}]'"
    )


def require_extra(extra: Literal["inference", "onnx"]) -> None:
    require_modules(MODULES[extra], extra)
