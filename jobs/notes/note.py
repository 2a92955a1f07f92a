"""A note is one sentence of a result file. A wording is the template from which such notes are made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic_core import CoreSchema, core_schema

from jobs.notes.filling import fill

WORDINGS: dict[str, "Wording"] = {}  # by code, for each module that has been imported


class Note(str):
    """The sentence itself, so that pages and users' programs can treat it as the text that it is.

    As the field of a pydantic model, it is stored as its code and values alone. So a shard's cached
    result can never bring an old wording into a new report.
    """

    code: str
    values: Mapping[str, Any]

    def __new__(cls, code: str, values: Mapping[str, Any], text: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        note.values = values
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.values, str(self))

    def as_code(self) -> dict[str, Any]:
        """The code and the values as JSON. A value that is itself a note takes the same form."""
        values = {name: _as_json(value) for name, value in self.values.items()}
        return {"code": self.code, "values": values}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        as_code = core_schema.plain_serializer_function_ser_schema(cls.as_code)
        return core_schema.no_info_plain_validator_function(_validate, serialization=as_code)


@dataclass(frozen=True)
class Wording:
    """Call it with the values to get a note. `jobs.notes.filling` lists a template's formats.

    A value is a number, a name, None, another note, or a list of those. Give numbers unrounded, and let
    the template format them: across releases it is the values that are compared.
    """

    code: str
    template: str

    def __post_init__(self) -> None:
        if self.code in WORDINGS:
            raise ValueError(f"Two wordings have the code {self.code!r}.")
        WORDINGS[self.code] = self

    def __call__(self, **values: object) -> Note:
        plain = {name: _plain(value) for name, value in values.items()}
        return Note(self.code, plain, fill(self.template, plain))


def _plain(value: Any) -> Any:
    """The value as it would come back from JSON, so that a stored note reads as a fresh one does."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # a number or an array of NumPy's
        return value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A note cannot hold a {type(value).__name__}.")


def _as_json(value: Any) -> Any:
    if isinstance(value, Note):
        return value.as_code()
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    return value


def _todays_template(code: str) -> str:
    return WORDINGS[code].template


def from_code(coded: Mapping[str, Any], template_of: Callable[[str], str] = _todays_template) -> Note:
    """The note that `as_code` gave, in today's words or in those of `template_of`."""

    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return from_code(value, template_of)
        if isinstance(value, list):
            return [restore(item) for item in value]
        return value

    code = coded["code"]
    values = {name: restore(value) for name, value in coded["values"].items()}
    return Note(code, values, fill(template_of(code), values))


def _validate(value: object) -> Note:
    if isinstance(value, Note):
        return value
    if isinstance(value, dict) and value.get("code") in WORDINGS:
        return from_code(value)
    raise ValueError("is not the code and the values of a known note")
