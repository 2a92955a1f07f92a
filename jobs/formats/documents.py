"""Reads JSON, JSON Lines and TOML into pydantic models, with a message for each fault. Writes JSON."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator
from pydantic_core import PydanticCustomError, to_jsonable_python

from jobs.formats.document_faults import fault_of, place_of
from services.errors import InputError, Problems

M = TypeVar("M", bound=BaseModel)

MAX_DOCUMENT_BYTES = 256 << 20
MAX_DEPTH = 64
MAX_DOTTED_PARTS = 100_000  # in all those keys of a TOML document that have three parts or more
UNKNOWN_KEYS_NAMED = 10

# A string that is never closed matches too, so that the search for its end is made only once.
TOML_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}'''
    r"""|'''(?:[^']++|'(?!''))*+'{0,5}"""
    r"""|"(?:[^"\\\n]++|\\.)*+"?"""
    r"""|'[^'\n]*+'?"""
    r"""|#[^\n]*+""",
    re.DOTALL,
)
# A key's dots and the parts between them. A number or a time has one dot, and so never matches.
_TOML_DOTS = re.compile(r"\.(?:[ \t\w-]*+\.)++")


def closest(word: str, known: Iterable[str]) -> str | None:
    """The one of `known` that `word` may be a slip for."""
    by_folded = {name.casefold(): name for name in known}
    wanted = word.strip().casefold()
    matches = difflib.get_close_matches(wanted, by_folded, n=1)
    if not matches:
        return None
    return by_folded[matches[0]]


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest of `known`, with a space before it; or nothing."""
    match = closest(word, known)
    if match is None:
        return ""
    return f" Did you mean {match!r}?"


class Document(BaseModel, frozen=True, allow_inf_nan=False):
    """A model that refuses unknown keys, and suggests the nearest known one."""

    @classmethod
    def is_prose(cls, key: str) -> bool:
        """Whether an undeclared key is welcome. A model that says yes sets `extra="allow"`."""
        return False

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        known = cls.model_fields
        complaints = []
        for key in value:
            if key in known or cls.is_prose(key):
                continue
            complaints.append(f"Unknown key {key!r}.{nearest(key, known)}")
            if len(complaints) == UNKNOWN_KEYS_NAMED:
                break
        if complaints:
            raise PydanticCustomError("unknown_key", "{text}", {"text": " ".join(complaints)})
        return value


def _text(data: bytes, where: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{where}: byte {error.start:,} is not UTF-8. Save the file as UTF-8.") from None


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a JSON object. Left to itself, the decoder would keep the last of two values for one key."""
    value = dict(pairs)
    if len(value) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} appears twice in one object")
            seen.add(key)
    return value


_decode = json.JSONDecoder(object_pairs_hook=unique_keys).decode


def check_storable(value: object, source: str) -> None:
    """Raise ValueError for half of a surrogate pair, which JSON can spell and UTF-8 cannot hold."""
    if "\\ud" in source or "\\uD" in source:
        json.dumps(value, ensure_ascii=False).encode()


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_DEPTH} levels deep.")


def _check_depth(value: object, where: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        next_level: list[object] = []
        for item in level:
            if isinstance(item, dict):
                next_level.extend(item.values())
            elif isinstance(item, list):
                next_level.extend(item)
        if not next_level:
            return
        level = next_level
    raise _too_deep(where)


def _load_json_text(text: str, where: str, *, one_line: bool = False) -> Any:
    try:
        value = _decode(text)
        check_storable(value, text)
    except json.JSONDecodeError as error:
        place = f"column {error.colno}"
        if not one_line:
            place = f"line {error.lineno}, {place}"
        raise InputError(f"{where}, {place}: not valid JSON: {error.msg}.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
    except RecursionError:
        raise _too_deep(where) from None

    # A document with few brackets cannot be deep, which spares most lines of JSON Lines the walk.
    brackets = text.count("[") + text.count("{")
    if brackets > MAX_DEPTH:
        _check_depth(value, where)
    return value


def read_document(path: Path) -> bytes:
    """A file's bytes, for the functions below. Of a file over their limit, just enough to show that."""
    with path.open("rb") as stream:
        return stream.read(MAX_DOCUMENT_BYTES + 1)


def _document_text(data: bytes, where: str) -> str:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{where}: larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB.")
    return _text(data, where)


def load_json(data: bytes, where: str) -> Any:
    text = _document_text(data, where)
    return _load_json_text(text, where)


def load_toml(data: bytes, where: str) -> dict[str, Any]:
    text = _document_text(data, where)
    _check_dotted_keys(text, where)
    try:
        value = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{where}: not valid TOML: {error}.") from None
    except RecursionError:
        raise _too_deep(where) from None
    _check_depth(value, where)
    return value


def _check_dotted_keys(text: str, where: str) -> None:
    """The parser's time and memory grow with the square of a key's parts, so they are counted first."""
    syntax = TOML_STRING_OR_COMMENT.sub(_line_breaks, text)
    total = 0
    for key in _TOML_DOTS.finditer(syntax):
        parts = key[0].count(".") + 1
        if parts > MAX_DEPTH:
            line = syntax.count("\n", 0, key.start()) + 1
            raise InputError(
                f"{where}, line {line}: a key with {parts:,} dotted parts is nested more than "
                f"{MAX_DEPTH} levels deep, which is the limit. Put a name that has dots in quotes."
            )
        total += parts
        if total > MAX_DOTTED_PARTS:
            raise InputError(f"{where}: its dotted keys are over the limit of {MAX_DOTTED_PARTS:,} parts.")


def _line_breaks(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def validate(value: Any, model: type[M], where: str) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problems = Problems()
        for each in error.errors():
            place = place_of(each["loc"], value)
            problems.add(InputError(f"{where}{place}: {fault_of(each)}"))
    problems.raise_any()
    raise AssertionError("a validation error has at least one fault")


def parse_json(data: bytes, model: type[M], where: str) -> M:
    return validate(load_json(data, where), model, where)


def parse_toml(data: bytes, model: type[M], where: str) -> M:
    return validate(load_toml(data, where), model, where)


def parse_json_lines(data: bytes, model: type[M], where: str) -> Iterator[tuple[int, M]]:
    """Each record with its line number. Faults are raised together, after the last line."""
    problems = Problems()
    lines = _text(data, where).split("\n")
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        place = f"{where}, line {number}"
        try:
            value = _load_json_text(line, place, one_line=True)
            record = validate(value, model, place)
        except InputError as error:
            problems.add(error)
        else:
            yield number, record
    problems.raise_any()


def dump_json(value: object) -> bytes:
    """The one spelling of a published JSON file. NaN is a bug, and fails here: use null and a reason."""
    return _json_line(value, indent=2)


def dump_json_lines(values: Iterable[object]) -> bytes:
    return b"".join(map(_json_line, values))


def _json_line(value: object, indent: int | None = None) -> bytes:
    plain = to_jsonable_python(value, inf_nan_mode="constants")
    text = json.dumps(plain, indent=indent, ensure_ascii=False, allow_nan=False)
    return text.encode() + b"\n"
