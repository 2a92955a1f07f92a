"""A file's format is told from its first bytes, because a blob has no suffix."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from jobs.formats.tables.delimited import HEAD_BYTES, open_source, read_delimited
from jobs.formats.tables.json_lines import read_json_lines
from jobs.formats.tables.table import Table
from services.errors import InputError

MAX_ROWS = 50_000_000
MAX_BYTES = 16 << 30
MAX_BYTES_IN_MEMORY = 512 << 20  # for JSON Lines and xlsx, which cannot be read a column at a time


def read_table(source: Path | bytes, where: str, expected: Collection[str] = ()) -> Table:
    """`where` is the file's name in messages. `expected` columns help to find the header under a title."""
    size = len(source) if isinstance(source, bytes) else source.stat().st_size
    _limit(size, MAX_BYTES, where, "Split the table, or sum its rows within clusters first.")
    source = source if isinstance(source, bytes) else source.absolute()
    with open_source(source) as stream:
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
        if head.startswith(b"PAR1\x15"):  # the fifth byte tells it from a column called PAR1
            table = _read_parquet(source, where)
        elif head.startswith(b"PK\x03\x04"):
            from jobs.formats.tables.workbook import read_workbook  # few runs need the Excel library

            _limit(size, MAX_BYTES_IN_MEMORY, where, "Save the table as CSV or Parquet.")
            table = read_workbook(stream.read(), where, expected)
        elif start.startswith(b"{") or re.match(rb'(#|```).*\s+\{"', start):  # the reader names a comment
            _limit(size, MAX_BYTES_IN_MEMORY, where, "Save the table as CSV or Parquet.")
            table = read_json_lines(stream, where)
        elif start.startswith(b"[") and start[1:].lstrip().startswith(b"{"):
            raise InputError(f"{where}: a JSON array. Save it as JSON Lines, with one object a line.")
        elif head.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"{where}: an old or a password-protected Excel file. Save it as plain xlsx.")
        elif head.startswith(b"\x1f\x8b"):
            raise InputError(f"{where}: compressed with gzip. Unpack it first.")
        else:
            table = read_delimited(source, size, head, where, expected)
    _limit_rows(len(table), where)
    return table


def _read_parquet(source: Path | bytes, where: str) -> Table:
    try:
        frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        _limit_rows(frame.select(pl.len()).collect().item(), where)  # from the footer, before any row is read
        return Table.of_frame(frame, where)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{where}: not a Parquet file that can be read: {str(error).splitlines()[0]}"
        ) from None


def _limit(size: int, limit: int, where: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{where}: {size:,} bytes is over the limit of {limit >> 20:,} MiB. {fix}")


def _limit_rows(rows: int, where: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{where}: {rows:,} rows is over the limit of {MAX_ROWS:,}.")
