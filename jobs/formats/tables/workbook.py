"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Collection

import fastexcel
import polars as pl

from jobs.formats.tables.header import HEADER_WITHIN_ROWS, column_names, header_index, matches
from jobs.formats.tables.rows import data_rows
from jobs.formats.tables.table import ROW, Table
from services.errors import InputError

MAX_UNPACKED_BYTES = 1 << 30
MAX_EMPTY_CELLS = 10_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^<>]*\s)?r="([A-Z]{1,3})([0-9]{1,9})"[^<>]*(?<!/)>')


def read_workbook(data: bytes, where: str, expected: Collection[str]) -> Table:
    """The first visible sheet that has the most expected columns."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{where}: unpacks to over 1 GiB. Save the table as CSV or Parquet.")
            for name in archive.namelist():
                if "worksheets/" in name:
                    _refuse_stray_cells(archive.read(name), where)
        book = fastexcel.read_excel(data)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        texts = {
            sheet.name: _filled_columns(sheet.to_polars()) for sheet in sheets if sheet.visible == "visible"
        }
        texts = {name: text for name, text in texts.items() if text.width}
        if not texts:
            raise InputError(f"{where}: the table is empty.")
        headers = {
            name: header_index(text.head(HEADER_WITHIN_ROWS).rows(), expected) for name, text in texts.items()
        }
        name = max(texts, key=lambda name: matches(texts[name].row(headers[name]), expected))
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{where}: not a workbook that can be read ({reason}). Save it as xlsx or CSV."
        ) from None
    columns = column_names(texts[name].row(headers[name]), where)
    cells = pl.DataFrame(
        {
            str(place): _plain_dates(_in_full(text, numbers[text.name]))
            for place, text in enumerate(texts[name])
        }
    )
    below_header = cells.with_row_index(ROW, offset=1).slice(headers[name] + 1).lazy()
    return Table(data_rows(below_header, columns, where), columns, where)


def _refuse_stray_cells(sheet: bytes, where: str) -> None:
    """The library allocates the whole rectangle round a sheet's cells, and aborts if it cannot."""
    filled, lowest, widest = 0, (0, b""), (0, b"", b"")
    for cell in _FILLED_CELL.finditer(sheet):
        letters, row = cell.groups()
        filled += 1
        lowest, widest = max(lowest, (int(row), letters)), max(widest, (len(letters), letters, row))
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(widest[1])))
    if lowest[0] * width - filled > MAX_EMPTY_CELLS:
        corners = dict.fromkeys([f"{lowest[1].decode()}{lowest[0]}", (widest[1] + widest[2]).decode()])
        raise InputError(
            f"{where}: a sheet reaches out to {' and '.join(corners)}, across more than {MAX_EMPTY_CELLS:,} "
            "empty cells. Delete the stray cell, or save the table as CSV."
        )


def _filled_columns(text: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in text if column.null_count() < len(column)])


def _plain_dates(text: pl.Series) -> pl.Series:
    """The library gives a date the time of midnight, which would put it after the same day as typed."""
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the library rounds numbers to nine decimals; as numbers, it turns `007` into 7."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
