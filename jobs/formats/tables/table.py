"""A table whose columns are read one at a time, with messages that name the row as a spreadsheet does."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jobs.formats.tables import missing
from jobs.formats.tables.cells import EITHER_WAY, as_numbers, as_text, doubtful_thousands, is_among
from jobs.formats.tables.header import folded, place_of, places_of
from jobs.formats.tables.ids import refuse_written_twice
from jobs.formats.tables.nesting import opened_struct, parents_of
from jobs.formats.tables.sheet_marks import Gap
from services.errors import InputError, Problems

ROW = "row"  # the frame's column of row numbers; the others are named by position
NOT_A_NUMBER = "is not a number. Write it plainly, with no unit or currency: 0.5 for 50%, and -15 for (15)."
ROWS_NAMED = 5
LEADING_ZERO = r"^\s*0\d+\s*$"
READING_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def first_line(error: BaseException) -> str:
    """A library's reason, without the details that follow it."""
    return str(error).partition("\n")[0]


def number_marks(position: str) -> str:
    """The name of a frame's column that says which cells of another were stored as numbers.

    A workbook or JSON can have the number 1.125 beside the text `2,5`. Read as text too, it would be 1125.
    """
    return f"{position} is a number"


def _is_plain(kind: pl.DataType) -> bool:
    return not kind.is_nested() and kind not in (pl.Binary, pl.Object, pl.Duration)


class Table:
    """Columns are found whatever their letter case. Each method returns a value for every row."""

    def __init__(
        self, frame: pl.LazyFrame, columns: Sequence[str], where: str, decimal_mark: str | None = None
    ) -> None:
        self.columns = list(columns)
        self.where = where
        self._frame = frame
        self.decimal_mark = decimal_mark
        self._known_places: dict[str, int] = {}
        self._temporary_files: list[object] = []
        self._missing_codes: dict[int | None, list[str]] = defaultdict(list)  # by place; None is everywhere
        # By column, a cell such as `1.125` that was read as 1125 only because others have decimal commas.
        self.doubtful_thousands: dict[str, str] = {}
        self.gaps: dict[int, list[Gap]] = {}  # of a workbook, by place
        self.merged_rows: str | None = None  # a workbook's first merged range that spans rows of data
        self.hidden_rows: list[int] = []  # of a workbook, by number
        self.times_of_day: set[str] = set()  # a workbook's columns that have some
        self.may_have_row_names = False  # in a first column that the header leaves out
        self.seems_to_have_row_names = False
        self.starts_with_row_numbers = False  # as R writes them
        self.row_of_totals: int | None = None  # the number of a sheet's last row, if it is labelled so
        self.has_further_header_rows = False
        self.had_client_rows = False  # such as dashes under the header, which were skipped

    @classmethod
    def of_frame(cls, frame: pl.LazyFrame, where: str, expected: Collection[str] = ()) -> "Table":
        names = frame.collect_schema().names()
        positions = {name: str(place) for place, name in enumerate(names)}
        return cls.of_positions(frame.rename(positions), names, where, expected)

    @classmethod
    def of_positions(
        cls, frame: pl.LazyFrame, names: Sequence[str], where: str, expected: Collection[str]
    ) -> "Table":
        """Of a frame whose columns are named by position. Nested fields that are expected become columns."""
        schema = frame.collect_schema()
        parents = parents_of(expected)
        columns = list(names)
        fields = []
        for place, name in enumerate(names):
            position = str(place)
            for inner_name, field in opened_struct(name, pl.col(position), schema[position], parents):
                if inner_name not in names:
                    fields.append(field.alias(str(len(columns))))
                    columns.append(inner_name)
        numbered = frame.with_columns(fields).with_row_index(ROW, offset=1)
        return cls(numbered, columns, where)

    def declare_missing(self, code: str, name: str | None = None) -> None:
        """From here on, a cell that holds the code is empty: in the named column, or else in all."""
        place = None if name is None else self._place(name)
        self._missing_codes[place].append(code)

    def holds(self, name: str, code: str) -> bool:
        """Whether the file has the code in the column."""
        return missing.holds_code(self._stored_cells(name), [code], self.decimal_mark).any()

    def stored_type(self, name: str) -> pl.DataType:
        """The column's type in the file. Those of CSV, JSON and workbooks are all text."""
        return self._schema[str(self._place(name))]

    def mixes_numbers_and_text(self, name: str) -> bool:
        """Whether stored numbers stand beside text such as `2,5`, and a cell is like `1.125` or `1,125`."""
        is_number = self._stored_numbers(name)
        if is_number is None or not is_number.any():
            return False
        return as_text(self._stored_cells(name)).str.contains(EITHER_WAY).any()

    def plain_places(self) -> list[int]:
        """The places of the columns that hold neither lists nor other objects."""
        places = range(len(self.columns))
        return [place for place in places if _is_plain(self._schema[str(place)])]

    def cells_at(self, places: Sequence[int], rows: slice | NDArray[np.intp] = slice(None)) -> pl.DataFrame:
        """Several columns as they are stored, but with each declared code made empty."""
        frame = self._frame.select(map(str, places))
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            frame = frame.slice(start, stop - start)
        else:
            frame = frame.select(pl.all().gather(rows))
        columns = zip(places, self._collected(frame), strict=True)
        return pl.DataFrame([self._without_codes(cells, place) for place, cells in columns])

    def indices_where(self, place: int, condition: pl.Expr) -> NDArray[np.intp]:
        """The rows that meet a condition on one column. A column with a type of its own meets none."""
        if self._schema[str(place)] != pl.String:
            return np.empty(0, np.intp)
        indices = self._collected(self._frame.select(condition.arg_true()))
        return indices.to_series().to_numpy().astype(np.intp)

    def drop_rows(self, numbers: Sequence[int]) -> None:
        """The other rows keep their numbers."""
        if numbers:
            self._frame = self._frame.filter(~pl.col(ROW).is_in(numbers))
            self.row_numbers = self._collect(ROW).to_numpy()

    def hidden_records(self) -> NDArray[np.uint32]:
        """The numbers of the rows that are read, although the sheet hides them or filters them out."""
        return self.row_numbers[np.isin(self.row_numbers, self.hidden_rows)]

    def misreading(self, name: str) -> InputError | None:
        """Why the column's stored cells are not those that its owner sees, if they are not."""
        place = self._place(name)
        column = self.columns[place]
        for gap in self.gaps.get(place, []):
            index = int(np.searchsorted(self.row_numbers, gap.rows.start))
            if index < len(self) and int(self.row_numbers[index]) in gap.rows:
                return InputError(f"{self.place(index)}, column {column}: the cell {gap.complaint}")
        if self._is_split(place):
            return InputError(
                f"{self.where}, column {column}: some rows have it under another spelling. Use only one."
            )
        return None

    def _is_split(self, place: int) -> bool:
        """Whether another spelling of its name holds the rest of its values, as when JSON's keys vary."""
        for other in self._spellings[folded(self.columns[place])]:
            if other != place:
                own, rest = (cells.is_not_null() for cells in self.cells_at([place, other]))
                if rest.any() and (own != rest).all():
                    return True
        return False

    @cached_property
    def _spellings(self) -> dict[str, list[int]]:
        """The places of the plain columns, by their folded name."""
        places = defaultdict(list)
        for place in self.plain_places():
            places[folded(self.columns[place])].append(place)
        return places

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
        return bool(places_of(name, self.columns))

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

    def text(self, name: str, *, optional: bool = False, keep_package_codes: bool = False) -> pl.Series:
        """Ids and categories: `007` stays `007`. An empty cell is null if `optional`, and else an error.

        With `keep_package_codes`, a statistics package's `.` or `.a` is a value, even among numbers.
        """
        text = as_text(self._cells(name))
        markers = missing.markers_among(text, keep_package_codes=keep_package_codes)
        if len(markers):
            text = text.set(is_among(text, markers), None)
        if not optional:
            self._refuse_empty(text, name, "Fill it in, or remove the row.")
        return text.alias(name)

    def cluster_ids(self, name: str) -> pl.Series:
        """Text that says which rows belong together, such as a device, a route or a group."""
        ids = self.text(name)
        refuse_written_twice(ids, self.where, name)
        return ids

    def numbers(self, name: str, *, optional: bool = False) -> pl.Series:
        """Finite floats, with TRUE as 1 and FALSE as 0. An empty cell or NA is null if `optional`."""
        numbers, is_other = self._parse(name, self._cells(name))
        self.refuse(is_other, name, NOT_A_NUMBER)
        self.refuse(numbers.is_infinite(), name, "is not a finite number.")
        if not optional:
            self._refuse_empty(numbers, name, "Give a number, or remove the row.")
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
        has_no_number = numbers.count() == 0
        if is_other.any() or (has_no_number and missing.are_suffixes(cells)):
            return self.text(name, optional=True)
        return numbers.alias(name)

    def refuse(self, wrong: pl.Series | NDArray[np.bool_], name: str, complaint: str) -> None:
        """Raise for the rows marked wrong, if any: `FILE, row 7, column pi: '1.5' COMPLAINT`."""
        indices = pl.Series(wrong).arg_true()
        if indices.is_empty():
            return
        column = self.find(name)
        named = indices[:ROWS_NAMED]
        cells = as_text(self._stored_cells(name).gather(named))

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

    def _refuse_empty(self, cells: pl.Series, name: str, fix: str) -> None:
        is_empty = cells.is_null()
        if not is_empty.any():
            return
        for code in self._missing_codes[None]:
            complaint = (
                "is missing, since that code was declared for every column. If it is a real value here, "
                f"name the column that it is meant for: --missing-value COLUMN={code}. Otherwise: {fix}"
            )
            is_code = missing.holds_code(self._stored_cells(name), [code], self.decimal_mark)
            self.refuse(is_code, name, complaint)
        self.refuse(is_empty, name, f"is missing. {fix}")

    def _parse(self, name: str, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which cells hold something else."""
        if not cells.dtype.is_numeric() and cells.dtype != pl.Boolean:
            cells = cells.cast(pl.String)
        if self.decimal_mark != ",":
            numbers = cells.cast(pl.Float64, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers.fill_nan(None), pl.Series([False])

        text = as_text(cells)
        is_number = self._stored_numbers(name)
        if is_number is None:
            return self._parse_text(name, text, "Save with no thousands separator, or as xlsx.")
        typed_text = text.set(is_number, None)
        numbers, is_other = self._parse_text(name, typed_text, "Store it as a number, not as text.")
        stored_numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
        return stored_numbers.zip_with(is_number, numbers), is_other

    def _parse_text(self, name: str, text: pl.Series, fix: str) -> tuple[pl.Series, pl.Series]:
        """The forgiving reading. It is slow, so it is done once for each spelling."""
        spellings = text.unique()
        parsed, is_unclear = as_numbers(spellings, self.decimal_mark)
        is_other = parsed.is_null() & ~missing.is_missing(spellings)
        others = spellings.filter(is_other)
        if others.is_empty():
            unclear = spellings.filter(is_unclear)
            self.refuse(is_among(text, unclear), name, f"could have decimals or thousands. {fix}")
            example = doubtful_thousands(spellings, parsed)
            if example:
                self.doubtful_thousands[self.find(name)] = example
        numbers = text.replace_strict(spellings, parsed, return_dtype=pl.Float64)
        return numbers, is_among(text, others)

    def _cells(self, name: str) -> pl.Series:
        cells = self._stored_cells(name)
        if error := self.misreading(name):
            raise error
        return self._without_codes(cells, self._place(name))

    def _without_codes(self, cells: pl.Series, place: int) -> pl.Series:
        codes = self._missing_codes[None] + self._missing_codes[place]
        if not codes:
            return cells
        is_code = missing.holds_code(cells, codes, self.decimal_mark)
        without_codes = pl.when(~is_code).then(cells)
        return pl.select(without_codes).to_series()

    def _stored_cells(self, name: str) -> pl.Series:
        cells = self._collect(str(self._place(name)))
        kind = cells.dtype
        if _is_plain(kind):
            return cells
        column = self.find(name)
        message = f"{self.where}, column {column}: holds {kind}, not plain values."
        if isinstance(kind, pl.Struct) and kind.fields:
            message += f" Name one of its fields, such as {column}.{kind.fields[0].name}."
        raise InputError(message)

    def _stored_numbers(self, name: str) -> pl.Series | None:
        """Which cells the file stores as numbers, if that could matter."""
        marks = number_marks(str(self._place(name)))
        if marks not in self._schema:
            return None
        return self._collect(marks).fill_null(False)

    @cached_property
    def _schema(self) -> pl.Schema:
        return self._frame.collect_schema()

    def _collect(self, column: str) -> pl.Series:
        return self._collected(self._frame.select(column)).to_series()

    def _collected(self, frame: pl.LazyFrame) -> pl.DataFrame:
        try:
            return frame.collect()
        except READING_ERRORS as error:
            raise InputError(f"{self.where}: the file is damaged: {first_line(error)}") from None

    def _place(self, name: str) -> int:
        if name not in self._known_places:
            self._known_places[name] = place_of(name, self.columns, self.where)
        return self._known_places[name]
