"""Refuses the id `7` beside `7.0`, which would split one cluster in two, and make an interval too narrow."""

import polars as pl

from jobs.formats.tables.cells import is_among
from services.errors import InputError

WHOLE_NUMBER = r"^-?\d+(\.0)?$"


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
