"""Reads a table's columns for the estimates, and notices what may be slips in them."""

from functools import lru_cache

import polars as pl

from jobs.bootstrap import wordings
from jobs.formats.tables import Table
from jobs.notes import Note

CELLS_KEPT = 20_000_000


class Columns:
    """A table's columns. The latest are kept, as many as there is room for."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._alike_values: set[Note] = set()
        columns_kept = max(1, CELLS_KEPT // max(len(table), 1))
        self._cached = lru_cache(maxsize=columns_kept)(self._read)

    def values(self, name: str) -> pl.Series:
        """Numbers if every filled cell is one, and else text."""
        return self._cached(name, "values")

    def text(self, name: str) -> pl.Series:
        return self._cached(name, "text")

    def ids(self, name: str) -> pl.Series:
        """Text, of which every row must have some."""
        ids = self.table.text(name)
        self._notice_alike_values(ids)
        return ids

    def notes(self) -> list[Note]:
        """What was noticed in the columns that were read, in an order that no rewording changes."""
        return sorted(self._alike_values, key=_by_values)

    def _read(self, name: str, form: str) -> pl.Series:
        if form == "values":  # noqa: SIM108
            cells = self.table.values(name)
        else:
            cells = self.table.text(name, optional=True)
        if cells.dtype == pl.String:
            self._notice_alike_values(cells)
        return cells

    def _notice_alike_values(self, text: pl.Series) -> None:
        """`Manual` beside `manual` may be a slip, but in ids it may be meant, so it is only pointed out."""
        distinct = text.unique().drop_nulls().sort()
        plain = distinct.str.normalize("NFKC").str.to_lowercase()
        plain = plain.str.replace(r"\.+0*$", "")  # 7.0 is like 7
        repeated = plain.filter(plain.is_duplicated())
        if repeated.is_empty():
            return
        first, second = distinct.filter(plain == repeated[0]).head(2)
        column = self.table.find(text.name)
        self._alike_values.add(wordings.ALIKE_VALUES(column=column, first=first[:80], second=second[:80]))


def _by_values(note: Note) -> str:
    return "{column}, {first!r} {second!r}".format_map(note.values)
