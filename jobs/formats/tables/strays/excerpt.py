"""The rows and columns in which strays are looked for: all of a small table, and parts of a large one."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jobs.formats.tables.cells import as_numbers, as_text
from jobs.formats.tables.missing import is_missing
from jobs.formats.tables.table import Table

MOST_COLUMNS = 60
MOST_CELLS = 60_000
LAST_ROWS = 50
LARGEST = 1e100  # so that no sum or square overflows
MOST_ROWS_FROM_THE_MIDDLE = 500

NO_ANSWER = r"^[^\p{L}\p{N}]{1,2}$"  # such as a dash or a question mark
UNIT_SIGNS = r"^[$€£¥]\s*|\s*[$€£¥%]$"
DATE_OR_TIME = r"^(\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?:\d\d)[\d\s:.+\-TZAPMapm]*(UTC)?$"

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


class Kind(IntEnum):
    EMPTY = 0
    NUMBER = 1
    DATE = 2
    TEXT = 3


class Column:
    """One column's cells, each as text, as a number (NaN if it is none) and by its kind."""

    def __init__(self, name: str, place: int, cells: pl.Series, decimal_mark: str | None) -> None:
        self.name = name
        self.place = place
        self.text = as_text(cells).fill_null("")
        self.numbers = numbers_in(cells, decimal_mark)
        self.kinds = np.full(len(cells), Kind.NUMBER)
        is_other = np.isnan(self.numbers)
        if is_other.any():
            others = self.text.filter(is_other)
            is_empty = (is_missing(others) | others.str.contains(NO_ANSWER)).to_numpy()
            is_date = others.str.contains(DATE_OR_TIME).to_numpy()
            self.kinds[is_other] = np.select([is_empty, is_date], [Kind.EMPTY, Kind.DATE], Kind.TEXT)

    @cached_property
    def values(self) -> NDArray[np.uint32]:
        """A number for each cell, which equal cells share."""
        return self.text.rank("dense").to_numpy()

    @cached_property
    def shapes(self) -> NDArray[np.uint32]:
        """A number for each cell, which `P007` shares with `Q12`, and `New York` with `São Paulo`."""
        shapes = self.text.str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d+", "9")
        return shapes.rank("dense").to_numpy()

    @cached_property
    def lengths(self) -> NDArray[np.uint32]:
        return self.text.str.len_chars().to_numpy()

    @cached_property
    def has_digit(self) -> Flags:
        return self.text.str.contains(r"\d").to_numpy()

    @cached_property
    def is_unique(self) -> Flags:
        return self.text.is_unique().to_numpy()

    @cached_property
    def is_mostly_measured(self) -> bool:
        """Whether it has more numbers and dates than text."""
        counts = np.bincount(self.kinds, minlength=len(Kind))
        return bool(counts[Kind.NUMBER] + counts[Kind.DATE] > counts[Kind.TEXT])


def numbers_in(cells: pl.Series, decimal_mark: str | None) -> Floats:
    """NaN for each cell that is no finite number. `12%` and `$5` are 12 and 5."""
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
    else:
        text = cells.cast(pl.String)
        numbers = text.cast(pl.Float64, strict=False)
        is_like_number = text.str.contains(r"^[\s$€£¥+\-−]*\d[\d\s.,'’$€£¥%]*$").fill_null(False)
        if decimal_mark == "," or (is_like_number & numbers.is_null()).any():
            bare = as_text(text.set(~is_like_number, None)).str.replace_all(UNIT_SIGNS, "")
            local_numbers, _ = as_numbers(bare, decimal_mark)
            numbers = local_numbers.fill_null(numbers)
    array = numbers.to_numpy()
    return np.where(np.isfinite(array), array.clip(-LARGEST, LARGEST), np.nan)


@dataclass(frozen=True)
class Excerpt:
    table: Table
    indices: NDArray[np.intp]  # of its rows in the table
    columns: list[Column]
    unbroken_rows: int  # how many of its first rows follow each other in the table

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def is_whole(self) -> bool:
        return len(self) == len(self.table)

    @cached_property
    def follows_a_gap(self) -> Flags:
        """Which rows stand below an empty one, in a table that has few."""
        is_apart = np.diff(self.table.row_numbers[self.indices] - self.indices, prepend=np.nan) > 0
        return is_apart if is_apart.mean() < 0.25 else np.zeros(len(self), dtype=bool)

    def numbers_of(self, column: Column, rows: Flags) -> Floats:
        """The column's numbers in these rows, and in all the rows that the excerpt lacks."""
        if self.is_whole:
            numbers = column.numbers[rows]
        else:
            cells = self.table.cells_at([column.place]).to_series()
            numbers = numbers_in(cells, self.table.decimal_mark)
            numbers[self.indices[~rows]] = np.nan
        return numbers[~np.isnan(numbers)]


def excerpt_of(table: Table) -> Excerpt:
    places = table.plain_places()[:MOST_COLUMNS]
    most_rows = MOST_CELLS // max(len(places), 1)
    if len(table) <= most_rows + LAST_ROWS:
        indices = np.arange(len(table))
        return Excerpt(table, indices, _columns(table, places, table.cells_at(places)), len(table))

    first_rows = table.cells_at(places, slice(most_rows))
    last_start = len(table) - LAST_ROWS
    middle = _rows_with_stray_text(table, _columns(table, places, first_rows.head(LAST_ROWS)))
    middle = middle[(most_rows <= middle) & (middle < last_start)][:MOST_ROWS_FROM_THE_MIDDLE]
    parts = [first_rows, table.cells_at(places, slice(last_start, None))]
    if len(middle):
        parts.insert(1, table.cells_at(places, middle))
    indices = np.concatenate([np.arange(most_rows), middle, np.arange(last_start, len(table))])
    return Excerpt(table, indices, _columns(table, places, pl.concat(parts)), most_rows)


def _columns(table: Table, places: list[int], cells: pl.DataFrame) -> list[Column]:
    columns = []
    for place, series in zip(places, cells, strict=True):
        columns.append(Column(table.columns[place], place, series, table.decimal_mark))
    return columns


def _rows_with_stray_text(table: Table, columns: list[Column]) -> NDArray[np.intp]:
    """Between a large table's ends only one column is searched: the first with a name, where labels go."""
    named = [column for column in columns if column.name]
    if not named:
        return np.empty(0, np.intp)
    first = named[0]
    cells = pl.col(str(first.place)).cast(pl.String)
    if first.has_digit.mean() > 0.9:
        is_stray = cells.str.contains(r"^\D{3,}$|\p{L}{2}[ :]") | (cells == first.name)
    else:
        is_stray = cells.str.ends_with(first.name) | cells.str.contains(": ", literal=True)
    return table.indices_where(first.place, is_stray)
