"""A table of results, which is written once and then shown as CSV, as JSON, on a page and in a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from jobs.notes import Note, joined, with_codes
from jobs.notes.numbers import count, number
from jobs.reports.axis import Format

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Sheet:
    """A cell holds a number, a flag, text or None. In `note_columns` it holds a note, or a list of notes."""

    columns: Sequence[str]
    rows: Sequence[Row]
    note_columns: Sequence[str] = ()
    formats: Mapping[str, Format] = field(default_factory=dict)  # for a reader: files keep every digit
    titles: Mapping[str, str] = field(default_factory=dict)  # headings that are not their column's name

    @classmethod
    def of(cls, rows: Sequence[Row], note_columns: Sequence[str] = ()) -> Self:
        """A sheet whose columns are the keys of its first row."""
        columns = list(rows[0]) if rows else []
        return cls(columns, rows, note_columns)

    def only(self, *columns: str) -> Self:
        note_columns = [column for column in self.note_columns if column in columns]
        return replace(self, columns=columns, note_columns=note_columns)

    def showing(self, show: Format, *columns: str) -> Self:
        """The same sheet, whose figures in these columns a reader sees as `show` writes them."""
        return replace(self, formats={**self.formats, **dict.fromkeys(columns, show)})

    def cell(self, row: Row, column: str) -> object:
        """What the cell holds, with its notes as one text."""
        if column in self.note_columns:
            return joined(notes_in(row[column]))
        return row[column]

    def records(self) -> list[dict[str, object]]:
        """The rows for a JSON file, each with the codes of its notes."""
        records = []
        for row in self.rows:
            record: dict[str, object] = {}
            for column in self.columns:
                if column in self.note_columns:
                    record |= with_codes(column, row[column])
                record[column] = self.cell(row, column)
            records.append(record)
        return records

    def headings(self) -> list[str]:
        return [self.titles.get(column, column.replace("_", " ")) for column in self.columns]

    def shown(self) -> list[list[str]]:
        """The rows for a reader, with their numbers rounded."""
        shown = []
        for row in self.rows:
            cells = []
            for column in self.columns:
                show = self.formats.get(column, number)
                cells.append(_shown(self.cell(row, column), show))
            shown.append(cells)
        return shown

    def is_text(self) -> list[bool]:
        """For each column, whether it holds text, which a page aligns on the left."""
        return [self._holds_text(column) for column in self.columns]

    def _holds_text(self, column: str) -> bool:
        return any(isinstance(self.cell(row, column), str) for row in self.rows)


def notes_in(cell: Note | Sequence[Note]) -> Sequence[Note]:
    return [cell] if isinstance(cell, Note) else cell


def _shown(value: object, show: Format) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return count(value)
    if isinstance(value, float):
        return show(value)
    return str(value)
