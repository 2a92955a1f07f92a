"""One file for each kind of model. Each defines a `BACKEND`, and is found by lying in this folder.

Every command that reads a protocol imports all of these files. So a file imports its heavy libraries
inside its functions.
"""

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any

from jobs.inference.interface import Backend
from jobs.inference.spec import TORCH


@cache
def all_backends() -> dict[str, Backend[Any]]:
    """By name, with torch first. Models are run in this order."""
    found = []
    for module in pkgutil.iter_modules(__path__):
        found.append(importlib.import_module(f"{__name__}.{module.name}").BACKEND)
    found.sort(key=lambda backend: (backend.name != TORCH, backend.name))
    return {backend.name: backend for backend in found}


def backend_named(name: str) -> Backend[Any]:
    return all_backends()[name]


def backend_for_file(path: Path) -> Backend[Any]:
    """A torch checkpoint can have any name, so torch gets the files that no backend recognises."""
    for backend in all_backends().values():
        if backend.recognises(path):
            return backend
    return backend_named(TORCH)
