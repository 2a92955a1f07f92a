"""The optional libraries, and the one message that tells a user which extra to install."""

import importlib.util
from collections.abc import Sequence

from services.errors import InputError

# What must be importable for each extra of pyproject.toml.
MODULES = {
    "inference": ("torch", "segmentation_models_pytorch"),
    "onnx": ("onnx", "onnxruntime"),
    "transformers": ("torch", "torchvision", "transformers"),
    "gis": ("pyogrio",),
    "video": ("av",),
    "rating": ("av", "filelock", "starlette", "uvicorn"),
}


def are_installed(modules: Sequence[str]) -> bool:
    return all(importlib.util.find_spec(name) for name in modules)


def require_modules(modules: Sequence[str], extra: str | None, use: str, other_way: str = "") -> None:
    """`use` begins the message, as in "Rendering clips". `other_way` is a sentence that ends it."""
    if are_installed(modules):
        return
    if extra is None:
        raise InputError(f"{use} needs {' and '.join(modules)}. Install what is missing.")
    # pip adds the extra to the copy that is installed, whether that came from a checkout, a wheel or git.
    fix = f"Run `pip install 'holdout-jobs[{extra}]'`. {other_way}".strip()
    raise InputError(f"{use} needs the `{extra}` extra, which is not installed. {fix}")


def require_extra(extra: str, use: str, other_way: str = "") -> None:
    require_modules(MODULES[extra], extra, use, other_way)
