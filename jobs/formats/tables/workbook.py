"""Reads a table from an Excel workbook."""

import io
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import fastexcel
import polars as pl

from jobs.formats.tables import sheet_marks
from jobs.formats.tables.cells import has_local_numbers
from jobs.formats.tables.header import HEADER_WITHIN_ROWS, column_names, header_index, matches
from jobs.formats.tables.rows import table_of_sheet
from jobs.formats.tables.table import ROW, Table, first_line, number_marks
from services.errors import InputError

MAX_UNPACKED_BYTES = 1 << 30
MAX_EMPTY_CELLS = 10_000_000
FIRST_DAY = "1899-12-31 "
# In a sheet's XML: a cell that has content, with its column's letters and its row's number.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^<>]*\s)?r="([A-Z]{1,3})([0-9]{1,9})"[^<>]*(?<!/)>')


@dataclass(frozen=True)
class Sheet:
    name: str
    text: pl.DataFrame  # its filled columns, from its first row on
    header_index: int
    sheet_columns: list[int]  # where each of them stands in the sheet, in which A is 0

    @property
    def header(self) -> tuple[str | None, ...]:
        return self.text.row(self.header_index)


def read_workbook(data: bytes, where: str, expected: Collection[str]) -> Table:
    """The first visible sheet that has the most expected columns."""
    try:
        _check_size(data, where)
        book = fastexcel.read_excel(data)
        sheets = _visible_sheets(book, expected)
        if not sheets:
            raise InputError(f"{where}: the table is empty.")
        sheet = max(sheets, key=lambda each: matches(each.header, expected))
        cells = _cells(book, sheet)
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{where}: not a workbook that can be read ({first_line(error)}). Save it as xlsx or CSV."
        ) from None

    columns = column_names(sheet.header, where)
    numbered = cells.with_row_index(ROW, offset=1)
    below_header = numbered.slice(sheet.header_index + 1).lazy()
    table = table_of_sheet(below_header, columns, where)
    _add_marks(table, data, sheet)
    return table


def _add_marks(table: Table, data: bytes, sheet: Sheet) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        xml = sheet_marks.sheet_xml(archive, sheet.name)
        gaps = [*sheet_marks.merged_cells(xml), *sheet_marks.uncalculated_formulas(archive, xml)]
    for place, text in enumerate(sheet.text):
        if text.str.starts_with(FIRST_DAY).any():
            table.times_of_day.add(table.columns[place])
    table.merged_rows = sheet_marks.first_merged_rows(xml, first_row=sheet.header_index + 2)
    table.hidden_rows = sheet_marks.hidden_rows(xml)
    places = {column: place for place, column in enumerate(sheet.sheet_columns)}
    for gap in gaps:
        if gap.column in places:
            table.gaps.setdefault(places[gap.column], []).append(gap)


def _load(
    book: fastexcel.ExcelReader, name: str, kind: Literal["string", "float", "boolean"]
) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _visible_sheets(book: fastexcel.ExcelReader, expected: Collection[str]) -> list[Sheet]:
    sheets = []
    for name in book.sheet_names:
        loaded = _load(book, name, "string")
        if loaded.visible != "visible":
            continue
        filled_columns = [column for column in loaded.to_polars() if column.count()]
        if not filled_columns:
            continue
        text = pl.DataFrame(filled_columns)
        first_rows = text.head(HEADER_WITHIN_ROWS).rows()
        places = {column.name: column.absolute_index for column in loaded.selected_columns}
        sheet_columns = [places[column.name] for column in filled_columns]
        sheets.append(Sheet(name, text, header_index(first_rows, expected), sheet_columns))
    return sheets


def _cells(book: fastexcel.ExcelReader, sheet: Sheet) -> pl.DataFrame:
    """The sheet as text, with its columns named by position."""
    numbers = _load(book, sheet.name, "float").to_polars()
    columns = {}
    mixed = {}
    for place, text in enumerate(sheet.text):
        in_full = _with_every_digit(text, numbers[text.name])
        columns[str(place)] = _plain_dates(in_full)
        if has_local_numbers(text):
            mixed[str(place)] = text.name

    if mixed:
        # Asked for truth values, the library gives one for each number and none for text, even `1.125`.
        truths = _load(book, sheet.name, "boolean").to_polars()
        for position, name in mixed.items():
            has_digit = sheet.text[name].str.contains(r"\d")
            columns[number_marks(position)] = truths[name].is_not_null() & has_digit
    return pl.DataFrame(columns)


def _plain_dates(text: pl.Series) -> pl.Series:
    """The library gives a date the time of midnight, which would put it after the same day as typed.

    It also gives a time of day the date on which Excel's calendar starts.
    """
    text = text.str.strip_prefix(FIRST_DAY)
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _with_every_digit(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the library rounds numbers to nine decimals; as numbers, it turns `007` into 7."""
    read_back = text.cast(pl.Float64, strict=False)
    is_rounded = (read_back != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, text)


def _check_size(data: bytes, where: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
        if unpacked_size > MAX_UNPACKED_BYTES:
            raise InputError(f"{where}: unpacks to over 1 GiB. Save the table as CSV or Parquet.")
        for name in archive.namelist():
            if "worksheets/" in name:
                _refuse_stray_cells(archive.read(name), where)


def _refuse_stray_cells(sheet: bytes, where: str) -> None:
    """The library allocates the whole rectangle round a sheet's cells, and aborts if it cannot."""
    filled = 0
    lowest = (0, b"")
    rightmost = (0, b"", b"")
    for cell in _FILLED_CELL.finditer(sheet):
        letters, row = cell.groups()
        filled += 1
        lowest = max(lowest, (int(row), letters))
        rightmost = max(rightmost, (len(letters), letters, row))

    height, letters_of_lowest = lowest
    _, last_letters, row_of_rightmost = rightmost
    if height * sheet_marks.column_number(last_letters) - filled <= MAX_EMPTY_CELLS:
        return
    lowest_cell = f"{letters_of_lowest.decode()}{height}"
    rightmost_cell = (last_letters + row_of_rightmost).decode()
    corners = " and ".join(dict.fromkeys([lowest_cell, rightmost_cell]))
    raise InputError(
        f"{where}: a sheet reaches out to {corners}, across more than {MAX_EMPTY_CELLS:,} "
        "empty cells. Delete the stray cell, or save the table as CSV."
    )
