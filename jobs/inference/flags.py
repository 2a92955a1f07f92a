"""Reads the flags that describe a model, for `register` and for `submit map`."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from jobs.formats.documents import load_json, nearest
from jobs.formats.number_lists import numbers
from jobs.runtime import NamedPath
from services.errors import InputError

# The flag that sets each key of an entry under `models`.
FLAGS = {
    "architecture": "--architecture",
    "encoder": "--encoder",
    "options": "--model-options",
    "mean": "--mean",
    "std": "--std",
    "output": "--onnx-output",
    "output_channel": "--output-channel",
    "activation": "--output-activation",
    "weights_prefix": "--weights-prefix",
    "output_name": "--output-name",
    "layout": "--onnx-layout",
    "values": "--prediction-values",
    "nodata": "--prediction-nodata",
    "catalogue": "--prediction-images",
    "category": "--prediction-category",
}
_ROLE_AND_VALUE = re.compile(r"([\w.-]+)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class ModelFlags:
    """The keys that the flags set: `--encoder resnet34` for all, and `--encoder a=resnet34` for one."""

    for_all: Mapping[str, object]
    by_role: Mapping[str, Mapping[str, object]]
    extra_files: Mapping[str, Sequence[Path]] = field(default_factory=dict)  # by role, from --model-file
    trusted: bool = False

    def settings_for(self, role: str, kind: type[BaseModel]) -> dict[str, object]:
        """A flag for all models passes over a kind of entry that has no such key."""
        own = self.by_role[role]
        for key in own:
            if key not in kind.model_fields:
                raise InputError(f"{FLAGS[key]} {role}=…: does not apply to that kind of model.")
        shared = {key: value for key, value in self.for_all.items() if key in kind.model_fields}
        return {**shared, **own}


def read_model_flags(
    models: Sequence[NamedPath],
    given: Mapping[str, Sequence[str] | None],
    files: Sequence[str] = (),
    trusted: bool = False,
) -> ModelFlags:
    """`given` has the texts of each flag, by the key that it sets."""
    roles = [model.name for model in models]
    for_all: dict[str, object] = {}
    by_role: dict[str, dict[str, object]] = {role: {} for role in roles}

    for key, texts in given.items():
        flag = FLAGS[key]
        for text in texts or []:
            role, value = _split_role(flag, text, roles)
            settings = for_all if role is None else by_role[role]
            if key in settings:
                raise InputError(f"{flag}: is given twice. To set it for one model, write ROLE={value}.")
            settings[key] = _parse(key, value)
    return ModelFlags(for_all, by_role, _extra_files(files, roles), trusted)


def _extra_files(texts: Sequence[str], roles: Sequence[str]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for text in texts:
        role, path = _split_role("--model-file", text, roles)
        if role is None and len(roles) > 1:
            raise InputError(f"--model-file {text}: say whose it is, as in {roles[0]}={text}.")
        files.setdefault(role or roles[0], []).append(Path(path).expanduser())
    return files


def _split_role(flag: str, text: str, roles: Sequence[str]) -> tuple[str | None, str]:
    match = _ROLE_AND_VALUE.fullmatch(text)
    if match is None:
        return None, text
    role, value = match.groups()
    if role not in roles:
        raise InputError(f"{flag} {text}: no --model has the role {role!r}.{nearest(role, roles)}")
    return role, value


def _parse(key: str, text: str) -> object:
    flag = FLAGS[key]
    if key == "options":
        return load_json(text.encode(), flag)
    if key in ("mean", "std"):
        return numbers(text, None, flag)
    if key == "nodata":
        return _nodata(text)
    if key == "weights_prefix" and text:
        return text.removesuffix(".") + "."
    return text


def _nodata(text: str) -> float | str:
    word = text.strip().lower()
    if word in ("nan", "none"):
        return word
    with suppress(ValueError):
        if math.isfinite(float(word)):
            return float(word)
    raise InputError(f"--prediction-nodata {text}: give one finite number, or nan, or none.")
