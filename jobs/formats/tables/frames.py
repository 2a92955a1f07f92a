"""Makes a table of what a notebook holds: a polars or pandas frame, a dict of columns, or a list of rows.

Columns of pandas are converted here, because polars can do that only with pyarrow, which we do not need.
"""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from jobs.formats.tables.cells import has_local_numbers
from jobs.formats.tables.header import folded
from jobs.formats.tables.nesting import opened_record, parents_of
from jobs.formats.tables.table import Table, first_line, number_marks
from services.errors import InputError

NamedColumns = Iterable[tuple[Any, Any]]


def table_in_memory(data: Any, where: str, expected: Collection[str] = ()) -> Table:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Table.of_frame(data.lazy(), where, expected)
    try:
        if _is_of_pandas(data):
            pandas_frame = sys.modules["pandas"].DataFrame(data)  # a series is a table of one column
            return _of_columns(pandas_frame.items(), where, expected)
        if isinstance(data, Mapping):
            _check_row_order(data, where)
            return _of_columns(data.items(), where, expected)
        if _is_list_of_rows(data):
            return _of_columns(_columns_of_rows(data), where, expected)
        frame = pl.DataFrame(data, strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{where}: not a table ({first_line(error)}). "
            "Give a path, a data frame, or a dict of equally long columns."
        ) from None
    return Table.of_frame(frame.lazy(), where, expected)


def _is_of_pandas(value: object) -> bool:
    """A frame, a series, an index or an array. Whoever has one has imported pandas, so we need not."""
    return "pandas" in sys.modules and hasattr(value, "isna")


def _check_row_order(columns: Mapping[str, Any], where: str) -> None:
    """pandas would match the rows of two series by their labels, and polars by their positions."""
    indexes = {}
    for name, values in columns.items():
        if _is_of_pandas(values) and hasattr(values, "index"):
            indexes[name] = values.index
    for (first_name, first), (second_name, second) in pairwise(indexes.items()):
        has_same_labels = len(first) == len(second) and first.isin(second).all()
        if has_same_labels and not first.equals(second):
            raise InputError(
                f"{where}: the series {first_name!r} and {second_name!r} have their rows in different "
                "orders. Give pandas.DataFrame(columns) to match rows by label, or arrays to keep the order."
            )


def _is_list_of_rows(data: object) -> bool:
    return isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data)


def _columns_of_rows(rows: Sequence[Mapping[Any, object]]) -> NamedColumns:
    keys: dict[object, object] = {}
    for row in rows:
        keys.update(row)
    for key in keys:
        yield key, [row.get(key) for row in rows]


def _of_columns(named_columns: NamedColumns, where: str, expected: Collection[str]) -> Table:
    names = []
    columns = {}
    marks = {}
    for place, (name, cells) in enumerate(_with_nested_fields(named_columns, expected)):
        names.append(name)
        position = str(place)
        if not isinstance(cells, list):
            columns[position] = cells
            continue
        series = pl.Series(cells, strict=False)
        columns[position] = series
        if series.dtype == pl.String and has_local_numbers(series):
            is_number = [isinstance(cell, float) for cell in cells]
            marks[number_marks(position)] = is_number
    frame = pl.DataFrame(columns | marks, strict=False)
    return Table.of_positions(frame.lazy(), names, where, expected)


def _with_nested_fields(named_columns: NamedColumns, expected: Collection[str]) -> Iterator[tuple[str, Any]]:
    """A column of dicts is opened here, since polars would force each field's values into one type."""
    parents = parents_of(expected)
    columns = [(str(name), _cells(values)) for name, values in named_columns]
    yield from columns

    names = {name for name, _ in columns}
    for name, cells in columns:
        if folded(name) not in parents or not isinstance(cells, list):
            continue
        records = [opened_record({name: cell}, parents) for cell in cells]
        for inner_name, values in _columns_of_rows(records):
            if inner_name not in names:
                yield inner_name, _cells(values)


def _cells(values: Any) -> Any:
    """A column as polars takes it without loss: an array of one type, or a list of Python's values."""
    if _is_of_pandas(values):
        values = _ordered_words(values) if _has_ordered_words(values) else _array_of_pandas(values)
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    if isinstance(values, list | tuple):
        return _plain_values(values)
    return values


def _has_ordered_words(column: Any) -> bool:
    kind = column.dtype
    return bool(getattr(kind, "ordered", False)) and all(isinstance(each, str) for each in kind.categories)


def _ordered_words(column: Any) -> pl.Series:
    return pl.Series(_array_of_pandas(column).tolist(), dtype=pl.Enum(list(column.dtype.categories)))


def _array_of_pandas(column: Any) -> Any:
    """Numbers keep their precision, and each of pandas' markers for no value becomes None or NaN."""
    pandas = sys.modules["pandas"]
    array = pandas.Series(column).array
    kind = array.dtype
    if isinstance(kind, pandas.CategoricalDtype):
        kind = kind.categories.dtype
    if kind.kind == "f":
        precision = getattr(kind, "numpy_dtype", kind)
        return np.asarray(array.astype(precision))
    if kind.kind in "iubMm" and isinstance(column.dtype, np.dtype):
        return np.asarray(column)

    objects = np.array(array.astype(object))
    if isinstance(kind, pandas.IntervalDtype | pandas.PeriodDtype):  # bins and months, as they are shown
        objects = objects.astype(str).astype(object)
    objects[array.isna()] = None
    return objects


def _plain_values(values: Sequence[Any]) -> list[Any]:
    """Polars gives a list the type of its first NumPy number, so `[np.int64(1), 2.5]` would lose its half."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1:
        return list(values)
    return [_plain_value(value) for value in values]


def _plain_value(value: object) -> object:
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, np.floating):
        return float(str(value))  # a float32 of 0.7 becomes 0.7, not 0.699999988
    if isinstance(value, np.generic):
        return value.item()
    return value
