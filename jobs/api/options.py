"""A job's options, which the command line, `jobs.toml` and `jobs.submit` share.

The signature of a job's `submit` function declares them. A value from TOML or from Python is first written
as the text that would be typed, and then goes through the command's own parser. So all three get the same
checks, and the same run id.
"""

import datetime
import inspect
import numbers
import os
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.runtime import Job, NamedPath
from services.errors import InputError

# What would be typed for each option, by its parameter's name. A repeatable option has a list.
Typed = dict[str, str | list[str]]


@dataclass(frozen=True)
class SharedOptions:
    """The options that every job has."""

    out: Annotated[Path | None, typer.Option(help="Copy the bundle to this new folder.")] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print the main report, and nothing else.")] = False
    detach: Annotated[
        bool, typer.Option("--detach", help="Hand the run to the workers, print its id, and return.")
    ] = False
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the inputs, and show what is cached and what would run.")
    ] = False
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes in the local pool. Default: one a core.")
    ] = None
    config: Annotated[Path | None, typer.Option(help="Read options from here. Default: ./jobs.toml.")] = None


@dataclass(frozen=True)
class Order:
    """A job with its options, parsed and checked."""

    job: Job[Any]
    options: dict[str, Any]  # the arguments of the job's `submit`
    shared: SharedOptions


def job_command(job: Job[Any], handle: Callable[[Order], Any]) -> Callable[..., Any]:
    """A function for Typer with the job's own options and the shared ones. It passes them to `handle`."""
    job_parameters = inspect.signature(job.submit, eval_str=True).parameters
    _submission, *own = job_parameters.values()
    shared = inspect.signature(SharedOptions).parameters

    def command(**options: Any) -> Any:
        shared_values = {name: options.pop(name) for name in shared}
        return handle(Order(job, options, SharedOptions(**shared_values)))

    parameters = []
    for parameter in [*own, *shared.values()]:
        parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = job.submit.__doc__
    return command


def parse_order(job: Job[Any], typed: Typed) -> Order:
    """Check and convert the options as the command does."""
    app = typer.Typer(add_completion=False)
    app.command()(job_command(job, lambda order: order))
    parser = typer.main.get_command(app)
    try:
        with parser.make_context(job.name, [], default_map=typed) as context:
            order: Order = parser.invoke(context)
    except typer.TyperException as error:
        raise InputError(error.format_message()) from None
    return order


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
        if isinstance(item, dict | list | tuple):
            expected = "a list of plain values" if self.is_repeatable else "a single value"
            raise ValueError(f"must be {expected}")
        if self.is_path and hasattr(item, "shape"):
            raise ValueError("must be a file's path, since the bundle records the file. Save the data first")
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


def options_by_key(job: Job[Any]) -> dict[str, Option]:
    """The options that `jobs.toml` and `jobs.submit` can set, under names such as `label-scale`."""
    command = job_command(job, lambda order: order)
    by_key = {}
    for option in options_of(command):
        for key in option.keys:
            by_key[key] = option
    del by_key["config"]  # it says where the others come from
    return by_key


def key_of(name: str) -> str:
    """`label_scale` and `Label-Scale` are both `label-scale`. Python needs `class_` for `class`."""
    return name.lower().removesuffix("_").replace("_", "-")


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
        pairs.append(f"{name}={_plain_text(value)}")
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
