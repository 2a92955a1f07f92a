"""Marks the keys of a protocol that need its schema 2.0, and finds those that a protocol holds.

A key is marked where it is declared, at any depth:

    window: Window | None = needs_schema_2(None)

Its default must mean what schema 1.0 does. A key is left out of every dump while it has that default,
so the shards of a 1.0 protocol keep their keys.

Where only some values of an older key need 2.0, its model has a method `values_needing_schema_2`,
which returns the names of those keys.
"""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo

_MARK = "needs_schema_2"


def needs_schema_2(default: object, **constraints: Any) -> Any:
    """A pydantic field. `constraints` are those of `Field`, such as `ge=0`."""
    return Field(
        default=default,
        exclude_if=lambda value: value == default,
        json_schema_extra={_MARK: True},
        **constraints,
    )


def is_marked(field: FieldInfo) -> bool:
    return field.json_schema_extra == {_MARK: True}


def keys_needing_schema_2(document: BaseModel) -> Iterator[str]:
    """The path of each such key that the document was given, as in `models.candidate.output_channel`."""
    if hasattr(document, "values_needing_schema_2"):
        yield from document.values_needing_schema_2()

    for name, field in type(document).model_fields.items():
        if name not in document.model_fields_set:
            continue
        if is_marked(field):
            yield name
            continue
        for path, part in _documents_in(name, getattr(document, name)):
            for key in keys_needing_schema_2(part):
                yield f"{path}.{key}"


def _documents_in(name: str, value: object) -> Iterator[tuple[str, BaseModel]]:
    if isinstance(value, BaseModel):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, BaseModel):
                yield f"{name}.{key}", item
