"""The checks of a model that is its author's own code: TorchScript, an exported program, or a function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jobs.inference.interface import Backend, Floats, ModelFile
from services.errors import InputError

TOLERANCE = 1e-4  # of the largest output


def require_trust(backend: Backend[Any], trusted: bool, where: str) -> None:
    if backend.runs_user_code and not trusted:
        raise InputError(
            f"{where}: is a program, and loading it runs its code with all your rights. "
            "If you trust whoever made it, give --trust-model."
        )


def check_not_training(forward: Callable[[Floats], Floats], file: ModelFile) -> None:
    """A network that was saved in training mode drops values at random, or scales a crop by its batch.

    It would give plausible masks that no rerun could repeat. So one input is run beside two others.
    """
    width, height = file.size
    random = np.random.default_rng(0)
    same, first, second = random.standard_normal((3, file.bands, height, width), np.float32)
    beside_first = forward(np.stack([same, first]))[0]
    beside_second = forward(np.stack([same, 3 * second + 1]))[0]

    difference = np.abs(beside_first - beside_second).max()
    if difference > TOLERANCE * max(1.0, np.abs(beside_first).max()):
        raise InputError(
            f"{file.where}: gives other values for the same input when it is run again in another batch. "
            "It may be in training mode. Call `model.eval()` before you save or run it."
        )
