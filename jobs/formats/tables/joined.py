"""Refuses a file that was joined from several whose columns are in different orders."""

from collections.abc import Sequence

import polars as pl

from jobs.formats.tables.header import folded
from jobs.formats.tables.table import ROW
from services.errors import InputError

ROWS_COMPARED = 1_000
BYTE_ORDER_MARK = "\ufeff"


class ReorderedHeaderError(InputError):
    """A second header has the columns in another order."""


def refuse_reordered_header(cells: pl.LazyFrame, columns: Sequence[str], where: str) -> None:
    """Below such a header, every value would count for another column."""
    names = [name for name in columns if name]
    first_place = str(columns.index(names[0]))
    spellings = list(names)
    for name in names:  # each joined file may bring its byte order mark
        spellings += [BYTE_ORDER_MARK + name, f'{BYTE_ORDER_MARK}"{name}"']
    starts_with_name = pl.col(first_place).is_in(spellings)
    counts = cells.select(named=starts_with_name.sum(), rows=pl.len()).collect()
    named, rows = counts.row(0)
    # The columns `home` and `away` may well hold those words, but a header is rare among its rows.
    if named == 0 or 2 * named >= rows:
        return

    places = [str(place) for place in range(len(columns))]
    candidates = cells.filter(starts_with_name).select(ROW, *places).head(ROWS_COMPARED).collect()
    header = [folded(name) for name in columns]
    faults = []
    for number, *row in candidates.iter_rows():
        found = [folded(cell or "").strip('"') for cell in row]
        if not _is_header(found, header):
            return
        if _moves_a_column(found, header):
            faults.append(number)
    if faults:
        raise ReorderedHeaderError(
            f"{where}, row {faults[0]}: is a second header, with the columns in another order, as where "
            "files were joined. Put each file's columns in one order, and keep only the first header."
        )


def _is_header(row: list[str], header: list[str]) -> bool:
    # A single letter is as often a category as a name.
    shared = {name for name in set(row) & set(header) if name}
    has_a_word = any(len(name) > 1 for name in shared)
    return has_a_word and len(shared) > max(1, len(header) / 2)


def _moves_a_column(row: list[str], header: list[str]) -> bool:
    return any(cell and cell != name and cell in header for cell, name in zip(row, header, strict=True))
