"""Nested fields, which are columns with dotted names: `{"model": {"score": 1}}` has `model.score`.

Only a field that is asked for is opened. Another may hold a table of its own, with new keys in every row.
"""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

from jobs.formats.tables.header import folded


def parents_of(expected: Collection[str]) -> set[str]:
    """The fields to open, by their folded names. For `a.b.c`, they are `a` and `a.b`."""
    parents = set()
    for name in expected:
        parent = folded(name)
        while "." in parent:
            parent = parent.rpartition(".")[0]
            parents.add(parent)
    return parents


def opened_record(record: dict[str, Any], parents: set[str], prefix: str = "") -> dict[str, Any]:
    """The record's own fields, and those inside the parents. A key that has a dot in it wins."""
    fields = {prefix + key: value for key, value in record.items()}
    for name, value in list(fields.items()):
        if isinstance(value, dict) and folded(name) in parents:
            inner_fields = opened_record(value, parents, f"{name}.")
            for inner_name, inner_value in inner_fields.items():
                fields.setdefault(inner_name, inner_value)
    return fields


def opened_struct(
    name: str, column: pl.Expr, kind: object, parents: set[str]
) -> Iterator[tuple[str, pl.Expr]]:
    """The name and the cells of each field inside a frame's column, if it is one of the parents."""
    if not isinstance(kind, pl.Struct) or folded(name) not in parents:
        return
    for place, field in enumerate(kind.fields):
        inner_name = f"{name}.{field.name}"
        inner_column = column.struct[place]
        yield inner_name, inner_column
        yield from opened_struct(inner_name, inner_column, field.dtype, parents)
