"""Checks the paths and the servers that a Python caller names."""

import os
from pathlib import Path
from typing import Literal

from jobs.api.options import expand_home
from services.errors import InputError
from services.settings import Settings, load_settings

PathLike = str | os.PathLike[str]


def as_path(name: str, value: object) -> Path:
    """The path that the keyword argument `name` gives."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name}: must be a path, not {type(value).__name__}.")
    text = os.fsdecode(value)
    if not text or "\0" in text:
        raise InputError(f"{name}: {text!r} is not a path.")
    return expand_home(text)


def as_paths(name: str, value: object) -> list[Path]:
    """For a keyword that takes one path or several."""
    if value is None:
        return []
    several = value if isinstance(value, list | tuple) else [value]
    return [as_path(name, each) for each in several]


def store_overrides(store: PathLike | None) -> dict[str, str]:
    """For `load_settings`."""
    return {} if store is None else {"store": store_setting(store)}


def store_setting(store: PathLike) -> str:
    """The value of JOBS_STORE for a directory or an `s3://` URL."""
    if isinstance(store, str) and "://" in store:
        return store
    return str(as_path("store", store))


def settings_with(store: PathLike | None, broker: str | Literal[False] | None) -> Settings:
    """The environment's settings, with the caller's store and broker in place of its own."""
    overrides = store_overrides(store)
    if broker is False:
        overrides["broker"] = ""  # as an empty variable would
    elif isinstance(broker, str):
        overrides["broker"] = broker
    elif broker is not None:
        raise InputError("broker: must be a redis:// URL, or False for the local pool.")
    return load_settings(**overrides)
