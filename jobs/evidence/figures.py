"""Naming each figure in which a published file differs from the recomputed one."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import PurePosixPath

from jobs.evidence.earlier import SENTENCE_FIELDS, EarlierMethod, Rows
from jobs.evidence.pages import page_differences
from jobs.evidence.pictures import is_lossless_picture, same_picture
from jobs.formats.documents import load_json, load_toml
from services.errors import InputError

# Logarithms and t quantiles differ in their last bits between libraries. An interval's end near zero is a
# difference of two larger numbers, and so loses several more digits.
RELATIVE_TOLERANCE = 1e-9

_ABSENT = object()
# `float` also reads other scripts' digits, and a Bengali 4 looks like an 8.
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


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
    is_fraction = "." in text or "e-" in text
    if is_fraction and _NUMBER.fullmatch(text):
        return float(text)
    return text


def _read_rows(data: bytes) -> Rows:
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def _cell_differences(published: str, recomputed: str, column: str, place: str) -> Iterator[str]:
    if column in SENTENCE_FIELDS and published and recomputed.startswith("["):  # a list of codes, as JSON
        return value_differences(load_json(published.encode(), place), json.loads(recomputed), place)
    return value_differences(_cell(published), _cell(recomputed), place)


def _table_differences(published: Rows, recomputed: Rows, name: str) -> Iterator[str]:
    header = recomputed[0] if recomputed else []
    for number, (found, derived) in enumerate(zip_longest(published, recomputed), start=1):
        if found is None or derived is None or len(found) != len(derived):
            yield f"{name}, row {number}: is {_show(found)}, and recomputes as {_show(derived)}."
            continue
        for column, found_cell, derived_cell in zip(header, found, derived, strict=False):
            if found_cell != derived_cell:
                place = f"{name}, row {number} ({derived[0]}), {column}"
                yield from _cell_differences(found_cell, derived_cell, column, place)


_LOADERS: dict[str, Callable[[bytes, str], object]] = {
    ".json": load_json,
    ".jsonl": _load_json_lines,
    ".toml": load_toml,
}


def is_structured(name: str) -> bool:
    """Whether the file is compared field by field."""
    return PurePosixPath(name).suffix in (*_LOADERS, ".csv")


def _content_differences(
    published: bytes, recomputed: bytes, name: str, earlier: EarlierMethod | None
) -> Iterator[str]:
    suffix = PurePosixPath(name).suffix
    if suffix in _LOADERS:
        found = _LOADERS[suffix](published, name)
        derived = _LOADERS[suffix](recomputed, name)
        if earlier:
            earlier.align_documents(name, found, derived)
        yield from value_differences(found, derived, f"{name}, ")
    elif suffix == ".csv":
        found_rows = _read_rows(published)
        derived_rows = _read_rows(recomputed)
        if earlier:
            earlier.align_tables(name, found_rows, derived_rows)
        yield from _table_differences(found_rows, derived_rows, name)
    elif suffix == ".html":
        yield from page_differences(published.decode(), recomputed.decode(), name)
    elif not is_lossless_picture(recomputed):
        yield f"{name}: differs from the recomputed file."
    elif not same_picture(published, recomputed):
        yield f"{name}: its pixels differ from the recomputed ones, as they are shown."


def file_differences(
    published: bytes, recomputed: bytes, name: str, earlier: EarlierMethod | None = None
) -> Iterator[str]:
    """`earlier` describes the file's method version, if another release published it."""
    if published == recomputed and not (earlier and is_structured(name)):
        return
    try:
        yield from _content_differences(published, recomputed, name, earlier)
    except InputError as error:
        yield str(error)
    except (UnicodeDecodeError, csv.Error) as error:
        yield f"{name}: cannot be read ({error})."
