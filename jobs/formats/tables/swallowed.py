"""Refuses a file in which two stray quotes, such as ditto marks, have made one cell of several rows."""

import re
from collections.abc import Sequence

import polars as pl

from jobs.formats.tables.table import ROW
from services.errors import InputError

ROWS_COMPARED = 1_000  # for each column
_NUMBER = re.compile(r"\s*[+-]?\d[\d.,]*\s*")


class SwallowedRowsError(InputError):
    """A quoted cell holds the rows below it."""


def refuse_swallowed_rows(cells: pl.LazyFrame, width: int, separator: str, line_end: str, where: str) -> None:
    """Such a file is valid CSV. But without the two quotes, each of the cell's lines is a whole row."""
    places = [str(place) for place in range(width)]
    for index, place in enumerate(places):
        has_lines = pl.col(place).str.contains(line_end, literal=True)
        has_separators = pl.col(place).str.count_matches(separator, literal=True) >= max(width - 1, 1)
        candidates = cells.filter(has_lines & has_separators).select(ROW, *places)
        for number, *stored in candidates.head(ROWS_COMPARED).collect().iter_rows():
            row = [cell or "" for cell in stored]
            lines = _without_quotes(row, index, separator, line_end)
            if _are_rows(lines, width, index, separator):
                raise SwallowedRowsError(
                    f"{where}, row {number}: a quote joins {len(lines):,} rows into one. Remove the quote "
                    'that starts a cell there, or put quotes round that value and write its own as "". '
                    "If the cell really holds those lines, save the table as xlsx or Parquet."
                )


def _without_quotes(row: list[str], index: int, separator: str, line_end: str) -> list[list[str]]:
    """The rows that there would be if the quotes round the cell at `index` were plain text."""
    lines = []
    for line in row[index].split(line_end):
        lines.append(line.split(separator))
    lines[0] = row[:index] + lines[0]
    lines[-1] = lines[-1] + row[index + 1 :]
    # If the second quote stands in a later column, the reader has padded the row with empty cells.
    while len(lines[-1]) > len(row) and not lines[-1][-1]:
        lines[-1].pop()
    return [line for line in lines if len(line) > 1 or line[0].strip()]


def _are_rows(lines: Sequence[list[str]], width: int, index: int, separator: str) -> bool:
    if len(lines) < 2 or any(len(line) != width for line in lines):
        return False
    are_ditto_marks = not lines[0][index] and not lines[-1][index]  # each quote stands alone in its cell
    if separator == "\t" or are_ditto_marks:
        return True

    # An address or a remark may have just that many commas, but its parts do not line up as columns do.
    # With two columns, one house number is enough to line up, so more are asked for.
    fewest_numbers = 2 if width > 2 else 3
    for place in range(width):
        is_number = [bool(_NUMBER.fullmatch(line[place])) for line in lines if line[place].strip()]
        if place != index and len(is_number) >= fewest_numbers and all(is_number):
            return True
    return False
