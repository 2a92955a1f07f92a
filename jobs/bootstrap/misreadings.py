"""Stops a run whose columns can be read, but not as their owner sees them."""

import re
from collections.abc import Collection, Iterable

import polars as pl

from jobs.bootstrap.columns import LARGEST_EXACT, Columns
from jobs.bootstrap.expressions import Expression
from jobs.bootstrap.missing_values import MissingValue
from jobs.bootstrap.sql.tokens import EQUALITIES, sql_name
from jobs.formats.tables import Table
from services.errors import InputError

LONG_NUMBER = r"^-?\d{16,}$"
TO_THE_MINUTE = re.compile(r"(.*[ T])?\d\d:\d\d")


def refuse_misread_cells(table: Table, names: Iterable[str]) -> None:
    """`names` are the columns that the run reads."""
    if table.seems_to_have_row_names:
        raise InputError(
            f"{table.where}: each row has one cell more than the header. If the first is the row's name, as "
            "R writes it, give that column a name in the header. If the last is spare, end the header with "
            "a separator too."
        )
    for name in sorted(set(names)):
        table.refuse_gaps(name)
        if table.is_split(name):
            raise InputError(
                f"{table.where}, column {name}: some rows have it under another spelling. Use only one."
            )


def refuse_lists_of_codes(table: Table, names: Collection[str], declared: Iterable[MissingValue]) -> None:
    """`DK,RF` would match no cell, and both codes would count as answers."""
    for value in declared:
        parts = re.split(r"\s*[,;]\s*", value.code)
        if len(parts) == 1:
            continue
        for name in [value.column] if value.column else names:
            if not table.holds(name, value.code) and any(table.holds(name, part) for part in parts):
                raise InputError(
                    f"--missing-value {str(value)!r}: give each code a --missing-value of its own."
                )


def refuse_false_comparisons(expression: Expression, columns: Columns) -> None:
    _refuse_rounded_ids(expression, columns)
    for token in expression.columns:
        if token.reading == "ordered":
            _refuse_order_of_words(token.text, columns.table)
        if token.reading in ("ordered", "text"):
            _refuse_times_written_otherwise(token.text, expression, columns)


def _refuse_order_of_words(name: str, table: Table) -> None:
    kind = table.stored_type(name)
    if not isinstance(kind, pl.Enum) or kind.categories.is_sorted():
        return
    if table.values(name).dtype == pl.String:
        raise InputError(
            f"{table.where}, column {name}: its categories would be compared by the alphabet, and not in "
            f"their own order. List those that you mean: {sql_name(name)} IN ('…', '…')."
        )


def _refuse_times_written_otherwise(name: str, expression: Expression, columns: Columns) -> None:
    """As text, 09:30:00 comes after 09:30. That decides only `>=` and `<` rightly."""
    tokens = expression.tokens
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.kind != "string" or (before and before.text in (">=", "<", "BETWEEN", "LIKE", "ILIKE")):
            continue
        in_full = f"{token.unquoted}:00"
        if TO_THE_MINUTE.fullmatch(token.unquoted) and (columns.read(name, "text") == in_full).any():
            raise InputError(
                f"{columns.table.where}, column {name}: its times would be compared as text. "
                f"Write {token.text} as they are written: '{in_full}'."
            )


def _refuse_rounded_ids(expression: Expression, columns: Columns) -> None:
    """Two different ids of over 15 digits can be the same float."""
    words = {token.text for token in expression.tokens if token.kind == "syntax"}
    if words.isdisjoint({*EQUALITIES, "IN"}):
        return
    names = []
    for token in expression.columns:
        if token.reading == "value":
            cells = columns.read(token.text, "values")
            if cells.dtype != pl.String and (cells.abs() >= LARGEST_EXACT).any():
                names.append(token.text)
    if not names:
        return
    written = pl.concat([columns.table.text(name, optional=True) for name in names]).unique()
    long_numbers = written.filter(written.str.contains(LONG_NUMBER))
    if long_numbers.cast(pl.Float64).n_unique() < len(long_numbers):
        raise InputError(
            f"{columns.table.where}, column {names[0]}: different ids of over 15 digits would be compared as "
            f"equal numbers. Compare them as text: trim({sql_name(names[0])}), with an id in single quotes."
        )
