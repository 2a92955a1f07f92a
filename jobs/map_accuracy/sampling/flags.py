"""Reads the flags of `map-sample` that name values and share the sample among strata."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from jobs.formats.classes import MAX_NAME_LENGTH, class_named
from jobs.formats.documents import nearest
from jobs.map_accuracy.sampling.spec import MAX_CLASSES, Allocation, Sizes
from services.errors import InputError

Number = TypeVar("Number", int, float)


def _pairs(
    texts: Sequence[str] | None, flag: str, parse: Callable[[str], Number], example: str
) -> dict[str, Number]:
    pairs: dict[str, Number] = {}
    for text in texts or []:
        name, _, value = text.rpartition("=")
        name = name.strip()
        malformed = InputError(f"{flag} {text[:200]}: write a name and a number, as in {flag} {example}.")
        if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise malformed
        if class_named(name, dict.fromkeys(pairs, 0)):
            raise InputError(f"{flag} {name}: is given twice. Give each name once.")
        try:
            pairs[name] = parse(value)
        except ValueError:
            raise malformed from None
    return pairs


def named_values(texts: Sequence[str] | None, flag: str) -> dict[str, int]:
    """In the order of the values."""
    names = _pairs(texts, flag, int, "forest=1")
    if len(names) > MAX_CLASSES:
        raise InputError(f"{flag}: {len(names)} names are over the limit of {MAX_CLASSES}.")
    by_value: dict[int, str] = {}
    for name, value in names.items():
        twin = by_value.setdefault(value, name)
        if twin != name:
            raise InputError(f"{flag}: {twin!r} and {name!r} both have the value {value}. Give each its own.")
    return {by_value[value]: value for value in sorted(by_value)}


def target_value(target: str | None, classes: Mapping[str, int]) -> int | None:
    if target is None:
        return None
    if name := class_named(target, classes):
        return classes[name]
    try:
        return int(target)
    except ValueError:
        hint = nearest(target, classes) or " Name the classes with --class NAME=VALUE, or give its value."
        raise InputError(f"--target {target}: there is no such class.{hint}") from None


def read_sizes(
    size: int | None,
    allocation: Allocation | None,
    least: int,
    allocate: Sequence[str] | None,
    expect: Sequence[str] | None,
    most: int,
) -> Sizes:
    given = _pairs(allocate, "--allocate", int, "forest=100")
    expected = _pairs(expect, "--expect", float, "forest=0.9")
    for name, share in expected.items():
        if not 0 < share < 1:
            raise InputError(f"--expect {name}={share:g}: give a share above 0 and below 1, such as 0.01.")

    if allocation:
        chosen = allocation
    elif given:
        chosen = "given"
    elif expected:
        chosen = "neyman"
    else:
        chosen = "proportional"
    if (chosen == "given") != bool(given):
        raise InputError("--allocation given goes with --allocate STRATUM=N for each stratum, and no other.")
    if (chosen == "neyman") != bool(expected):
        raise InputError(
            "--allocation neyman goes with --expect STRATUM=SHARE for each stratum, and no other. SHARE is "
            "your guess of how much of the stratum truly is the class whose area matters most."
        )

    total = sum(given.values()) if given else size
    if total is None:
        raise InputError("Say how many units to draw, as in --size 500.")
    if size not in (None, total):
        raise InputError(f"--size {size}: the numbers of --allocate add up to {total}. Leave --size out.")
    if not 0 < total <= most:
        raise InputError(f"The sample would have {total:,} units. Draw from 1 to {most:,}.")
    return Sizes(allocation=chosen, total=total, least=least, given=given, expected=expected)
