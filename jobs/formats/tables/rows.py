"""Tells a sheet's rows of data from its empty rows, a row of totals, and what a database's client adds."""

import re
from collections.abc import Sequence

import polars as pl

from jobs.formats.tables.header import Row, filled
from jobs.formats.tables.joined import refuse_reordered_header
from jobs.formats.tables.survey_headers import further_header_rows
from jobs.formats.tables.table import ROW, Table

SUM_LABEL = r"(?i)^\s*(grand\s+)?(totals?|sum):?\s*$"
# The count of rows from psql, sqlcmd, SQL*Plus and mysql, and the Ctrl-Z that Windows' `copy` appends.
LAST_LINE = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? (selected\.|in set \(.*\))|\x1a")
DRAWN_RULE = r"^\+?-{3,}(\+-{3,})+\+?$"  # across all the columns, as psql and mysql draw it
MARKDOWN_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:")
SHORTEST_RULE = 3  # one or two dashes are also written for no answer


def table_of_sheet(
    cells: pl.LazyFrame, columns: Sequence[str], where: str, decimal_mark: str | None = None
) -> Table:
    """From a frame of text, without its empty rows and those that a client or a survey tool added.

    What stands to the right of the last named column is a note beside the table, and fills no row.
    """
    width = len(columns)
    while not columns[width - 1]:
        width -= 1
    places = [str(place) for place in range(width)]

    cells = _without_empty_rows(cells, places)
    added = _client_rows(cells, columns[:width], places)
    if added:
        cells = cells.filter(~pl.col(ROW).is_in(added))
    refuse_reordered_header(cells, columns[:width], where)
    header_rows = further_header_rows(cells, columns)
    if header_rows:
        cells = cells.slice(header_rows)

    table = Table(cells, columns, where, decimal_mark)
    table.had_client_rows = bool(added)
    table.has_further_header_rows = header_rows > 0
    table.row_of_totals = _row_of_totals(cells, places)
    return table


def _client_rows(cells: pl.LazyFrame, columns: Sequence[str], places: list[str]) -> list[int]:
    """A database's client underlines the header with dashes, and ends with a line such as `(12 rows)`."""
    ends = pl.concat([cells.head(1), cells.tail(1)]).select(ROW, *places).collect()
    if ends.is_empty():
        return []
    first_number, *first = ends.row(0)
    last_number, *last = ends.row(1)

    texts = filled(last)
    has_last_line = len(texts) == 1 and LAST_LINE.fullmatch(texts[0].strip()) is not None
    added = [last_number] if has_last_line else []

    is_from_a_client = has_last_line or _has_long_rule(first)
    if (is_from_a_client and _underlines(first, columns)) or _is_markdown_rule(first, columns):
        added.append(first_number)
    elif len(filled(first)) == 1 and re.match(DRAWN_RULE, first[0] or ""):
        rules = cells.filter(pl.col(places[0]).str.contains(DRAWN_RULE))
        added += rules.select(ROW).collect().to_series().to_list()
    return added


def _is_markdown_rule(row: Row, columns: Sequence[str]) -> bool:
    """Each line starts with a separator, so the first column has no name and no cell."""
    if columns[0] or row[0]:
        return False
    return all(MARKDOWN_RULE.fullmatch((cell or "").strip()) for cell in row[1:])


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


def _row_of_totals(cells: pl.LazyFrame, places: list[str]) -> int | None:
    last_row = cells.tail(1).collect()
    for place in places:
        if _count(last_row.lazy(), _is_filled(place)):
            break
    else:
        return None

    # A label that other rows have too is a category.
    is_sum = pl.col(place).str.contains(SUM_LABEL)
    if _count(last_row.lazy(), is_sum) and _count(cells, is_sum) == 1:
        return int(last_row[ROW].item())
    return None


def _is_filled(place: str) -> pl.Expr:
    has_text = pl.col(place).str.contains(r"\S")
    return has_text.fill_null(False)


def _count(cells: pl.LazyFrame, condition: pl.Expr) -> int:
    total = cells.select(condition.sum()).collect()
    return int(total.item())
