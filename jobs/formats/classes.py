"""The classes of a study: each one's name, and the value that its pixels hold in a mask."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels
from jobs.formats.regions import Whole
from jobs.formats.snapshot import name_key
from services.errors import InputError

MAX_NAME_LENGTH = 100

_BACKGROUND = re.compile(r"_*(background|bg)_*")


def _check_class(name: str, value: int) -> None:
    shown = repr(name[:MAX_NAME_LENGTH])
    if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise ValueError(f"{shown} cannot name a class. Use 1 to {MAX_NAME_LENGTH} printable characters")
    if not 0 <= value < IGNORED:
        raise ValueError(
            f"{shown} has the value {value}. Give one from 0 to {IGNORED - 1}, since {IGNORED} is unscored"
        )


def check_classes(classes: Mapping[str, int]) -> dict[str, int]:
    """Returns them in the order of their values, which is that of a network's channels."""
    names_by_key: dict[str, str] = {}
    names_by_value: dict[int, str] = {}
    for name, value in classes.items():
        _check_class(name, value)
        twin = names_by_key.setdefault(name_key(name), name)
        if twin != name:
            raise ValueError(f"{twin!r} and {name!r} are one name. Rename one")
        twin = names_by_value.setdefault(value, name)
        if twin != name:
            raise ValueError(f"{twin!r} and {name!r} both have the value {value}. Give each its own")
    if len(classes) < 2:
        raise ValueError("there must be two classes or more. Name every one, the background too")
    return {names_by_value[value]: value for value in sorted(names_by_value)}


Classes = Annotated[dict[str, Whole], AfterValidator(check_classes)]


def parse_classes(flags: Sequence[str] | None) -> dict[str, int] | None:
    """From each `--class NAME=VALUE`. A name may itself hold an equals sign."""
    if not flags:
        return None
    classes = {}
    for flag in flags:
        name, _, value = flag.rpartition("=")
        name = name.strip()
        try:
            number = int(value)
        except ValueError:
            number = None
        if not name or number is None:
            raise InputError(f"--class {flag[:200]}: write it as NAME=VALUE, such as roof=1.")
        if name in classes:
            raise InputError(f"--class {name}: is given twice. A class has one value.")
        classes[name] = number
    try:
        return check_classes(classes)
    except ValueError as error:
        raise InputError(f"--class: {error}.") from None


def class_flags(classes: Mapping[str, int]) -> list[str]:
    """The words of a command line that name these classes."""
    words = []
    for name, value in classes.items():
        words += ["--class", f"{name}={value}"]
    return words


def mask_values(class_values: Iterable[int] | None) -> tuple[int, ...]:
    """All that a mask may hold. With no classes, it is a mask of one target."""
    if not class_values:
        return BACKGROUND, TARGET, IGNORED
    return *class_values, IGNORED


def pixels_by_class(mask: Pixels, classes: Mapping[str, int]) -> dict[str, int]:
    counts = np.bincount(mask.ravel(), minlength=IGNORED + 1)
    return {name: int(counts[value]) for name, value in classes.items()}


def is_background(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(name_key(name)))


def class_named(name: str, classes: Mapping[str, int]) -> str | None:
    """The class's own spelling of a name that may differ from it in letter case."""
    for own_name in classes:
        if name_key(own_name) == name_key(name):
            return own_name
    return None
