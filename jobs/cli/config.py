"""`jobs.toml`: a table of options for each job, with paths relative to the file. Flags win."""

import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jobs.formats.documents import MAX_DOCUMENT_BYTES, load_toml, nearest
from jobs.registry import JOBS
from jobs.runtime import NamedPath
from services.errors import InputError, Problems

DEFAULT_FILE = Path("jobs.toml")


def _mentions(annotation: object, kind: type) -> bool:
    return annotation is kind or any(_mentions(each, kind) for each in typing.get_args(annotation))


def _is_list(annotation: object) -> bool:
    return typing.get_origin(annotation) is list or any(map(_is_list, typing.get_args(annotation)))


def _option_names(name: str, annotation: object) -> list[str]:
    """The keys that set an option: its flag without the dashes, or for an argument its name."""
    declared = [
        flag
        for info in getattr(annotation, "__metadata__", ())
        for flag in (getattr(info, "default", None), *(getattr(info, "param_decls", None) or ()))
        if isinstance(flag, str) and flag.startswith("--")
    ]
    return [flag.split("/")[0].removeprefix("--") for flag in declared] or [name.replace("_", "-")]


def _convert(value: Any, annotation: object, folder: Path) -> Any:
    """The value as it would have been typed on the command line."""
    if _mentions(annotation, NamedPath) and isinstance(value, dict):
        value = [f"{name}={path}" for name, path in value.items()]
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items) or (len(items) != 1 and not _is_list(annotation)):
        raise ValueError(
            "must be a list of plain values" if _is_list(annotation) else "must be a single value"
        )
    if _mentions(annotation, NamedPath):
        pairs = [str(item).partition("=") for item in items]
        items = [f"{name}={folder / Path(path).expanduser()}" if path else name for name, _, path in pairs]
    elif _mentions(annotation, Path):
        items = [str(folder / Path(str(item)).expanduser()) for item in items]
    else:
        items = [str(item).lower() if isinstance(item, bool) else str(item) for item in items]
    return items if _is_list(annotation) else items[0]


def read_defaults(given: Path | None, job: str, command: Callable[..., None]) -> dict[str, Any]:
    """The defaults that the file gives to the parameters of `command`."""
    path = given or DEFAULT_FILE
    if not path.is_file():
        if given:
            raise InputError(f"{path}: no such file.")
        return {}
    with path.open("rb") as stream:
        tables = load_toml(stream.read(MAX_DOCUMENT_BYTES + 1), str(path))

    problems = Problems()
    for title, table in tables.items():
        if not isinstance(table, dict):
            problems.add(InputError(f"{path}: {title!r} must stand in a job's table, such as [{job}]."))
        elif title not in JOBS:
            problems.add(InputError(f"{path}: there is no job {title!r}.{nearest(title, JOBS)}"))
    problems.raise_any()

    hints = typing.get_type_hints(command, include_extras=True)
    options = {key: name for name, hint in hints.items() for key in _option_names(name, hint)}
    options.pop("config")
    defaults = {}
    for key, value in tables.get(job, {}).items():
        name = options.get(key.lower().replace("_", "-"))
        if name is None:
            problems.add(InputError(f"{path}, [{job}]: there is no option {key!r}.{nearest(key, options)}"))
        elif name in defaults:
            problems.add(InputError(f"{path}, [{job}]: {key!r} is given twice."))
        else:
            try:
                defaults[name] = _convert(value, hints[name], path.parent)
            except ValueError as error:
                problems.add(InputError(f"{path}, [{job}], {key}: {error}."))
    problems.raise_any()
    return defaults
