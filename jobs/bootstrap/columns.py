"""Reads a table's columns for the estimates, and notices what may be slips in them."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl

from jobs.bootstrap import wordings
from jobs.bootstrap.missing_values import MissingValue
from jobs.bootstrap.sql import Token
from jobs.bootstrap.sql.tokens import sql_name
from jobs.bootstrap.suspect_codes import suspect_codes
from jobs.formats.tables import Table
from jobs.formats.tables.cells import as_numbers, is_among
from jobs.formats.tables.missing import DOT_CODE
from jobs.notes import Note
from jobs.stats.arrays import Flags

CELLS_KEPT = 20_000_000
FEWEST_TERMS = 4  # of a sum. With fewer, the last row too often equals it by chance
ROWS_COMPARED = 3  # with the header
MAX_ANSWERS = 1_000  # a column of text with more values holds ids, and is not searched for codes
NEGATIVE_CODE = r"^-(9*[7-9]|7+|8+)$"
LARGEST_EXACT = 2.0**53  # from here on, a float skips whole numbers
# A row labelled Total is refused as the table is read. These may also be names of real rows.
SUMMARY_LABEL = re.compile(
    r"(all|overall|mean|average|avg|subtotal|(ins)?gesamt|summe|somme|suma|totale|totaal|合计|合計):?"
    r"|(gesamt)?ergebnis|total\W.*|.*\s(total|avg)",
    re.IGNORECASE,
)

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

        self._alike_values: set[Note] = set()
        self._codes_among_words: dict[str, str] = {}  # by column
        self._header_rows: dict[str, int] = {}  # by column, the first row that repeats its name
        self._with_long_numbers: set[str] = set()
        self._ending_with_sums: set[str] = set()
        self._suspect_rows: dict[str, dict[int, Flags]] = {}  # by column, and then by code
        columns_kept = max(1, CELLS_KEPT // max(len(table), 1))
        self.read = lru_cache(maxsize=columns_kept)(self._read)

    def ids(self, name: str) -> pl.Series:
        """Text, of which every row must have some."""
        ids = self.table.text(name)
        self._notice_in_text(ids, "text")
        return ids

    def suspect_rows(self, name: str) -> dict[int, Flags]:
        """The rows of each number that looks like a code for no answer, once the column has been read."""
        return self._suspect_rows.get(self.table.find(name), {})

    def ends_with_totals(self) -> bool:
        """Whether both its label and a column that was read show that the last row sums up the others."""
        return bool(self._ending_with_sums and SUMMARY_LABEL.fullmatch(self.table.last_label()[:80]))

    def notes(self, names: Sequence[str]) -> list[Note]:
        """What was noticed in the columns that were read, in an order that no rewording changes."""
        notes = sorted(self._alike_values, key=_by_values)
        for column, code in sorted(self._codes_among_words.items()):
            notes.append(wordings.CODE_AMONG_WORDS(column=column, code=code))
        for column, cell in sorted(self.table.doubtful_thousands.items()):
            notes.append(wordings.DOUBTFUL_THOUSANDS(column=column, cell=cell))
        for column, row in sorted(self._header_rows.items()):
            notes.append(wordings.REPEATED_HEADER(column=column, row=row))
        if self.table.may_have_row_names:
            notes.append(wordings.UNNAMED_FIRST_COLUMN())
        for column in sorted(self._with_long_numbers):
            notes.append(wordings.LONG_NUMBERS(column=column, sql_name=sql_name(column)))
        label = self.table.last_label()[:80]
        if SUMMARY_LABEL.fullmatch(label):
            notes.append(wordings.SUMMARY_ROW(label=label))
        if subtotal_row := self.table.subtotal_row():
            notes.append(wordings.SUBTOTAL_ROWS(row=subtotal_row))
        if self.table.merged_rows:
            notes.append(wordings.MERGED_CELLS(cells=self.table.merged_rows))
        for column in sorted(self._ending_with_sums):
            notes.append(wordings.SUM_IN_LAST_ROW(column=column))
        if self.table.has_uncalculated_formulas:
            notes.append(wordings.UNCALCULATED_FORMULAS())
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
            if _ends_with_its_sum(cells):
                self._ending_with_sums.add(column)
        return cells

    def _notice_long_numbers(self, column: str, numbers: pl.Series) -> None:
        if not (numbers.abs() >= LARGEST_EXACT).any():
            return
        as_written = self.table.text(column, optional=True)
        if as_written.str.contains(r"^-?\d{16,}$").any():
            self._with_long_numbers.add(column)

    def _notice_repeated_header(self, column: str, text: pl.Series) -> None:
        """A column `a` may well have the category `a`, so the whole row must repeat the header."""
        is_name = text.str.strip_prefix("\ufeff") == column  # each joined file may bring its byte order mark
        for index in is_name.arg_true().head(ROWS_COMPARED):
            if self.table.repeats_header(index):
                self._header_rows[column] = int(self.table.row_numbers[index])
                return

    def _notice_suspect_codes(self, column: str, numbers: pl.Series) -> None:
        rows_by_code = {}
        for code in suspect_codes(numbers):
            is_code = (numbers == float(code)).fill_null(False)
            rows_by_code[code] = is_code.to_numpy()
        self._suspect_rows[column] = rows_by_code

    def _notice_in_text(self, text: pl.Series, form: Form) -> None:
        column = self.table.find(text.name)
        distinct = text.unique().drop_nulls().sort()
        self._notice_alike_values(column, distinct)
        self._notice_repeated_header(column, text)
        if len(distinct) > MAX_ANSWERS:
            return

        numbers, _ = as_numbers(distinct, decimal_mark=None)
        if not numbers.has_nulls():
            rows_by_code = self._suspect_rows.setdefault(column, {})
            for code in suspect_codes(numbers):
                spellings = distinct.filter(numbers == code)
                rows_by_code[code] = is_among(text, spellings).to_numpy()
        elif form != "text-with-codes" and (code_among_words := _code_among_words(distinct)):
            self._codes_among_words[column] = code_among_words

    def _notice_alike_values(self, column: str, distinct: pl.Series) -> None:
        """`Manual` beside `manual` may be a slip, but in ids it may be meant, so it is only pointed out."""
        plain = distinct.str.normalize("NFKC").str.to_lowercase()
        plain = plain.str.replace(r"\.+0*$", "")  # 7.0 is like 7
        repeated = plain.filter(plain.is_duplicated())
        if repeated.is_empty():
            return
        alike = distinct.filter(plain == repeated[0])
        first, second = alike.head(2)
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


def _ends_with_its_sum(numbers: pl.Series) -> bool:
    """As where AutoSum stands under a column, with or without a label."""
    values = numbers.to_numpy()
    others = values[:-1]
    if (others > 0).sum() < FEWEST_TERMS or not 0 < values[-1] < math.inf:
        return False
    return math.isclose(others[np.isfinite(others)].sum(), values[-1], rel_tol=1e-9)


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
