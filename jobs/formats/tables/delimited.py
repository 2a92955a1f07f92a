"""Reads CSV and its kin, with any of the usual separators."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import polars as pl

from jobs.formats.tables.cells import decimal_mark_in
from jobs.formats.tables.header import HEADER_WITHIN_ROWS, column_names, filled, header_index, matches
from jobs.formats.tables.row_names import may_have_row_names, seems_to_have_row_names, starts_with_row_numbers
from jobs.formats.tables.rows import table_of_sheet
from jobs.formats.tables.swallowed import refuse_swallowed_rows
from jobs.formats.tables.table import ROW, Table
from services.errors import InputError
from services.scratch import open_scratch, writing_scratch

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 20
IN_MEMORY_BYTES = 96 << 20  # a larger file is parsed once into a temporary columnar file
NOT_UTF8 = "Save the file as UTF-8 (in Excel: CSV UTF-8), or as xlsx."
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Layout:
    """What the start of a file looks like when it is split with one separator."""

    separator: str
    line_end: str
    header: list[str]
    first_rows: list[list[str]]  # below the header
    header_row: int  # counted from 1
    header_lines: int  # up to the header's end; more than its row where a cell holds a line break
    score: tuple[float, ...]  # the separator with the highest is the file's


def open_source(source: Path | bytes) -> IO[bytes]:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    return source.open("rb")


def read_delimited(
    source: Path | bytes, size: int, head: bytes, where: str, expected: Collection[str]
) -> Table:
    """`head` is the start of the file, and `size` its length in bytes."""
    if b"\0" in head[:64] or head.startswith(UTF16_MARKS):
        raise InputError(f"{where}: not UTF-8 text, nor Parquet or xlsx. {NOT_UTF8}")
    layout = _best_layout(head, expected)
    columns = column_names(layout.header, where)
    if "\ufffd" in "".join(columns):
        raise InputError(f"{where}, row {layout.header_row}: not UTF-8. {NOT_UTF8}")

    cells = _scan(source, layout)
    columnar_copy = None
    try:
        if size <= IN_MEMORY_BYTES:
            cells = cells.collect().lazy()
        else:
            columnar_copy = open_scratch("table")
            parquet = columnar_copy.path / "cells"
            with writing_scratch():
                cells.sink_parquet(parquet, compression="lz4", statistics=False)
            cells = pl.scan_parquet(parquet, glob=False)
        if _has_cells_of_several_lines(source, cells, layout):
            refuse_swallowed_rows(cells, len(columns), layout.separator, layout.line_end, where)
        _refuse_surplus_cells(cells, layout, where)
    except pl.exceptions.PolarsError:
        raise InputError(_first_fault(source, layout, where)) from None

    first_cells = list(chain.from_iterable(layout.first_rows))
    decimal_mark = decimal_mark_in(first_cells, layout.separator)
    table = table_of_sheet(cells, columns, where, decimal_mark)
    if may_have_row_names(layout.header, layout.first_rows):
        table.may_have_row_names = True
        table.seems_to_have_row_names = seems_to_have_row_names(layout.header, layout.first_rows)
        *_, below_header = head.split(layout.line_end.encode(), layout.header_lines)
        table.starts_with_row_numbers = starts_with_row_numbers(layout.first_rows, below_header)
    table.keep_open(columnar_copy)
    return table


def _best_layout(head: bytes, expected: Collection[str]) -> Layout:
    line_end = "\n"
    if b"\r" in head and b"\n" not in head.rstrip():
        line_end = "\r"
    text = head.decode("utf-8-sig", errors="replace")
    layouts = [_layout(text, line_end, separator, expected) for separator in SEPARATORS]
    return max(layouts, key=lambda layout: layout.score)


def _layout(text: str, line_end: str, separator: str, expected: Collection[str]) -> Layout:
    stream = io.StringIO(text, newline=line_end)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    rows = []
    last_lines = []
    try:
        for row in islice(reader, HEADER_WITHIN_ROWS):
            rows.append(row)
            last_lines.append(reader.line_num)
    except csv.Error:
        pass  # the rows before the fault show the layout, and the full reading names the fault
    if not rows:
        return Layout(separator, line_end, [], [], header_row=1, header_lines=1, score=(-1,))

    index = header_index(rows, expected)
    header = rows[index]
    widths = []
    for row in rows[index:]:
        if filled(row):
            widths.append(len(row))
    share_as_wide = widths.count(len(header)) / max(len(widths), 1)
    return Layout(
        separator,
        line_end,
        header,
        first_rows=rows[index + 1 :],
        header_row=index + 1,
        header_lines=last_lines[index],
        score=(matches(header, expected), len(header) > 1, share_as_wide, len(header)),
    )


def _scan(source: Path | bytes, layout: Layout) -> pl.LazyFrame:
    # One spare column tells a row that ends in a separator from one that has too many cells.
    width = len(layout.header) + 1
    cells = pl.scan_csv(
        source,
        has_header=False,
        separator=layout.separator,
        eol_char=layout.line_end,
        skip_lines=layout.header_lines,
        schema={str(place): pl.String for place in range(width)},
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    return cells.with_row_index(ROW, offset=layout.header_row + 1)


def _has_cells_of_several_lines(source: Path | bytes, cells: pl.LazyFrame, layout: Layout) -> bool:
    """Counting the file's lines is far quicker than searching every column."""
    line_end = layout.line_end.encode()
    lines = 0
    has_quotes = False
    ends_in_mid_line = False
    with open_source(source) as stream:
        while chunk := stream.read(HEAD_BYTES):
            lines += chunk.count(line_end)
            has_quotes = has_quotes or b'"' in chunk
            ends_in_mid_line = not chunk.endswith(line_end)
    rows = int(cells.select(pl.len()).collect().item())
    return has_quotes and lines + ends_in_mid_line > layout.header_lines + rows


def _refuse_surplus_cells(cells: pl.LazyFrame, layout: Layout, where: str) -> None:
    spare_column = pl.col(str(len(layout.header)))
    too_long = cells.filter(spare_column.str.strip_chars() != "")
    first = too_long.select(ROW).head(1).collect()
    if len(first):
        raise InputError(_too_many_cells(where, first.item(), layout))


def _too_many_cells(where: str, row: int, layout: Layout) -> str:
    return (
        f"{where}, row {row}: has more cells than the header's {len(layout.header)}. "
        f"Put quotes round a value that holds {layout.separator!r}. If each row starts with its name, "
        "as R writes it, give that column a name in the header."
    )


def _first_fault(source: Path | bytes, layout: Layout, where: str) -> str:
    """Polars names no row when it gives up, so the file is read again, slowly, to find it."""
    number = 0
    first_stray_quote = None
    binary = open_source(source)
    with io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape", newline="") as stream:
        rows = csv.reader(stream, delimiter=layout.separator)
        try:
            for number, row in enumerate(rows, start=1):
                if re.search("[\udc80-\udcff]", "".join(row)):
                    return f"{where}, row {number}: not UTF-8. {NOT_UTF8}"
                if number <= layout.header_row:
                    continue
                if len(row) > len(layout.header) + 1:
                    return _too_many_cells(where, number, layout)
                if first_stray_quote is None and _has_stray_quote(row):
                    first_stray_quote = number
        except csv.Error:
            number += 1
    row_at_fault = first_stray_quote or _first_misquoted_row(source, layout) or number
    return (
        f"{where}, row {row_at_fault}: a quote is not closed. "
        'Put quotes round the whole value, and write a quote inside it as "".'
    )


def _first_misquoted_row(source: Path | bytes, layout: Layout) -> int | None:
    """Finds text after a closing quote, as in `"Big Meadow" north`, which a lenient reading hides."""
    sound_rows = 0
    with io.TextIOWrapper(open_source(source), encoding="utf-8-sig", errors="replace", newline="") as stream:
        try:
            for _ in csv.reader(stream, delimiter=layout.separator, strict=True):
                sound_rows += 1
        except csv.Error:
            return sound_rows + 1
    return None


def _has_stray_quote(row: list[str]) -> bool:
    return any(cell.count('"') % 2 for cell in row)
