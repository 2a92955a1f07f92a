"""Naming each figure in which a published file differs from the recomputed one."""

import csv
import io
import math
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import PurePosixPath

from jobs.evidence.pages import page_differences
from jobs.evidence.pictures import is_lossless_picture, same_picture
from jobs.formats.documents import load_json, load_toml
from services.errors import InputError

# Logarithms and t quantiles differ in their last bits between libraries. An interval's end near zero is a
# difference of two larger numbers, and so loses several more digits.
RELATIVE_TOLERANCE = 1e-9

_ABSENT = object()


def _show(value: object) -> str:
    if value is _ABSENT:
        return "absent"
    text = "null" if value is None else repr(value)
    return text if len(text) <= 100 else f"{text[:99]}…"


def _same(published: object, recomputed: object) -> bool:
    if isinstance(recomputed, float) and type(published) in (int, float):
        assert isinstance(published, int | float)
        return abs(published) < 1e308 and math.isclose(published, recomputed, rel_tol=RELATIVE_TOLERANCE)
    return type(published) is type(recomputed) and published == recomputed


def value_differences(published: object, recomputed: object, place: str) -> Iterator[str]:
    if isinstance(published, dict) and isinstance(recomputed, dict):
        for key in {**recomputed, **published}:
            inner = f"{place}{'' if place.endswith(' ') else '.'}{key}"
            yield from value_differences(published.get(key, _ABSENT), recomputed.get(key, _ABSENT), inner)
    elif isinstance(published, list) and isinstance(recomputed, list):
        for index, (one, other) in enumerate(zip_longest(published, recomputed, fillvalue=_ABSENT)):
            label = other["id"] if isinstance(other, dict) and "id" in other else index
            yield from value_differences(one, other, f"{place}[{label}]")
    elif not _same(published, recomputed):
        yield f"{place.rstrip(', ')}: is {_show(published)}, and recomputes as {_show(recomputed)}."


def _load_json_lines(data: bytes, name: str) -> object:
    return [load_json(line, name) for line in data.split(b"\n") if line.strip()]


def _cell(text: str) -> object:
    """Only a fraction is a figure with rounding in it. `007` and `7` are different ids."""
    try:
        return float(text) if "." in text or "e-" in text else text
    except ValueError:
        return text


def _csv_differences(published: bytes, recomputed: bytes, name: str) -> Iterator[str]:
    found, derived = (
        list(csv.reader(io.StringIO(each.decode(), newline=""))) for each in (published, recomputed)
    )
    header = derived[0] if derived else []
    for number, (one, other) in enumerate(zip_longest(found, derived), start=1):
        if one is None or other is None or len(one) != len(other):
            yield f"{name}, row {number}: is {_show(one)}, and recomputes as {_show(other)}."
        elif one != other:
            for column, mine, theirs in zip(header, one, other, strict=False):
                if mine != theirs:
                    yield from value_differences(
                        _cell(mine), _cell(theirs), f"{name}, row {number} ({other[0]}), {column}"
                    )


_LOADERS: dict[str, Callable[[bytes, str], object]] = {
    ".json": load_json,
    ".jsonl": _load_json_lines,
    ".toml": load_toml,
}


def file_differences(published: bytes, recomputed: bytes, name: str) -> Iterator[str]:
    suffix = PurePosixPath(name).suffix
    if published == recomputed:
        return
    try:
        if load := _LOADERS.get(suffix):
            yield from value_differences(load(published, name), load(recomputed, name), f"{name}, ")
        elif suffix == ".csv":
            yield from _csv_differences(published, recomputed, name)
        elif suffix == ".html":
            yield from page_differences(published.decode(), recomputed.decode(), name)
        elif not is_lossless_picture(recomputed):
            yield f"{name}: differs from the recomputed file."
        elif not same_picture(published, recomputed):
            yield f"{name}: its pixels differ from the recomputed ones."
    except InputError as error:
        yield str(error)
    except (UnicodeDecodeError, csv.Error) as error:
        yield f"{name}: cannot be read ({error})."
