"""Tells a sheet's rows of data from its empty rows, a row of totals, and what a database's client adds."""

import re
from collections.abc import Sequence

import polars as pl

from jobs.formats.tables.header import Row, filled
from jobs.formats.tables.joined import refuse_reordered_header
from jobs.formats.tables.table import ROW
from services.errors import InputError

SUM_LABEL = r"(?i)^\s*(grand\s+)?(totals?|sum):?\s*$"
ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? selected\.")  # of psql, sqlcmd and SQL*Plus
SHORTEST_RULE = 3  # one or two dashes are also written for no answer


def data_rows(cells: pl.LazyFrame, columns: Sequence[str], where: str) -> pl.LazyFrame:
    """Drop the empty rows of a frame of text, and refuse a last row that adds up the others.

    What stands to the right of the last named column is a note beside the table, and fills no row.
    """
    width = len(columns)
    while not columns[width - 1]:
        width -= 1
    places = [str(place) for place in range(width)]

    cells = _without_empty_rows(cells, places)
    cells = _without_client_rows(cells, columns[:width], places)
    _refuse_row_of_totals(cells, places, where)
    refuse_reordered_header(cells, columns[:width], where)
    return cells


def _without_client_rows(cells: pl.LazyFrame, columns: Sequence[str], places: list[str]) -> pl.LazyFrame:
    """A database's client underlines the header with dashes, and ends with a line such as `(12 rows)`."""
    ends = pl.concat([cells.head(1), cells.tail(1)]).select(ROW, *places).collect()
    if ends.is_empty():
        return cells
    first_number, *first = ends.row(0)
    last_number, *last = ends.row(1)

    texts = filled(last)
    has_count = len(texts) == 1 and ROW_COUNT.fullmatch(texts[0].strip()) is not None
    if has_count:
        cells = cells.filter(pl.col(ROW) != last_number)
    is_from_a_client = has_count or _has_long_rule(first)
    if is_from_a_client and _underlines(first, columns):
        cells = cells.filter(pl.col(ROW) != first_number)
    return cells


def _underlines(row: Row, columns: Sequence[str]) -> bool:
    for cell, name in zip(row, columns, strict=True):
        dashes = (cell or "").strip()
        if set(dashes) != {"-"} or len(dashes) < len(name):
            return False
    return True


def _has_long_rule(row: Row) -> bool:
    return len(row) > 1 and any(len(cell.strip()) >= SHORTEST_RULE for cell in filled(row))


def _without_empty_rows(cells: pl.LazyFrame, places: list[str]) -> pl.LazyFrame:
    # Only a row whose first cell is blank can be empty, so most files are spared a look at every column.
    starts_blank = ~_is_filled(places[0])
    if not _count(cells, starts_blank):
        return cells

    has_content = pl.any_horizontal(map(_is_filled, places))
    empty_rows = cells.filter(~has_content).select(ROW)
    numbers = empty_rows.collect().to_series()
    if numbers.is_empty():
        return cells
    is_empty = pl.col(ROW).is_in(numbers.implode())
    return cells.filter(~is_empty)


def _refuse_row_of_totals(cells: pl.LazyFrame, places: list[str], where: str) -> None:
    last_row = cells.tail(1).collect()
    for place in places:
        if _count(last_row.lazy(), _is_filled(place)):
            break
    else:
        return

    # A label that other rows have too is a category.
    is_sum = pl.col(place).str.contains(SUM_LABEL)
    if _count(last_row.lazy(), is_sum) and _count(cells, is_sum) == 1:
        number = last_row[ROW].item()
        raise InputError(f"{where}, row {number}: this row seems to add up the others. Remove it.")


def _is_filled(place: str) -> pl.Expr:
    has_text = pl.col(place).str.contains(r"\S")
    return has_text.fill_null(False)


def _count(cells: pl.LazyFrame, condition: pl.Expr) -> int:
    total = cells.select(condition.sum()).collect()
    return int(total.item())
