"""Reads a column of times, which are seconds from the start of a route."""

import polars as pl

from jobs.formats.tables.table import Table
from services.errors import InputError

MAX_SECONDS = 1e10


def read_times(table: Table, column: str, *, optional: bool = False) -> pl.Series:
    try:
        times = table.numbers(column, optional=optional)
    except InputError:  # only then is a long column read as text
        is_clock_time = table.text(column, optional=True).str.contains(":", literal=True)
        table.refuse(is_clock_time, column, "is a time of day. Give seconds from the start of the route.")
        raise
    table.refuse(times.abs() > MAX_SECONDS, column, f"is beyond {MAX_SECONDS:g}. Give times in seconds.")
    return times
