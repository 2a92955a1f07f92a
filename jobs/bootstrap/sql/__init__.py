"""The part of SQL that an estimate may use.

An expression can come from a stranger's bundle, so polars never sees it as it was typed. It is rebuilt
from tokens, and only columns, literals, operators and listed words get through. None of them can open a
file, read the clock, or look at another row.
"""

from collections.abc import Collection

from jobs.bootstrap.sql.checks import check_shape
from jobs.bootstrap.sql.readings import with_readings
from jobs.bootstrap.sql.tokens import Token, tokenise

__all__ = ["Token", "parse"]


def parse(sql: str, place: str, columns: Collection[str] = ()) -> list[Token]:
    """`place` starts each message. A column's whole name needs no quotes, even with spaces in it."""
    if sql.casefold() in map(str.casefold, columns):
        return [Token("column", sql)]
    tokens = tokenise(sql, place)
    check_shape(tokens, place)
    return with_readings(tokens)
