"""Stops a run whose columns can be read, but not as their owner sees them."""

import re
from collections.abc import Collection, Iterable

import polars as pl

from jobs.bootstrap.columns import LARGEST_EXACT, LONG_NUMBER, Columns, form_of
from jobs.bootstrap.definitions import KEYS
from jobs.bootstrap.estimands import Expressions
from jobs.bootstrap.expressions import Expression
from jobs.bootstrap.missing_values import MissingValue
from jobs.bootstrap.sql.tokens import EQUALITIES, sql_name
from jobs.formats.tables import Table
from jobs.formats.tables.cells import is_among
from jobs.formats.tables.row_names import row_names_error
from services.errors import InputError

TO_THE_MINUTE = re.compile(r"(.*[ T])?\d\d:\d\d")
# How Python prints a class that is still in its container: `tensor(1)`, `np.int64(1)`, `['cat']` or `b'cat'`.
IN_A_CONTAINER = r"^(?:(?:tensor|array|np\.\w+)\(\[?|\[|b')'?([^,'\])]+?)\.?(?:'?\]?(?:, \w+=.*)?\)|'?\]|')$"


def refuse_misreadings(columns: Columns, names: Iterable[str], by_name: dict[str, Expressions]) -> None:
    """`names` are the columns that the run reads, and `by_name` has each estimate's expressions."""
    distinct = {}
    for expressions in by_name.values():
        for expression in expressions.values():
            distinct[expression.sql] = expression
    _refuse_misread_cells(columns.table, names, distinct.values())
    for expression in distinct.values():
        _refuse_false_comparisons(expression, columns)
    for expressions in by_name.values():
        for one, other in (KEYS["kappa"], KEYS["accuracy"]):
            if one in expressions and other in expressions:
                _refuse_classes_written_otherwise(expressions[one], expressions[other], columns)


def refuse_lists_of_codes(table: Table, names: Collection[str], declared: Iterable[MissingValue]) -> None:
    """`DK,RF` would match no cell, and both codes would count as answers."""
    for value in declared:
        parts = re.split(r"\s*[,;]\s*", value.code)
        if len(parts) == 1:
            continue
        searched = [value.column] if value.column else names
        for name in searched:
            if not table.holds(name, value.code) and any(table.holds(name, part) for part in parts):
                raise InputError(
                    f"--missing-value {str(value)!r}: give each code a --missing-value of its own."
                )


def _refuse_misread_cells(table: Table, names: Iterable[str], expressions: Iterable[Expression]) -> None:
    if table.seems_to_have_row_names and not _has_spare_separators(table, expressions):
        raise row_names_error(table.where)
    for name in sorted(set(names)):
        if error := table.misreading(name):
            raise error


def _has_spare_separators(table: Table, expressions: Iterable[Expression]) -> bool:
    """Under row names the last column would be empty, and so not worth an estimate. R's own are numbers."""
    first, last = table.columns[0], table.columns[-1]
    for expression in expressions:
        if expression.is_one_column and table.find(expression.columns[0].text) == last:
            return bool(first) and not table.text(first, optional=True).str.contains(r"^\d+$").all()
    return False


def _refuse_false_comparisons(expression: Expression, columns: Columns) -> None:
    _refuse_rounded_ids(expression, columns)
    for token in expression.columns:
        if token.reading == "ordered":
            _refuse_order_of_words(token.text, columns.table)
        if token.reading in ("ordered", "text"):
            _refuse_times_written_otherwise(token.text, expression, columns)


def _refuse_classes_written_otherwise(one: Expression, other: Expression, columns: Columns) -> None:
    """Two columns of classes, such as `1` beside `tensor(1)` or `LABEL_1`, would differ in every row."""
    tokens = one.tokens + other.tokens
    if [token.kind for token in tokens] != ["column", "column"]:
        return
    if all(columns.read(token.text, form_of(token)).dtype != pl.String for token in tokens):
        return
    first = _classes_in(tokens[0].text, columns.table)
    second = _classes_in(tokens[1].text, columns.table)
    example = _written_otherwise(first, second) or _written_otherwise(second, first)
    if example:
        raise InputError(
            f"{columns.table.where}, column {tokens[1].text}: its classes would be compared as text with "
            f"those of {tokens[0].text}, and {example[0][:40]!r} is not {example[1][:40]!r}. "
            "Save both columns with the same names or plain numbers (for a tensor, its .item()), "
            "or translate one with CASE."
        )


def _classes_in(name: str, table: Table) -> pl.Series:
    cells = table.text(name, optional=True)
    return cells.drop_nulls().unique().sort()


def _written_otherwise(classes: pl.Series, others: pl.Series) -> tuple[str, str] | None:
    """One of `classes` and one of `others`, which show that the two are not written alike."""
    unshared = classes.filter(~is_among(classes, others))
    contents = unshared.str.extract(IN_A_CONTAINER)
    is_wrapped = is_among(contents, others).fill_null(False)
    if is_wrapped.any():
        return unshared.filter(is_wrapped)[0], contents.filter(is_wrapped)[0]
    by_lower_case = dict(zip(others.str.to_lowercase(), others, strict=True))
    for name, lower_case in zip(unshared, unshared.str.to_lowercase(), strict=True):
        if lower_case in by_lower_case and by_lower_case[lower_case] not in classes:
            return name, by_lower_case[lower_case]
    if len(unshared) == len(classes) > 1 and len(others) > 1:
        return classes[0], others[0]
    return None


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
