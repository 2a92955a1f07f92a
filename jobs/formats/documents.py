"""JSON, JSON Lines and TOML into pydantic models, with a message for each fault; and JSON out again."""

import difflib
import json
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError, to_jsonable_python

from services.errors import InputError, Problems

M = TypeVar("M", bound=BaseModel)

MAX_DOCUMENT_BYTES = 256 << 20
MAX_DEPTH = 64


def closest(word: str, known: Iterable[str]) -> str | None:
    """The one of `known` that `word` may be a slip for."""
    by_folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word.strip().casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest of `known`, with a space before it; or nothing."""
    match = closest(word, known)
    return "" if match is None else f" Did you mean {match!r}?"


class Document(BaseModel, frozen=True, allow_inf_nan=False):
    """A model that refuses unknown keys, and suggests the nearest known one."""

    @classmethod
    def is_prose(cls, key: str) -> bool:
        """Whether an undeclared key is welcome. A model that says yes sets `extra="allow"`."""
        return False

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: object) -> object:
        if isinstance(value, dict):
            known = cls.model_fields
            unknown = [key for key in value if key not in known and not cls.is_prose(key)]
            if unknown:
                text = " ".join(f"Unknown key {key!r}.{nearest(key, known)}" for key in unknown[:10])
                raise PydanticCustomError("unknown_key", "{text}", {"text": text})
        return value


def _text(data: bytes, where: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{where}: byte {error.start:,} is not UTF-8. Save the file as UTF-8.") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} appears twice in one object")
            seen.add(key)
    return value


_decode = json.JSONDecoder(object_pairs_hook=_unique_keys).decode


def _check_values(value: object, where: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = [each for each in level if isinstance(each, dict | list)]
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise InputError(f"{where}: nested more than {MAX_DEPTH} levels deep.")


def _load_json_text(text: str, where: str, *, one_line: bool = False) -> Any:
    try:
        value = _decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()  # half of a surrogate pair cannot be stored
    except json.JSONDecodeError as error:
        place = f"column {error.colno}" if one_line else f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}, {place}: not valid JSON: {error.msg}.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
    except RecursionError:
        raise InputError(f"{where}: nested more than {MAX_DEPTH} levels deep.") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _check_values(value, where)
    return value


def _within_limit(data: bytes, where: str) -> bytes:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{where}: larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB.")
    return data


def load_json(data: bytes, where: str) -> Any:
    return _load_json_text(_text(_within_limit(data, where), where), where)


def load_toml(data: bytes, where: str) -> dict[str, Any]:
    try:
        value = tomllib.loads(_text(_within_limit(data, where), where))
    except ValueError as error:
        raise InputError(f"{where}: not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{where}: nested more than {MAX_DEPTH} levels deep.") from None
    _check_values(value, where)
    return value


def _place(location: Sequence[int | str], document: Any) -> str:
    """`samples[3].notes` becomes `sample naturns-04, notes` where the item has an id."""
    parts = [""]
    for step in location:
        try:
            document = document[step]
        except (LookupError, TypeError):
            document = None
        if isinstance(step, str):
            parts[-1] += f".{step}" if parts[-1] else step
        elif isinstance(document, dict) and isinstance(document.get("id"), str):
            parts[-1] = f"{parts[-1].removesuffix('s')} {document['id']}".strip()
            parts.append("")
        else:
            parts[-1] += f"[{step}]"
    return "".join(f", {part}" for part in parts if part)


def _fault(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return "is missing."
    if error["type"] == "unknown_key":
        return error["msg"]
    if error["type"] == "value_error":
        return error["msg"].removeprefix("Value error, ").removesuffix(".") + "."
    shown = repr(error["input"])
    shown = shown if len(shown) <= 80 else f"{shown[:77]}…"
    wanted = "Input should be an object" if error["type"] == "model_type" else error["msg"]
    return f"{wanted[0].lower()}{wanted[1:]}; found {shown}."


def validate(value: Any, model: type[M], where: str) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problems = Problems()
        for each in error.errors():
            problems.add(InputError(f"{where}{_place(each['loc'], value)}: {_fault(each)}"))
    problems.raise_any()
    raise AssertionError("a validation error has at least one fault")


def parse_json(data: bytes, model: type[M], where: str) -> M:
    return validate(load_json(data, where), model, where)


def parse_toml(data: bytes, model: type[M], where: str) -> M:
    return validate(load_toml(data, where), model, where)


def parse_json_lines(data: bytes, model: type[M], where: str) -> Iterator[tuple[int, M]]:
    """Each record with its line number. Faults are raised together, after the last line."""
    problems = Problems()
    for number, line in enumerate(_text(data, where).split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{where}, line {number}"
        try:
            record = validate(_load_json_text(line, place, one_line=True), model, place)
        except InputError as error:
            problems.add(error)
        else:
            yield number, record
    problems.raise_any()


def dump_json(value: object) -> bytes:
    """The one spelling of a published JSON file. NaN is a bug, and fails here: use null and a reason."""
    plain = to_jsonable_python(value, inf_nan_mode="constants")
    return json.dumps(plain, indent=2, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def dump_json_lines(values: Iterable[object]) -> bytes:
    plain = (to_jsonable_python(value, inf_nan_mode="constants") for value in values)
    return "".join(json.dumps(each, ensure_ascii=False, allow_nan=False) + "\n" for each in plain).encode()
