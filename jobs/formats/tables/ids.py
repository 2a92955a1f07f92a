"""Finds ids that would split one cluster in two, as `7` beside `7.0` does, or make one of several."""

import polars as pl

from jobs.formats.tables.cells import is_among
from services.errors import InputError

WHOLE_NUMBER = r"^-?\d+(\.0)?$"
LIKE_MARKERS = ["N/A", "n/a", "null", "None", "?", "-"]  # values among words, but hardly ids
ROUNDED = r"^\d([.,]\d{1,5})?E\+[1-9]\d$"  # as a spreadsheet saves a number of 12 digits or more


def refuse_written_twice(ids: pl.Series, where: str, name: str) -> None:
    twice = written_twice(ids)
    if twice is not None:
        raise InputError(
            f"{where}, column {name}: has both '{twice}' and '{twice}.0', as where one "
            "of several joined files held its ids as decimals. Write each id in one way."
        )


def written_twice(ids: pl.Series) -> str | None:
    """The first whole number that is also there as a decimal."""
    as_floats = ids.filter(ids.str.ends_with(".0")).unique().sort()
    # Beside `7.1`, or among words, `7.0` may be an id of its own.
    if as_floats.is_empty() or not ids.str.contains(WHOLE_NUMBER).all():
        return None
    shortened = as_floats.str.strip_suffix(".0")
    twice = shortened.filter(is_among(shortened, ids))
    return str(twice[0]) if len(twice) else None


def alike_pair(distinct: pl.Series) -> tuple[str, str] | None:
    """Of sorted values, the first two such as `Manual` and `manual`."""
    plain = distinct.str.normalize("NFKC").str.to_lowercase()
    plain = plain.str.replace(r"\.+0*$", "")  # 7.0 is like 7
    repeated = plain.filter(plain.is_duplicated())
    if repeated.is_empty():
        return None
    first, second = distinct.filter(plain == repeated[0]).head(2)
    return first, second


def rounded_id(distinct: pl.Series) -> str | None:
    """The first id such as `1.23457E+17`."""
    rounded = distinct.filter(distinct.str.contains(ROUNDED))
    return str(rounded[0]) if len(rounded) else None
