"""The columns that a user's table gives each crop, such as a season or a cloud cover, for slicing by.

A snapshot keeps them in `columns.jsonl`. That file is outside its fingerprint, and no bundle copies it,
since such a table may hold names and addresses. A protocol pins the columns that it uses.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import BaseModel, StrictFloat, StrictStr

from jobs.formats.documents import parse_json_lines
from jobs.formats.snapshot import Name, Snapshot
from services.errors import InputError

if TYPE_CHECKING:
    from jobs.formats.tables import Table

COLUMNS = "columns.jsonl"

Cell = str | float | None


class CropColumns(BaseModel, frozen=True, allow_inf_nan=False):
    """One line of the file."""

    id: Name
    columns: dict[str, StrictStr | StrictFloat | None]


def cells_of(table: "Table", column: str) -> list[Cell]:
    """Numbers if the column holds only finite ones, and else text. Yes and no stay as they were typed."""
    text: list[Cell] = table.text(column, optional=True).to_list()
    try:
        values = table.values(column)
    except InputError:  # such as `1,234`, which may have decimals or thousands, and is one value either way
        return text
    if not values.dtype.is_numeric() or values.is_infinite().any():
        return text
    if set(values.drop_nulls()) <= {0, 1}:
        return text
    if table.stored_type(column).is_float():
        # A float32 of 0.7 widens to 0.699999988, which would fall under a cut at 0.7.
        return [None if cell is None else float(cell) for cell in text]
    return values.to_list()


def plain_columns(table: "Table") -> dict[str, list[Cell]]:
    """Those that have a name of their own and plain values. The others must not stop an import."""
    columns = {}
    for column in filter(None, table.columns):
        with suppress(InputError):
            columns[column] = cells_of(table, column)
    return columns


def read_columns(snapshot: Snapshot) -> dict[str, dict[str, Cell]]:
    """By column, and then by crop."""
    by_column: dict[str, dict[str, Cell]] = {}
    if not snapshot.has(COLUMNS):
        return by_column
    for _, crop in parse_json_lines(snapshot.read(COLUMNS), CropColumns, snapshot.where(COLUMNS)):
        for column, cell in crop.columns.items():
            by_column.setdefault(column, {})[crop.id] = cell
    return by_column
