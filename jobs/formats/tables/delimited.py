"""CSV and its kin, with any of the usual separators."""

import csv
import io
import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from jobs.formats.tables.cells import decimal_mark_in
from jobs.formats.tables.header import HEADER_WITHIN_ROWS, column_names, filled, header_index, matches
from jobs.formats.tables.rows import data_rows
from jobs.formats.tables.table import ROW, Table
from services.errors import InputError

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 20
IN_MEMORY_BYTES = 96 << 20  # a larger file is parsed once into a temporary columnar file
NOT_UTF8 = "Save the file as UTF-8 (in Excel: CSV UTF-8), or as xlsx."


@dataclass(frozen=True)
class Layout:
    separator: str
    rows: list[list[str]]  # from the header on
    header_row: int  # counted from 1
    header_lines: int  # up to the header's end; more than its row where a cell holds a line break
    score: tuple[float, ...]


def read_delimited(
    source: Path | bytes, size: int, head: bytes, where: str, expected: Collection[str]
) -> Table:
    if b"\0" in head[:64] or head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{where}: not UTF-8 text, nor Parquet or xlsx. {NOT_UTF8}")
    line_end = "\n" if b"\n" in head.rstrip() or b"\r" not in head else "\r"
    text = head.decode("utf-8-sig", errors="replace")
    layout = max(
        (_layout(text, line_end, each, expected) for each in SEPARATORS), key=lambda each: each.score
    )
    columns = column_names(layout.rows[0], where)
    if "\ufffd" in "".join(columns):
        raise InputError(f"{where}, row {layout.header_row}: not UTF-8. {NOT_UTF8}")
    # One spare column tells a row that ends in a separator from one that has too many cells.
    cells = pl.scan_csv(
        source,
        has_header=False,
        separator=layout.separator,
        eol_char=line_end,
        skip_lines=layout.header_lines,
        schema={str(place): pl.String for place in range(len(columns) + 1)},
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    ).with_row_index(ROW, offset=layout.header_row + 1)
    backing = None
    try:
        if size <= IN_MEMORY_BYTES:
            cells = cells.collect().lazy()
        else:
            backing = tempfile.NamedTemporaryFile(prefix="holdout-table-")  # noqa: SIM115 (the table owns it)
            cells.sink_parquet(backing.name, compression="lz4", statistics=False)
            cells = pl.scan_parquet(backing.name, glob=False)
        surplus = (
            cells.filter(pl.col(str(len(columns))).str.strip_chars() != "").select(ROW).head(1).collect()
        )
    except pl.exceptions.PolarsError:
        raise InputError(_first_fault(source, layout, where)) from None
    if len(surplus):
        raise InputError(_too_many_cells(where, surplus.item(), layout))
    mark = decimal_mark_in([cell for row in layout.rows[1:] for cell in row], layout.separator)
    return Table(data_rows(cells, columns, where), columns, where, mark, backing)


def _layout(text: str, line_end: str, separator: str, expected: Collection[str]) -> Layout:
    reader = csv.reader(io.StringIO(text, newline=line_end), delimiter=separator, skipinitialspace=True)
    rows, lines = [], []
    try:
        for row in islice(reader, HEADER_WITHIN_ROWS):
            rows.append(row)
            lines.append(reader.line_num)
    except csv.Error:
        pass  # the rows before the fault show the layout, and the full reading names the fault
    if not rows:
        return Layout(separator, [[]], 1, 1, (-1,))
    index = header_index(rows, expected)
    header, body = rows[index], [row for row in rows[index:] if filled(row)]
    regular = sum(len(row) == len(header) for row in body) / max(len(body), 1)
    score = (matches(header, expected), len(header) > 1, regular, len(header))
    return Layout(separator, rows[index:], index + 1, lines[index], score)


def _too_many_cells(where: str, row: int, layout: Layout) -> str:
    return (
        f"{where}, row {row}: has more cells than the header's {len(layout.rows[0])}. "
        f"Put quotes round a value that holds {layout.separator!r}."
    )


def _first_fault(source: Path | bytes, layout: Layout, where: str) -> str:
    """Polars names no row when it gives up, so the file is read again, slowly, to find it."""
    binary = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
    quotes = 'Put quotes round the whole value, and write a quote inside it as "".'
    with io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape", newline="") as stream:
        number, stray_quote = 0, None
        try:
            for number, row in enumerate(csv.reader(stream, delimiter=layout.separator), start=1):
                if re.search("[\udc80-\udcff]", "".join(row)):
                    return f"{where}, row {number}: not UTF-8. {NOT_UTF8}"
                if number > layout.header_row and len(row) > len(layout.rows[0]) + 1:
                    return _too_many_cells(where, number, layout)
                if number > layout.header_row and any(cell.count('"') % 2 for cell in row):
                    stray_quote = stray_quote or number
        except csv.Error:
            number += 1
    return f"{where}, row {stray_quote or number}: a quote is not closed. {quotes}"
