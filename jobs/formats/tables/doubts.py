"""Cautions about what a table may not mean as it is read. Each could also be right, so none is refused."""

from collections.abc import Iterable

import polars as pl

from jobs.formats.tables.ids import LIKE_MARKERS, alike_pair, rounded_id
from jobs.formats.tables.suspect_codes import suspect_codes
from jobs.formats.tables.table import Table
from jobs.notes import Note, Wording

SMALLEST_POSITIVE_CODE = 99  # among measurements, a rare 2 or 9 is more likely a level
SHOWN = 80  # characters of a cell

HIDDEN_ROWS = Wording(
    "table-hidden-rows",
    "In {table}, the sheet hides or filters out {rows:,} of the rows, the first being row {first}. They are "
    "read like the others. To leave them out, delete them.",
)
DOUBTFUL_THOUSANDS = Wording(
    "table-doubtful-thousands",
    "In {table}, column {column}, the point in {cell!r} is read as a thousands separator, since other cells "
    "have decimal commas. If it is a decimal point, write the whole column with one decimal mark.",
)
SUSPECT_CODE = Wording(
    "table-suspect-code",
    "In {table}, column {column} holds {code} in {rows:,} of the rows, and it counts as a number. If it "
    "stands for a missing value, {remedy}.",
)
EMPTY_THE_CELLS = Wording("table-empty-the-cells", "leave those cells empty")
FILL_THE_CELLS = Wording("table-fill-the-cells", "fill it in, or remove those rows")
ALIKE_IDS = Wording(
    "table-alike-ids",
    "In {table}, column {column}, {first!r} and {second!r} count as two. If they are one, spell them alike.",
)
MARKER_AS_ID = Wording(
    "table-marker-as-id",
    "In {table}, column {column}, all rows with {cell!r} count as one. If it stands for a missing id, fill "
    "it in, or remove those rows.",
)
ROUNDED_ID = Wording(
    "table-rounded-id",
    "In {table}, column {column}, {cell!r} looks like a long id that a spreadsheet has rounded, so several "
    "may count as one. Export the table again, with that column as text.",
)


def of_sheet(table: Table) -> list[Note]:
    """Ask this last, since it speaks only of the columns that have been read."""
    notes = []
    hidden = table.hidden_records()
    if len(hidden):
        notes.append(HIDDEN_ROWS(table=table.where, rows=len(hidden), first=hidden[0]))
    for column, cell in sorted(table.doubtful_thousands.items()):
        notes.append(DOUBTFUL_THOUSANDS(table=table.where, column=column, cell=cell))
    return notes


def of_measurements(where: str, numbers: pl.Series, *, optional: bool) -> list[Note]:
    """One for each value such as -999 or 9999. The series is named after its column."""
    remedy = EMPTY_THE_CELLS() if optional else FILL_THE_CELLS()
    notes = []
    for code in suspect_codes(numbers):
        if code < 0 or code >= SMALLEST_POSITIVE_CODE:
            rows = (numbers == float(code)).sum()
            notes.append(SUSPECT_CODE(table=where, column=numbers.name, code=code, rows=rows, remedy=remedy))
    return notes


def of_ids(where: str, column: str, ids: Iterable[str | None]) -> list[Note]:
    """Ids that may split one cluster in two, or make one of several."""
    distinct = pl.Series(list(ids), dtype=pl.String).drop_nulls().unique().sort()
    notes = []
    if pair := alike_pair(distinct):
        notes.append(ALIKE_IDS(table=where, column=column, first=pair[0][:SHOWN], second=pair[1][:SHOWN]))
    for marker in distinct.filter(distinct.is_in(LIKE_MARKERS)):
        notes.append(MARKER_AS_ID(table=where, column=column, cell=marker))
    if rounded := rounded_id(distinct):
        notes.append(ROUNDED_ID(table=where, column=column, cell=rounded))
    return notes
