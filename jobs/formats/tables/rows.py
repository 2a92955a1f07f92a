"""Which of a sheet's rows are data."""

from collections.abc import Sequence

import polars as pl

from jobs.formats.tables.table import ROW
from services.errors import InputError

SUM_LABEL = r"(?i)^\s*(grand\s+)?(totals?|sum):?\s*$"


def data_rows(cells: pl.LazyFrame, columns: Sequence[str], where: str) -> pl.LazyFrame:
    """Drop the empty rows of a frame of text, and refuse a last row that adds up the others.

    What stands to the right of the last named column is a note beside the table, and fills no row.
    """
    width = max(place for place, name in enumerate(columns, start=1) if name)
    places = [str(place) for place in range(width)]
    # Only a row whose first cell is blank can be empty, so most files are spared a look at every column.
    if cells.select((~_is_filled(places[0])).any()).collect().item():
        empty = cells.filter(~pl.any_horizontal(map(_is_filled, places))).select(ROW).collect().to_series()
        if len(empty):
            cells = cells.filter(~pl.col(ROW).is_in(empty.implode()))
    last = cells.tail(1).collect()
    label = next((place for place in places if last.select(_is_filled(place).any()).item()), None)
    is_sum = pl.col(label or places[0]).str.contains(SUM_LABEL)
    if last.select(is_sum.any()).item() and cells.select(is_sum.sum()).collect().item() == 1:
        raise InputError(f"{where}, row {last[ROW].item()}: this row seems to add up the others. Remove it.")
    return cells


def _is_filled(place: str) -> pl.Expr:
    return pl.col(place).str.contains(r"\S").fill_null(False)
