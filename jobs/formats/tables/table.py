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


class Table:
    """Columns are found whatever their letter case. Each method returns a value for every row."""

    def __init__(
        self,
        frame: pl.LazyFrame,
        columns: Sequence[str],
        where: str,
        decimal_mark: str | None = None,
        backing: object = None,
    ) -> None:
        self.columns = list(columns)
        self.where = where
        self._frame = frame
        self._decimal_mark = decimal_mark
        self._backing = backing  # a temporary file that must last as long as the frame

    @classmethod
    def of_frame(cls, frame: pl.LazyFrame, where: str) -> "Table":
        columns = frame.collect_schema().names()
        by_position = frame.rename({name: str(place) for place, name in enumerate(columns)})
        return cls(by_position.with_row_index(ROW, offset=1), columns, where)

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
        text = as_text(self._cells(name)).alias(name)
        if len(markers := missing_markers(text.unique())):
            text = text.set(text.is_in(markers.implode()).fill_null(False), None)
        if not optional:
            self.refuse(text.is_null(), name, "is missing. Fill it in, or remove the row.")
        return text

    def numbers(self, name: str, *, optional: bool = False) -> pl.Series:
        """Finite floats, with TRUE as 1 and FALSE as 0. An empty cell or NA is null if `optional`."""
        numbers, wrong = self._parse(name)
        self.refuse(wrong, name, "is not a number.")
        self.refuse(numbers.is_infinite(), name, "is not a finite number.")
        if not optional:
            self.refuse(numbers.is_null(), name, "is missing. Give a number, or remove the row.")
        return numbers.alias(name)

    def flags(self, name: str, *, optional: bool = False) -> pl.Series:
        """Booleans, from 0 and 1, TRUE and FALSE, or yes and no."""
        numbers = self.numbers(name, optional=optional)
        self.refuse((numbers != 0) & (numbers != 1), name, "is neither 0 nor 1.")
        return numbers == 1

    def values(self, name: str) -> pl.Series:
        """Numbers if every filled cell is one, and else text. Ids such as `007` make a column text."""
        cells = self._cells(name)
        if cells.dtype != pl.String or not cells.str.contains(r"^\s*0\d+\s*$").any():
            numbers, wrong = self._parse(name, cells)
            if not wrong.any():
                return numbers.alias(name)
        return self.text(name, optional=True)

    def refuse(self, wrong: pl.Series | NDArray[np.bool_], name: str, complaint: str) -> None:
        """Raise for the rows marked wrong, if any: `FILE, row 7, column pi: '1.5' COMPLAINT`."""
        if not len(indices := pl.Series(wrong).arg_true()):
            return
        cells = as_text(self._cells(name).gather(indices[:ROWS_NAMED]))
        shown = [repr(cell[:80]) if cell else "the cell" for cell in cells]
        lines = [
            f"{self.place(index)}, column {self.find(name)}: {cell} {complaint}"
            for index, cell in zip(indices, shown, strict=False)
        ]
        if (more := len(indices) - ROWS_NAMED) > 0:
            lines.append(f"{self.where}, column {self.find(name)}: {more:,} more rows have the same fault.")
        raise InputError("\n".join(lines))

    def place(self, index: int) -> str:
        """`FILE, row N`, for the row with this index in the columns."""
        return f"{self.where}, row {self.row_numbers[index]}"

    def _parse(self, name: str, cells: pl.Series | None = None) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which cells hold something else."""
        cells = self._cells(name) if cells is None else cells
        if not cells.dtype.is_numeric() and cells.dtype != pl.Boolean:
            cells = cells.cast(pl.String)
        if self._decimal_mark != ",":
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers.fill_nan(None), pl.Series([False])
        text = as_text(cells)
        distinct = text.unique()  # the slow, forgiving reading is done once for each spelling
        parsed, unclear = as_numbers(distinct, self._decimal_mark)
        wrong = distinct.filter(parsed.is_null() & ~is_missing(distinct))
        if not len(wrong):
            complaint = "could have decimals or thousands. Save with no thousands separator, or as xlsx."
            self.refuse(text.is_in(distinct.filter(unclear).implode()), name, complaint)
        return text.replace_strict(distinct, parsed, return_dtype=pl.Float64), text.is_in(wrong.implode())

    def _cells(self, name: str) -> pl.Series:
        cells = self._collect(str(self._place(name)))
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise InputError(
                f"{self.where}, column {self.find(name)}: holds {cells.dtype}, not plain values."
            )
        return cells

    def _collect(self, column: str) -> pl.Series:
        try:
            return self._frame.select(column).collect().to_series()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{self.where}: the file is damaged: {str(error).splitlines()[0]}") from None

    def _places(self, name: str) -> list[int]:
        exact = [place for place, column in enumerate(self.columns) if column == name]
        return exact or [place for place, column in enumerate(self.columns) if folded(column) == folded(name)]

    def _place(self, name: str) -> int:
        places = self._places(name)
        if len(places) > 1:
            raise InputError(f"{self.where}: {len(places)} columns are called {name!r}. Rename all but one.")
        if not places:
            named = [column for column in self.columns if column]
            listed = ", ".join(column[:40] for column in named[:20]) + (", …" if len(named) > 20 else "")
            hint = nearest(name, named) or f" The columns are: {listed}."
            raise InputError(f"{self.where}: there is no column {name!r}.{hint}")
        return places[0]
