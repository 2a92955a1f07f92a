"""Reads a table's columns for the estimates, and notices what may be slips in them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import polars as pl

from jobs.bootstrap import wordings
from jobs.bootstrap.missing_values import MissingValue
from jobs.bootstrap.sql import Token
from jobs.bootstrap.sql.tokens import sql_name
from jobs.formats.tables import Table
from jobs.formats.tables.cells import as_numbers, is_among
from jobs.formats.tables.doubts import ROUNDED_ID
from jobs.formats.tables.ids import LIKE_MARKERS, alike_pair, rounded_id
from jobs.formats.tables.missing import DOT_CODE
from jobs.formats.tables.suspect_codes import suspect_codes
from jobs.notes import Note
from jobs.stats.arrays import Flags

CELLS_KEPT = 20_000_000
MAX_ANSWERS = 1_000  # a column of text with more values holds ids, and is not searched for codes
NEGATIVE_CODE = r"^-(9*[7-9]|7+|8+)$"
LARGEST_EXACT = 2.0**53  # from here on, a float skips whole numbers
LONG_NUMBER = r"^-?\d{16,}$"

# Numbers if every filled cell is one; text; or text in which `.` and `.a` are not missing values.
Form = Literal["values", "text", "text-with-codes"]


def form_of(column: Token) -> Form:
    if column.reading == "text" or column.reading == "text-with-codes":
        return column.reading
    return "values"


class Columns:
    """A table's columns. The latest are kept, as many as there is room for."""

    def __init__(self, table: Table, missing_values: Sequence[MissingValue] = ()) -> None:
        self.table = table
        self._missing_values = missing_values
        for value in missing_values:
            table.declare_missing(value.code, value.column)

        self.ids_like_markers: dict[str, list[str]] = {}  # by column
        self._alike_values: set[Note] = set()
        self._codes_among_words: dict[str, str] = {}  # by column
        self._rounded_ids: dict[str, str] = {}  # by column
        self._with_long_numbers: set[str] = set()
        self._suspect_rows: dict[str, dict[int, Flags]] = {}  # by column, and then by code
        columns_kept = max(1, CELLS_KEPT // max(len(table), 1))
        self.read = lru_cache(maxsize=columns_kept)(self._read)

    def ids(self, name: str) -> pl.Series:
        """Text, of which every row must have some."""
        ids = self.table.text(name)
        distinct = self._notice_in_text(ids, "text")
        markers = distinct.filter(distinct.is_in(LIKE_MARKERS))
        self.ids_like_markers[self.table.find(name)] = markers.to_list()
        if rounded := rounded_id(distinct):
            self._rounded_ids[self.table.find(name)] = rounded
        return ids

    def suspect_rows(self, name: str) -> dict[int, Flags]:
        """The rows of each number that looks like a code for no answer, once the column has been read."""
        return self._suspect_rows.get(self.table.find(name), {})

    def notes(self, names: Sequence[str]) -> list[Note]:
        """What was noticed in the columns that were read, in an order that no rewording changes."""
        notes = sorted(self._alike_values, key=_by_values)
        for column, code in sorted(self._codes_among_words.items()):
            notes.append(wordings.CODE_AMONG_WORDS(column=column, code=code))
        for column, cell in sorted(self.table.doubtful_thousands.items()):
            notes.append(wordings.DOUBTFUL_THOUSANDS(column=column, cell=cell))
        for column, cell in sorted(self._rounded_ids.items()):
            notes.append(ROUNDED_ID(table="the table", column=column, cell=cell))
        for column in sorted(self._with_long_numbers):
            notes.append(wordings.LONG_NUMBERS(column=column, sql_name=sql_name(column)))
        return notes + self._codes_in_several_columns(names)

    def _read(self, name: str, form: Form) -> pl.Series:
        if form == "values":
            cells = self.table.values(name)
        else:
            keep_codes = form == "text-with-codes"
            cells = self.table.text(name, optional=True, keep_package_codes=keep_codes)

        column = self.table.find(name)
        if cells.dtype == pl.String:
            self._notice_in_text(cells, form)
        elif not self._suspect_rows.get(column):
            self._notice_suspect_codes(column, cells)
            self._notice_long_numbers(column, cells)
        return cells

    def _notice_long_numbers(self, column: str, numbers: pl.Series) -> None:
        if not (numbers.abs() >= LARGEST_EXACT).any():
            return
        as_written = self.table.text(column, optional=True)
        if as_written.str.contains(LONG_NUMBER).any():
            self._with_long_numbers.add(column)

    def _notice_suspect_codes(self, column: str, numbers: pl.Series) -> None:
        rows_by_code = {}
        for code in suspect_codes(numbers):
            is_code = (numbers == float(code)).fill_null(False)
            rows_by_code[code] = is_code.to_numpy()
        self._suspect_rows[column] = rows_by_code

    def _notice_in_text(self, text: pl.Series, form: Form) -> pl.Series:
        """Returns the distinct values."""
        column = self.table.find(text.name)
        distinct = text.unique().drop_nulls().sort()
        self._notice_alike_values(column, distinct)
        if len(distinct) > MAX_ANSWERS:
            return distinct

        numbers, _ = as_numbers(distinct, decimal_mark=None)
        if not numbers.has_nulls():
            rows_by_code = self._suspect_rows.setdefault(column, {})
            for code in suspect_codes(numbers):
                spellings = distinct.filter(numbers == code)
                rows_by_code[code] = is_among(text, spellings).to_numpy()
        elif form != "text-with-codes" and (code_among_words := _code_among_words(distinct)):
            self._codes_among_words[column] = code_among_words
        return distinct

    def _notice_alike_values(self, column: str, distinct: pl.Series) -> None:
        """`Manual` beside `manual` may be a slip, but in ids it may be meant, so it is only pointed out."""
        pair = alike_pair(distinct)
        if pair is None:
            return
        first, second = pair
        note = wordings.ALIKE_VALUES(column=column, first=first[:80], second=second[:80])
        self._alike_values.add(note)

    def _codes_in_several_columns(self, names: Sequence[str]) -> list[Note]:
        """99 may mean no answer in one column, and be an age in the next. A negative code seldom is real."""
        columns = sorted(set(map(self.table.find, names)))
        notes = []
        for value in self._missing_values:
            if value.column is not None or not re.match(r"\d", value.code):
                continue
            holding = [column for column in columns if self.table.holds(column, value.code)]
            if len(holding) > 1:
                notes.append(wordings.CODE_IN_SEVERAL_COLUMNS(code=value.code, columns=holding))
        return notes


def _code_among_words(distinct: pl.Series) -> str | None:
    """A value such as `.a` or `-9`, unless others start as it does: beside `.txt`, `.c` is a suffix."""
    for first_character, pattern in ((".", DOT_CODE), ("-", NEGATIVE_CODE)):
        alike = distinct.filter(distinct.str.starts_with(first_character))
        stands_apart = 0 < len(alike) < len(distinct)
        if stands_apart and alike.str.contains(pattern).all():
            return str(alike[0])
    return None


def _by_values(note: Note) -> str:
    return "{column}, {first!r} {second!r}".format_map(note.values)
