"""Opens a table of any format. The format is told from the first bytes, because a blob has no suffix."""

import codecs
import gzip
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO

import polars as pl

from jobs.formats.tables import json_records
from jobs.formats.tables.delimited import HEAD_BYTES, open_source, read_delimited
from jobs.formats.tables.header import matches
from jobs.formats.tables.row_names import row_names_error
from jobs.formats.tables.table import READING_ERRORS, Table, first_line
from services.errors import InputError
from services.scratch import open_scratch, writing_scratch

MAX_ROWS = 50_000_000
MAX_BYTES = 16 << 30
MAX_UNPACKED_BYTES = 2 << 30  # of a gzipped table
MAX_BYTES_IN_MEMORY = 512 << 20  # for JSON Lines and xlsx, which cannot be read a column at a time
MAX_ARRAY_BYTES = 256 << 20  # a JSON array is held whole, as Python's objects

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1\x15"  # the fifth byte tells it from a column called PAR1
ZIP = b"PK\x03\x04"
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
OTHER_COMPRESSION = re.compile(rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY")  # gzip, zstd, xz, bzip2
SAVE_BY_COLUMNS = "Save the table as CSV or Parquet."


def read_table(source: Path | bytes, where: str, expected: Collection[str] = ()) -> Table:
    """`where` is the file's name in messages.

    `expected` columns help to find the header under a title, and say which nested fields to open.
    """
    table = read_every_row(source, where, expected)
    if table.row_of_totals:
        raise InputError(
            f"{where}, row {table.row_of_totals}: this row seems to add up the others. Remove it."
        )
    # Under row names the last column would be empty, which an expected one hardly is.
    has_row_names = table.seems_to_have_row_names and table.starts_with_row_numbers
    if has_row_names and not matches(table.columns[-1:], expected):
        raise row_names_error(where)
    return table


def read_every_row(source: Path | bytes, where: str, expected: Collection[str]) -> Table:
    """For a caller that finds the totals itself, with `strays`."""
    with open_source(source) as stream:
        is_gzipped = stream.read(len(GZIP)) == GZIP
    read = _read_gzipped if is_gzipped else _read_unpacked
    table = read(source, where, expected)
    _limit_rows(len(table), where)
    return table


def _read_gzipped(source: Path | bytes, where: str, expected: Collection[str]) -> Table:
    scratch = open_scratch("table")
    unpacked = scratch.path / "unpacked"
    try:
        with writing_scratch(), unpacked.open("wb") as target:
            _unpack(source, target, where)
        table = _read_unpacked(unpacked, where, expected)
    except BaseException:
        scratch.close()
        raise
    table.keep_open(scratch)
    return table


def _unpack(source: Path | bytes, target: IO[bytes], where: str) -> None:
    """The bytes are counted as they come, since the size that a gzip file states can be false."""
    try:
        with open_source(source) as stream, gzip.open(stream) as packed:
            while chunk := packed.read(HEAD_BYTES):
                if target.tell() + len(chunk) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{where}: unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB "
                        "for a gzipped table. Unpack it first, or save it as Parquet."
                    )
                target.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{where}: the gzip file is damaged ({error}). Copy or pack it again.") from None
    target.flush()


def _read_unpacked(source: Path | bytes, where: str, expected: Collection[str]) -> Table:
    if isinstance(source, bytes):
        size = len(source)
    else:
        source = source.absolute()
        size = source.stat().st_size
    _limit_size(size, MAX_BYTES, where, "Split the table, or sum its rows within clusters first.")

    with open_source(source) as stream:
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        _refuse_other_formats(head, where)
        text = head.removeprefix(codecs.BOM_UTF8).lstrip()

        if head.startswith(PARQUET):
            return _read_parquet(source, where, expected)
        if head.startswith(ZIP):
            from jobs.formats.tables.workbook import read_workbook  # few runs need the Excel library

            _limit_size(size, MAX_BYTES_IN_MEMORY, where, SAVE_BY_COLUMNS)
            return read_workbook(stream.read(), where, expected)
        if json_records.starts_json_lines(text):
            _limit_size(size, MAX_BYTES_IN_MEMORY, where, SAVE_BY_COLUMNS)
            return json_records.read_json_lines(stream, where, expected)
        if json_records.starts_json_array(text):
            _limit_size(size, MAX_ARRAY_BYTES, where, SAVE_BY_COLUMNS)
            return json_records.read_json_array(stream, where, expected)
        return read_delimited(source, size, head, where, expected)


def _refuse_other_formats(head: bytes, where: str) -> None:
    if head.startswith(OLD_EXCEL):
        raise InputError(f"{where}: an old or a password-protected Excel file. Save it as plain xlsx.")
    if OTHER_COMPRESSION.match(head):
        raise InputError(f"{where}: compressed twice, or not with gzip. Unpack it first.")


def _read_parquet(source: Path | bytes, where: str, expected: Collection[str]) -> Table:
    try:
        frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        rows = frame.select(pl.len()).collect()  # from the footer, before any row is read
        _limit_rows(rows.item(), where)
        return Table.of_frame(frame, where, expected)
    except READING_ERRORS as error:
        raise InputError(f"{where}: not a Parquet file that can be read: {first_line(error)}") from None


def _limit_size(size: int, limit: int, where: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{where}: {size:,} bytes is over the limit of {limit >> 20:,} MiB. {fix}")


def _limit_rows(rows: int, where: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{where}: {rows:,} rows is over the limit of {MAX_ROWS:,}.")
