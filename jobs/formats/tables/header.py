"""Finds the row of a file that holds the column names, and compares names loosely."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from jobs.formats.documents import nearest
from services.errors import InputError

HEADER_WITHIN_ROWS = 100
MAX_COLUMNS = 20_000
COLUMNS_NAMED = 20

Row = Sequence[str | None]


def folded(name: str) -> str:
    """The form in which names are compared: `Hit Rate`, `hit-rate` and `hit_rate` are one name."""
    plain = unicodedata.normalize("NFKC", name)
    plain = plain.replace("\ufeff", "")
    plain = plain.strip().casefold()
    return re.sub(r"[\s_-]+", "_", plain)


def filled(row: Row) -> list[str]:
    """The row's cells that hold more than spaces."""
    return [cell for cell in row if cell and cell.strip()]


def matches(row: Row, expected: Collection[str]) -> int:
    """How many of the expected columns the row names."""
    found = set(map(folded, filled(row)))
    wanted = set(map(folded, expected))
    return len(found & wanted)


def header_index(rows: Sequence[Row], expected: Collection[str]) -> int:
    """The first row that names the most expected columns, and fills more cells than a title does."""
    widths = [len(filled(row)) for row in rows]
    usual_width = _median_above_zero(widths)
    scores = []
    for row, width in zip(rows, widths, strict=True):
        is_wide = width > usual_width / 2
        scores.append((matches(row, expected), is_wide))
    return scores.index(max(scores))


def _median_above_zero(widths: list[int]) -> int:
    in_order = sorted(width for width in widths if width)
    if not in_order:
        return 0
    return in_order[len(in_order) // 2]


def column_names(row: Row, where: str) -> list[str]:
    if not filled(row):
        raise InputError(f"{where}: the table is empty.")
    if len(row) > MAX_COLUMNS:
        raise InputError(f"{where}: {len(row):,} columns is over the limit of {MAX_COLUMNS:,}.")
    names = []
    for cell in row:
        name = unicodedata.normalize("NFC", cell or "")
        names.append(name.strip())
    return names


def places_of(name: str, columns: Sequence[str]) -> list[int]:
    """The columns with this very name, or else those whose names differ from it only in spelling."""
    exact = []
    for place, column in enumerate(columns):
        if column == name:
            exact.append(place)
    if exact:
        return exact

    wanted = folded(name)
    alike = []
    for place, column in enumerate(columns):
        if folded(column) == wanted:
            alike.append(place)
    return alike


def place_of(name: str, columns: Sequence[str], where: str) -> int:
    places = places_of(name, columns)
    if len(places) > 1:
        raise InputError(f"{where}: {len(places)} columns are called {name!r}. Rename all but one.")
    if not places:
        hint = _hint(name, filled(columns))
        raise InputError(f"{where}: there is no column {name!r}.{hint}")
    return places[0]


def _hint(name: str, columns: list[str]) -> str:
    suggestion = nearest(name, columns)
    if suggestion:
        return suggestion
    shown = [column[:40] for column in columns[:COLUMNS_NAMED]]
    if len(columns) > COLUMNS_NAMED:
        shown.append("…")
    return f" The columns are: {', '.join(shown)}."
