"""A table whose columns are read one at a time, with messages that name the row as a spreadsheet does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jobs.formats.documents import nearest
from jobs.formats.tables.cells import as_numbers, as_text, is_missing, missing_markers
from jobs.formats.tables.header import folded
from services.errors import InputError, Problems

ROW = "row"  # the frame's column of row numbers; the others are named by position
ROWS_NAMED = 5
COLUMNS_NAMED = 20
LEADING_ZERO = r"^\s*0\d+\s*$"
READING_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def first_line(error: BaseException) -> str:
    """A library's reason, without the details that follow it."""
    return str(error).partition("\n")[0]


class Table:
    """Columns are found whatever their letter case. Each method returns a value for every row."""

    def __init__(
        self, frame: pl.LazyFrame, columns: Sequence[str], where: str, decimal_mark: str | None = None
    ) -> None:
        self.columns = list(columns)
        self.where = where
        self._frame = frame
        self._decimal_mark = decimal_mark
        self._temporary_files: list[object] = []

    @classmethod
    def of_frame(cls, frame: pl.LazyFrame, where: str) -> "Table":
        columns = frame.collect_schema().names()
        positions = {name: str(place) for place, name in enumerate(columns)}
        numbered = frame.rename(positions).with_row_index(ROW, offset=1)
        return cls(numbered, columns, where)

    def keep_open(self, temporary_file: object) -> None:
        """Hold a file from which the columns are read, so that it lasts as long as the table."""
        self._temporary_files.append(temporary_file)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def row_numbers(self) -> NDArray[np.uint32]:
        """Where each row stands in the file, from 1, counting titles, the header and empty rows."""
        return self._collect(ROW).to_numpy()

    def has(self, name: str) -> bool:
        return bool(self._places(name))

    def find(self, name: str) -> str:
        """The column's name as the file spells it."""
        return self.columns[self._place(name)]

    def require(self, *names: str) -> None:
        """Name all the absent columns at once."""
        problems = Problems()
        for name in names:
            with problems.collect():
                self._place(name)
        problems.raise_any()

    def text(self, name: str, *, optional: bool = False) -> pl.Series:
        """Ids and categories: `007` stays `007`. An empty cell is null if `optional`, and else an error."""
        text = as_text(self._cells(name))
        markers = missing_markers(text.unique())
        if len(markers):
            text = text.set(is_among(text, markers), None)
        if not optional:
            self.refuse(text.is_null(), name, "is missing. Fill it in, or remove the row.")
        return text.alias(name)

    def numbers(self, name: str, *, optional: bool = False) -> pl.Series:
        """Finite floats, with TRUE as 1 and FALSE as 0. An empty cell or NA is null if `optional`."""
        numbers, is_other = self._parse(name, self._cells(name))
        self.refuse(is_other, name, "is not a number.")
        self.refuse(numbers.is_infinite(), name, "is not a finite number.")
        if not optional:
            self.refuse(numbers.is_null(), name, "is missing. Give a number, or remove the row.")
        return numbers.alias(name)

    def flags(self, name: str, *, optional: bool = False) -> pl.Series:
        """Booleans, from 0 and 1, TRUE and FALSE, or yes and no."""
        numbers = self.numbers(name, optional=optional)
        is_other = (numbers != 0) & (numbers != 1)
        self.refuse(is_other, name, "is neither 0 nor 1.")
        return numbers == 1

    def values(self, name: str) -> pl.Series:
        """Numbers if every filled cell is one, and else text. Ids such as `007` make a column text."""
        cells = self._cells(name)
        if cells.dtype == pl.String and cells.str.contains(LEADING_ZERO).any():
            return self.text(name, optional=True)
        numbers, is_other = self._parse(name, cells)
        if is_other.any():
            return self.text(name, optional=True)
        return numbers.alias(name)

    def refuse(self, wrong: pl.Series | NDArray[np.bool_], name: str, complaint: str) -> None:
        """Raise for the rows marked wrong, if any: `FILE, row 7, column pi: '1.5' COMPLAINT`."""
        indices = pl.Series(wrong).arg_true()
        if indices.is_empty():
            return
        column = self.find(name)
        named = indices[:ROWS_NAMED]
        cells = as_text(self._cells(name).gather(named))

        lines = []
        for index, cell in zip(named, cells, strict=True):
            shown = repr(cell[:80]) if cell else "the cell"
            lines.append(f"{self.place(index)}, column {column}: {shown} {complaint}")
        unnamed = len(indices) - len(named)
        if unnamed:
            lines.append(f"{self.where}, column {column}: {unnamed:,} more rows have the same fault.")
        raise InputError("\n".join(lines))

    def place(self, index: int) -> str:
        """`FILE, row N`, for the row with this index in the columns."""
        return f"{self.where}, row {self.row_numbers[index]}"

    def _parse(self, name: str, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which cells hold something else."""
        if not cells.dtype.is_numeric() and cells.dtype != pl.Boolean:
            cells = cells.cast(pl.String)
        if self._decimal_mark != ",":
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers.fill_nan(None), pl.Series([False])
        return self._parse_text(name, as_text(cells))

    def _parse_text(self, name: str, text: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The forgiving reading. It is slow, so it is done once for each spelling."""
        spellings = text.unique()
        parsed, is_unclear = as_numbers(spellings, self._decimal_mark)
        others = spellings.filter(parsed.is_null() & ~is_missing(spellings))
        if others.is_empty():
            unclear = spellings.filter(is_unclear)
            complaint = "could have decimals or thousands. Save with no thousands separator, or as xlsx."
            self.refuse(is_among(text, unclear), name, complaint)
        numbers = text.replace_strict(spellings, parsed, return_dtype=pl.Float64)
        return numbers, is_among(text, others)

    def _cells(self, name: str) -> pl.Series:
        cells = self._collect(str(self._place(name)))
        kind = cells.dtype
        if kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            raise InputError(f"{self.where}, column {self.find(name)}: holds {kind}, not plain values.")
        return cells

    def _collect(self, column: str) -> pl.Series:
        try:
            frame = self._frame.select(column).collect()
        except READING_ERRORS as error:
            raise InputError(f"{self.where}: the file is damaged: {first_line(error)}") from None
        return frame.to_series()

    def _places(self, name: str) -> list[int]:
        """The columns with this very name, or else those whose names differ only in spelling."""
        exact = [place for place, column in enumerate(self.columns) if column == name]
        if exact:
            return exact
        wanted = folded(name)
        return [place for place, column in enumerate(self.columns) if folded(column) == wanted]

    def _place(self, name: str) -> int:
        places = self._places(name)
        if len(places) > 1:
            raise InputError(f"{self.where}: {len(places)} columns are called {name!r}. Rename all but one.")
        if not places:
            raise InputError(f"{self.where}: there is no column {name!r}.{self._hint(name)}")
        return places[0]

    def _hint(self, name: str) -> str:
        names = [column for column in self.columns if column]
        suggestion = nearest(name, names)
        if suggestion:
            return suggestion
        shown = [column[:40] for column in names[:COLUMNS_NAMED]]
        if len(names) > COLUMNS_NAMED:
            shown.append("…")
        return f" The columns are: {', '.join(shown)}."


def is_among(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Which cells hold one of the values. An empty cell holds none."""
    return cells.is_in(values.implode()).fill_null(False)
