"""Decides how each column of an expression is read, from the tokens beside it.

A CSV file's cells have no types of their own. So `site = '7'` reads text, and `hit AND event` truth values.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from jobs.bootstrap.sql.tokens import EQUALITIES, ORDERINGS, TEXT_FUNCTIONS, Reading, Token

AND_OF_BETWEEN = "between-and"
BEFORE_A_LIMIT = {*ORDERINGS, "BETWEEN", AND_OF_BETWEEN}
PUTS_IN_ORDER = {*ORDERINGS, "BETWEEN", "GREATEST", "LEAST"}
CONNECTIVES = ("AND", "OR")
# A string that is a statistics package's code for a missing value, a formula's error, or a pattern for one.
NAMES_A_CODE = re.compile(r"'(\.[a-z_%]?|#null[!%]|#(div/0|value|ref|name|num)[!?%]|#%)'", re.IGNORECASE)


def shapes_of(tokens: list[Token]) -> list[str]:
    """`y BETWEEN 1 AND 2` has the shapes column, BETWEEN, number, between-and, number."""
    shapes = []
    open_betweens = 0
    for token in tokens:
        shape = token.text if token.kind == "syntax" else token.kind
        if shape == "BETWEEN":
            open_betweens += 1
        elif shape == "AND" and open_betweens:
            shape = AND_OF_BETWEEN
            open_betweens -= 1
        shapes.append(shape)
    return shapes


class _Neighbours:
    """The shapes on either side of one token. Beyond the expression's ends they are empty."""

    def __init__(self, shapes: list[str], index: int) -> None:
        earlier = ["", "", *shapes[:index]]
        later = [*shapes[index + 1 :], "", "", "", ""]
        self.second_before, self.before = earlier[-2:]
        self.after, self.second_after = later[:2]
        # The test that follows, such as IN, whether or not it is negated.
        if self.after == "NOT":
            later = later[1:]
        self.test = later[:3]

    def want_text(self) -> bool:
        """As in `x = 'a'`, `'a' = x`, `x IN ('a')`, `x LIKE 'a%'` and `lower(x)`."""
        if self.after in EQUALITIES and self.second_after == "string":
            return True
        if self.before in EQUALITIES and self.second_before == "string":
            return True
        if self.test == ["IN", "(", "string"]:
            return True
        if self.test[0] in ("LIKE", "ILIKE"):
            return True
        return self.second_before in TEXT_FUNCTIONS and self.before == "("

    def want_truth(self) -> bool:
        """As in `x AND y`, `CASE WHEN x THEN` and `if(x, …)`."""
        if self.before in CONNECTIVES:
            return self.after in ("", ")", ",", "THEN", *CONNECTIVES)
        if self.after in CONNECTIVES:
            return self.before in ("", "(", ",", "WHEN")
        if self.before == "WHEN":
            return self.after == "THEN"
        return self.second_before == "IF" and self.before == "(" and self.after == ","

    def only_match(self) -> bool:
        """As in `x = y` and `x IS NULL`, for which the order of values does not matter."""
        return self.before in EQUALITIES or self.test[0] in (*EQUALITIES, "IS", "IN")

    def make_a_limit(self) -> bool:
        """As for the date in `day < '2024-06-01'`."""
        return self.after in ORDERINGS or self.before in BEFORE_A_LIMIT


def with_readings(tokens: list[Token]) -> list[Token]:
    shapes = shapes_of(tokens)
    puts_in_order = not PUTS_IN_ORDER.isdisjoint(shapes)
    names_a_code = any(NAMES_A_CODE.fullmatch(token.text) for token in tokens)
    read = []
    for index, token in enumerate(tokens):
        neighbours = _Neighbours(shapes, index)
        if token.kind == "column":
            reading = _reading(neighbours, puts_in_order, names_a_code)
            token = replace(token, reading=reading)
        elif token.kind == "string" and neighbours.make_a_limit():
            token = replace(token, reading="ordered")
        read.append(token)
    return read


def _reading(neighbours: _Neighbours, puts_in_order: bool, names_a_code: bool) -> Reading:
    if neighbours.want_text():
        return "text-with-codes" if names_a_code else "text"
    if neighbours.want_truth():
        return "truth"
    if puts_in_order and not neighbours.only_match():
        return "ordered"
    return "value"


def texts_sought(tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    """Each column and text of `column = 'text'` and `column IN ('text', …)`."""
    for index, token in enumerate(tokens):
        if not token.is_read_as_text:
            continue
        for operand in _operands(tokens[index + 1 :]):
            if operand.kind == "string":
                yield token, operand.unquoted


def _operands(following: list[Token]) -> list[Token]:
    """What a column is matched with, from the tokens that follow it."""
    following = [token for token in following if token != Token("syntax", "NOT")]
    words = [token.text for token in following]
    if words[:2] == ["IN", "("]:
        return following[: words.index(")")]
    if words and words[0] in EQUALITIES:
        return following[1:2]
    return []
