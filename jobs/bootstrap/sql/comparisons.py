"""Finds the parts of an expression in which a number's last digits can decide the result.

In `s * (s >= 0.7)`, the second `s` is compared and the first is not. Rounding counts as a comparison too,
since `floor(10 * s)` compares `s` with each tenth.
"""

from dataclasses import dataclass

from jobs.bootstrap.sql.readings import shapes_of
from jobs.bootstrap.sql.tokens import CLAUSE_STARTS, CLOSERS, EQUALITIES, ORDERINGS, TYPES, Token

COMPARING_WORDS = {*EQUALITIES, *ORDERINGS, "IN", "BETWEEN", *(TYPES - {"FLOAT", "DOUBLE"})}
COMPARING_FUNCTIONS = {"FLOOR", "CEIL", "ROUND", "SIGN", "NULLIF"}


@dataclass
class _Group:
    """A parenthesis, a CASE or the whole expression, while its tokens are being read."""

    start: int
    compares: bool  # as a whole
    clause_start: int
    clause_compares: bool = False


def comparisons(tokens: list[Token]) -> list[range]:
    """The indices of each comparison's tokens. One that lies inside another is part of that one."""
    shapes = [*shapes_of(tokens), ")"]  # the last closes the whole expression
    groups = [_Group(start=0, compares=False, clause_start=0)]
    found = []
    for index, shape in enumerate(shapes):
        group = groups[-1]
        is_closer = shape in CLOSERS.values()
        if shape in COMPARING_WORDS:
            group.clause_compares = True
        elif shape in CLOSERS:
            groups.append(_opened(shapes, index))
        elif is_closer or shape in CLAUSE_STARTS:
            if group.clause_compares:
                found.append(range(group.clause_start, index))
            group.clause_start = index + 1
            group.clause_compares = False

        if is_closer and groups.pop().compares:
            found.append(range(group.start, index))
    return _outermost(found)


def literals_in(tokens: list[Token], span: range) -> list[float]:
    """The numbers in a comparison, each with the minus that stands before it."""
    literals = []
    sign = 1
    for index in span:
        token = tokens[index]
        if token.kind == "number":
            literals.append(sign * float(token.text))
        sign = -1 if token == Token("syntax", "-") else 1
    return literals


def _opened(shapes: list[str], index: int) -> _Group:
    if shapes[index] == "CASE":
        compares = shapes[index + 1] != "WHEN"  # as in CASE s WHEN 0.7 THEN …
        return _Group(index, compares, clause_start=index + 1)
    compares = shapes[index - 1] in COMPARING_FUNCTIONS
    start = index - 1 if compares else index
    return _Group(start, compares, clause_start=index + 1)


def _outermost(spans: list[range]) -> list[range]:
    """A span is found when it ends, so one that holds others comes after them."""
    kept: list[range] = []
    for span in reversed(spans):
        if not kept or span.stop <= kept[-1].start:
            kept.append(span)
    return kept
