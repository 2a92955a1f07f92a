"""Excel workbooks."""

import io
import zipfile
from collections.abc import Collection

import fastexcel
import polars as pl

from jobs.formats.tables.header import HEADER_WITHIN_ROWS, column_names, header_index, matches
from jobs.formats.tables.rows import data_rows
from jobs.formats.tables.table import ROW, Table
from services.errors import InputError

MAX_UNPACKED_BYTES = 1 << 30


def read_workbook(data: bytes, where: str, expected: Collection[str]) -> Table:
    """The first visible sheet that has the most expected columns."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{where}: unpacks to over 1 GiB. Save the table as CSV or Parquet.")
        book = fastexcel.read_excel(data)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        texts = {
            sheet.name: sheet.to_polars() for sheet in sheets if sheet.visible == "visible" and sheet.width
        }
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
        {str(place): _in_full(*pair) for place, pair in enumerate(zip(texts[name], numbers, strict=True))}
    )
    below_header = cells.with_row_index(ROW, offset=1).slice(headers[name] + 1).lazy()
    return Table(data_rows(below_header, columns, where), columns, where)


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the library rounds numbers to nine decimals; as numbers, it turns `007` into 7."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
