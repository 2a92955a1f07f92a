"""Names each figure in which a published file differs from the recomputed one."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import PurePosixPath

from jobs.evidence.earlier import SENTENCE_FIELDS, EarlierMethod, Rows
from jobs.evidence.geopackages import same_geopackage
from jobs.evidence.pages import page_differences
from jobs.evidence.pictures import is_lossless_picture, same_picture
from jobs.formats.documents import TOML_STRING_OR_COMMENT, load_json, load_toml
from services.errors import InputError

# Logarithms and t quantiles differ in their last bits between libraries. An interval's end near zero is a
# difference of two larger numbers, and so loses several more digits.
RELATIVE_TOLERANCE = 1e-9
MAX_SHOWN_CHARACTERS = 100
LARGEST_FLOAT = 1e308  # JSON can hold a larger whole number, on which `math.isclose` would raise

_ABSENT = object()
# A fraction as programs write one. `float` reads far more: `1.10`, which may be an id beside `1.1`, `99e-2`,
# and other scripts' digits, where a Bengali 4 looks like an 8.
_DECIMALS = r"\.(0|[0-9]*[1-9])"
_NUMBER = re.compile(rf"-?((0|[1-9][0-9]*){_DECIMALS}|[1-9]({_DECIMALS})?e[-+]?[0-9]+)")
_PADDING = re.compile(r"^(-?[0-9]+\.[0-9]{1,20}?)0+$")


def _show(value: object) -> str:
    if value is _ABSENT:
        return "absent"
    text = "null" if value is None else repr(value)
    if len(text) > MAX_SHOWN_CHARACTERS:
        return text[: MAX_SHOWN_CHARACTERS - 1] + "…"
    return text


def _difference(published: object, recomputed: object, place: str) -> str:
    return f"{place}: is {_show(published)}, and recomputes as {_show(recomputed)}."


def _same(published: object, recomputed: object) -> bool:
    if isinstance(recomputed, float) and type(published) in (int, float):
        assert isinstance(published, int | float)
        if abs(published) >= LARGEST_FLOAT:
            return False
        return math.isclose(published, recomputed, rel_tol=RELATIVE_TOLERANCE)
    if type(published) is not type(recomputed):  # to Python, true equals 1
        return False
    return published == recomputed


def value_differences(published: object, recomputed: object, place: str) -> Iterator[str]:
    """`place` says where the values stand, such as `results.json, ` or `results.json, estimates.recall`."""
    if isinstance(published, dict) and isinstance(recomputed, dict):
        yield from _object_differences(published, recomputed, place)
    elif isinstance(published, list) and isinstance(recomputed, list):
        yield from _list_differences(published, recomputed, place)
    elif not _same(published, recomputed):
        yield _difference(published, recomputed, place.rstrip(", "))


def _object_differences(
    published: dict[str, object], recomputed: dict[str, object], place: str
) -> Iterator[str]:
    is_whole_file = place.endswith(" ")
    prefix = place if is_whole_file else f"{place}."
    for key in recomputed | published:
        found = published.get(key, _ABSENT)
        derived = recomputed.get(key, _ABSENT)
        yield from value_differences(found, derived, f"{prefix}{key}")


def _list_differences(published: list[object], recomputed: list[object], place: str) -> Iterator[str]:
    pairs = zip_longest(published, recomputed, fillvalue=_ABSENT)
    for index, (found, derived) in enumerate(pairs):
        label = index
        if isinstance(derived, dict):  # a reader knows a crop or a clip by its id
            label = derived.get("id", index)
        yield from value_differences(found, derived, f"{place}[{label}]")


def _load_json_lines(data: bytes, name: str) -> object:
    records = []
    for line in data.split(b"\n"):
        if line.strip():
            records.append(load_json(line, name))
    return records


def _comments(toml: bytes) -> list[str]:
    pieces = TOML_STRING_OR_COMMENT.findall(toml.decode())
    return [piece for piece in pieces if piece.startswith("#")]


def _cell(text: str) -> object:
    """Only a fraction is a figure with rounding in it. `007` and `7` are different ids."""
    is_fraction = "." in text or "e-" in text
    if is_fraction and _NUMBER.fullmatch(text):
        return float(text)
    return text


def _read_rows(data: bytes) -> Rows:
    stream = io.StringIO(data.decode(), newline="")
    return list(csv.reader(stream, strict=True))


def _cell_differences(published: str, recomputed: str, column: str, place: str) -> Iterator[str]:
    holds_codes = column in SENTENCE_FIELDS and recomputed.startswith("[")  # as a JSON list
    if holds_codes and published:
        found = load_json(published.encode(), place)
        derived = json.loads(recomputed)
        return value_differences(found, derived, place)
    expected = _cell(recomputed)
    if isinstance(expected, float):  # a figure may be padded, and an id such as `1.10` must stay as it is
        published = _PADDING.sub(r"\1", published)
    return value_differences(_cell(published), expected, place)


def _table_differences(published: Rows, recomputed: Rows, name: str) -> Iterator[str]:
    header = recomputed[0] if recomputed else []
    pairs = zip_longest(published, recomputed)
    for number, (found, derived) in enumerate(pairs, start=1):
        row = f"{name}, row {number}"
        if found is None or derived is None or len(found) != len(derived):
            yield _difference(found, derived, row)
            continue
        for column, found_cell, derived_cell in zip(header, found, derived, strict=False):
            if found_cell != derived_cell:
                place = f"{row} ({derived[0]}), {column}"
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
        if suffix == ".toml" and _comments(published) != _comments(recomputed):
            yield f"{name}: has a comment that the job does not write."
    elif suffix == ".csv":
        found_rows = _read_rows(published)
        derived_rows = _read_rows(recomputed)
        if earlier:
            earlier.align_tables(name, found_rows, derived_rows)
        yield from _table_differences(found_rows, derived_rows, name)
    elif suffix == ".html":
        yield from page_differences(published.decode(), recomputed.decode(), name)
    elif suffix == ".gpkg":
        if not same_geopackage(published, recomputed):
            yield f"{name}: its tables differ from the recomputed ones."
    elif not is_lossless_picture(recomputed):
        yield f"{name}: differs from the recomputed file."
    elif not same_picture(published, recomputed):
        yield f"{name}: its pixels differ from the recomputed ones, as they are shown."


def file_differences(
    published: bytes, recomputed: bytes, name: str, earlier: EarlierMethod | None = None
) -> Iterator[str]:
    """`earlier` describes the file's method version, if another release published it."""
    needs_aligning = earlier is not None and is_structured(name)
    if published == recomputed and not needs_aligning:
        return
    try:
        yield from _content_differences(published, recomputed, name, earlier)
    except InputError as error:
        yield str(error)
    except (UnicodeDecodeError, csv.Error) as error:
        yield f"{name}: cannot be read ({error})."
