"""The optional libraries that a model needs."""

import importlib.util
from typing import Literal

from services.errors import InputError

MODULES = {"inference": ("torch", "segmentation_models_pytorch"), "onnx": ("onnx", "onnxruntime")}


def require_extra(extra: Literal["inference", "onnx"]) -> None:
    if not all(importlib.util.find_spec(name) for name in MODULES[extra]):
        raise InputError(
            f"Running this model needs the `{extra}` extra, which is not installed. "
            f"In a checkout of holdout-jobs, run: pip install '.[{extra}]'"
        )
