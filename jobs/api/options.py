"""Describes one option of a command, and writes a value from Python or TOML as it would be typed.

For example, `{"new": Path("new.onnx")}` for `--model` becomes `["new=new.onnx"]`, which the command's own
parser then checks.
"""

import datetime
import keyword
import numbers
import os
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from jobs.runtime import NamedPath

# What would be typed for each option, by its parameter's name. A repeatable option has a list.
Typed = dict[str, str | list[str]]


@dataclass(frozen=True)
class Option:
    """One flag or positional argument of a command."""

    parameter: str  # its name in the function's signature
    annotation: object

    @property
    def keys(self) -> list[str]:
        """The names that set it: its flags without their dashes, or else the parameter's name."""
        keys = []
        for info in self._declarations:
            # Inside `Annotated`, Typer keeps the first flag in `default`.
            for flag in [info.default, *(info.param_decls or ())]:
                if isinstance(flag, str) and flag.startswith("--"):
                    positive = flag.partition("/")[0]
                    keys.append(positive.removeprefix("--"))
        return keys or [self.parameter.replace("_", "-")]

    @property
    def is_repeatable(self) -> bool:
        return _mentions(self.annotation, list)

    @property
    def is_path(self) -> bool:
        return _mentions(self.annotation, Path)

    @property
    def is_named_path(self) -> bool:
        """Whether each value has the form NAME=PATH."""
        return _mentions(self.annotation, NamedPath)

    @property
    def _declarations(self) -> list[typer.models.ParameterInfo]:
        notes = getattr(self.annotation, "__metadata__", ())
        return [note for note in notes if isinstance(note, typer.models.ParameterInfo)]

    def _form_has(self, sign: str) -> bool:
        """Whether the form that `--help` shows for a value, such as `Y,X`, has this sign in it."""
        return any(sign in (info.metavar or "") for info in self._declarations)

    def as_typed(self, value: object, folder: Path) -> str | list[str]:
        """The value as it would be typed, with paths relative to `folder`.

        Raises `ValueError` with the rest of a sentence that begins with the option's name.
        """
        items = self._items(value)
        if not self.is_repeatable and len(items) != 1:
            raise ValueError("must be a single value")
        texts = []
        for item in items:
            text = self._text(item)
            texts.append(self._anchored(text, folder))
        return texts if self.is_repeatable else texts[0]

    def _items(self, value: object) -> list[object]:
        if isinstance(value, Mapping) and (self.is_named_path or self._form_has("=")):
            return _pairs(value)
        if self._is_one_value_in_parts(value):
            return [value]
        if isinstance(value, list) and self._form_has(",") and not self.is_repeatable:
            return [tuple(value)]  # such as a mean for each band, which cannot be several values
        if isinstance(value, list | tuple):
            return list(value)
        return [value]

    def _is_one_value_in_parts(self, value: object) -> typing.TypeGuard[tuple[object, ...]]:
        """For an option such as `--ratio Y,X`, the tuple `("hits", "events")` is one value."""
        if not isinstance(value, tuple) or not self._form_has(","):
            return False
        return bool(value) and not isinstance(value[0], tuple)

    def _text(self, item: object) -> str:
        if self._is_one_value_in_parts(item):
            return ",".join(map(_plain_text, item))
        is_data = isinstance(item, dict) or hasattr(item, "shape")
        if self.is_path and is_data:
            raise ValueError("must be a file's path, since the bundle records the file. Save the data first")
        if isinstance(item, dict | list | tuple):
            expected = "a list of plain values" if self.is_repeatable else "a single value"
            raise ValueError(f"must be {expected}")
        return _plain_text(item)

    def _anchored(self, text: str, folder: Path) -> str:
        if self.is_named_path:
            name, _, path = text.partition("=")
            if not path:
                return text  # the parser says what is wrong with it
            return f"{name}={folder / expand_home(path)}"
        if self.is_path:
            return str(folder / expand_home(text))
        return text


def options_of(command: Callable[..., Any]) -> list[Option]:
    hints = typing.get_type_hints(command, include_extras=True)
    hints.pop("return", None)
    return [Option(parameter, annotation) for parameter, annotation in hints.items()]


def key_of(name: str) -> str:
    """`label_scale` and `Label-Scale` are both `label-scale`. Python needs `class_` for `class`."""
    return name.lower().removesuffix("_").replace("_", "-")


def keyword_of(key: str) -> str:
    """An option's name as Python can spell it."""
    name = key.replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Do for `~` what a shell would have done."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - `Path.expanduser` raises for a name like ~$a.xlsx


def _mentions(annotation: object, kind: type) -> bool:
    """Whether a type such as `Annotated[list[Path] | None, …]` has `kind` anywhere in it."""
    if annotation is kind or typing.get_origin(annotation) is kind:
        return True
    return any(_mentions(part, kind) for part in typing.get_args(annotation))


def _pairs(mapping: Mapping[object, object]) -> list[object]:
    pairs: list[object] = []
    for key, value in mapping.items():
        name = _plain_text(key)
        if "=" in name:
            raise ValueError(f"the name {name!r} must not hold an equals sign")
        # A name with several values is typed once for each, as in `y=-9` and `y=-8`.
        values = [value]
        if isinstance(value, list | tuple) and value:
            values = list(value)
        for each in values:
            pairs.append(f"{name}={_plain_text(each)}")
    return pairs


def _plain_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    # TOML reads a bare 2024-05-01 as a date.
    if not isinstance(value, str | numbers.Number | datetime.date | datetime.time):
        raise ValueError(f"must be text, a number or a path, or a list of them, not {type(value).__name__}")
    text = str(value)
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text
