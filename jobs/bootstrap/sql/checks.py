"""Refuses expressions that are too large, or that polars would accept and misread."""

from dataclasses import dataclass
from itertools import pairwise

from jobs.bootstrap.sql.tokens import CLAUSE_STARTS, CLOSERS, EQUALITIES, FUNCTIONS, ORDERINGS, TYPES, Token
from services.errors import InputError

MAX_DEPTH = 32
MAX_OPERATORS = 200
ENDS_OF_A_VALUE = {")", "END", "NULL", "TRUE", "FALSE", *TYPES}


@dataclass
class _OpenGroup:
    closer: str
    has_comparison: bool = False  # in the clause that is being read


def check_shape(tokens: list[Token], place: str) -> None:
    syntax = [token.text for token in tokens if token.kind == "syntax"]
    _check_size(syntax, place)
    _check_groups(syntax, place)
    _check_operators(tokens, place)


def _check_size(syntax: list[str], place: str) -> None:
    depth = 0
    operators = 0
    for word in syntax:
        if word in CLOSERS:
            depth += 1
        elif word in CLOSERS.values():
            depth -= 1
        if word not in ("(", ")", ","):
            operators += 1
        if depth > MAX_DEPTH or operators > MAX_OPERATORS:
            raise InputError(
                f"{place}: over the limit of {MAX_OPERATORS} operators, nested {MAX_DEPTH} deep."
            )


def _check_groups(syntax: list[str], place: str) -> None:
    groups = [_OpenGroup(closer="")]
    for word in syntax:
        group = groups[-1]
        if word in CLOSERS:
            groups.append(_OpenGroup(CLOSERS[word]))
        elif word in CLOSERS.values():
            if word != group.closer:
                raise InputError(f"{place}: {word!r} closes nothing that is open there.")
            groups.pop()
        elif word in EQUALITIES or word in ORDERINGS:
            # Polars would read `0 < y < 3` as `(0 < y) < 3`, which always holds.
            if group.has_comparison:
                raise InputError(f"{place}: comparisons cannot be chained. Write it as 0 < y AND y < 3.")
            group.has_comparison = True
        elif word in CLAUSE_STARTS:
            group.has_comparison = False

    awaited = groups[-1].closer
    if awaited:
        raise InputError(f"{place}: a closing {awaited!r} is missing.")


def _check_operators(tokens: list[Token], place: str) -> None:
    """Of two values in a row, polars would take the second for an alias, and drop it without a word."""
    for left, right in pairwise(tokens):
        ends_value = left.kind != "syntax" or left.text in ENDS_OF_A_VALUE
        starts_value = right.kind != "syntax" or right.text in FUNCTIONS
        if ends_value and starts_value:
            raise InputError(
                f"{place}: an operator is missing before {right.text!r}. "
                "A column with a space in its name needs double quotes."
            )
