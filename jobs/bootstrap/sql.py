"""The part of SQL that an estimate may use.

An expression can come from a stranger's bundle, so polars never sees it as it was typed. It is rebuilt
from tokens, and only columns, literals, operators and the words listed here get through. None of them
can open a file, read the clock, or look at another row.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, takewhile
from typing import Literal

from jobs.formats.documents import nearest
from services.errors import InputError

KEYWORDS = {
    *("AND", "OR", "NOT", "IS", "IN", "LIKE", "ILIKE", "BETWEEN", "AS"),
    *("CASE", "WHEN", "THEN", "ELSE", "END", "NULL", "TRUE", "FALSE"),
}
TEXT_FUNCTIONS = {"LOWER", "UPPER", "TRIM", "LENGTH", "LEFT", "RIGHT", "SUBSTR", "STARTS_WITH", "ENDS_WITH"}
FUNCTIONS = TEXT_FUNCTIONS | {
    *("ABS", "SIGN", "CEIL", "FLOOR", "ROUND", "MOD", "SQRT", "POW", "POWER", "EXP", "LN", "LOG2", "LOG10"),
    *("LOG1P", "GREATEST", "LEAST", "COALESCE", "IFNULL", "NULLIF", "IF", "CAST"),
}
TYPES = {"INT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "BOOL", "BOOLEAN", "TEXT", "VARCHAR"}
EQUALITIES = {"=", "==", "<>", "!="}
ORDERINGS = {"<", "<=", ">", ">="}
BEFORE_A_LIMIT = ORDERINGS | {"BETWEEN", "between-and"}
CLAUSE_STARTS = {"AND", "OR", ",", "WHEN", "THEN", "ELSE"}
CLOSERS = {"(": ")", "CASE": "END"}
MAX_DEPTH = 32
MAX_OPERATORS = 200

_TOKEN = re.compile(
    r"""\s*(?: (?P<string>'(?:[^']|'')*') | (?P<quoted>"(?:[^"]|"")+"|`[^`]+`)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?) | (?P<word>[^\W\d][\w.]*)
    | (?P<symbol><>|!=|<=|>=|==|::|[-+*/%(),=<>]) | (?P<other>\S) )""",
    re.VERBOSE,
)

Reading = Literal["value", "ordered", "text", "truth"]


@dataclass(frozen=True)
class Token:
    kind: Literal["string", "number", "column", "syntax"]
    text: str
    reading: Reading = "value"  # how a column or a text is wanted, going by its neighbours


def parse(sql: str, place: str, columns: Collection[str] = ()) -> list[Token]:
    """`place` starts each message. A column's whole name needs no quotes, even with spaces in it."""
    if sql.casefold() in map(str.casefold, columns):
        return [Token("column", sql)]
    found = [(match.lastgroup or "", match[0].strip()) for match in _TOKEN.finditer(_composed(sql))]
    texts = ["", *(text for _, text in found), ""]
    tokens = [_token(*found[at], texts[at].upper(), texts[at + 2], place) for at in range(len(found))]
    _check_shape(tokens, place)
    return _with_readings(tokens)


def _composed(sql: str) -> str:
    return unicodedata.normalize("NFC", sql)  # as the table's text is


def _token(kind: str, text: str, before: str, after: str, place: str) -> Token:
    if kind == "other":
        raise InputError(
            f"{place}: {text!r} has no place here. Write 'text' and \"a column\" in straight quotes."
        )
    if kind == "quoted":
        return Token("column", text[1:-1].replace('""', '"'))
    if kind != "word":
        return Token("string" if kind == "string" else "number" if kind == "number" else "syntax", text)
    word = text.upper()
    if word in KEYWORDS or (after == "(" and word in FUNCTIONS) or (before in ("AS", "::") and word in TYPES):
        return Token("syntax", word)
    if after == "(" or before in ("AS", "::"):
        known = sorted(name.lower() for name in (FUNCTIONS if after == "(" else TYPES))
        hint = nearest(text, known) or f" These are: {', '.join(known)}."
        raise InputError(f"{place}: {text!r} is not offered. An expression works on one row at a time.{hint}")
    return Token("column", text)


def _check_shape(tokens: list[Token], place: str) -> None:
    syntax = [token.text for token in tokens if token.kind == "syntax"]
    depth = max(accumulate((word in ("(", "CASE")) - (word in (")", "END")) for word in syntax), default=0)
    if depth > MAX_DEPTH or sum(word not in ("(", ")", ",") for word in syntax) > MAX_OPERATORS:
        raise InputError(f"{place}: over the limit of {MAX_OPERATORS} operators, nested {MAX_DEPTH} deep.")
    _check_groups(syntax, place)
    for left, right in pairwise(tokens):
        # Polars would take the second for an alias, and drop it without a word.
        ends_value = left.kind != "syntax" or left.text in (")", "END", "NULL", "TRUE", "FALSE", *TYPES)
        if ends_value and (right.kind != "syntax" or right.text in FUNCTIONS):
            raise InputError(
                f"{place}: an operator is missing before {right.text!r}. "
                "A column with a space in its name needs double quotes."
            )


def _check_groups(syntax: list[str], place: str) -> None:
    """Polars would read `0 < y < 3` as `(0 < y) < 3`, which always holds."""
    awaited, has_compared = [""], [False]
    for word in syntax:
        if word in CLOSERS:
            awaited.append(CLOSERS[word])
            has_compared.append(False)
        elif word in CLOSERS.values():
            if awaited.pop() != word:
                raise InputError(f"{place}: {word!r} closes nothing that is open there.")
            has_compared.pop()
        elif word in EQUALITIES | ORDERINGS:
            if has_compared[-1]:
                raise InputError(f"{place}: comparisons cannot be chained. Write it as 0 < y AND y < 3.")
            has_compared[-1] = True
        elif word in CLAUSE_STARTS:
            has_compared[-1] = False
    if awaited[-1]:
        raise InputError(f"{place}: a closing {awaited[-1]!r} is missing.")


def _with_readings(tokens: list[Token]) -> list[Token]:
    """Cells have no types of their own, so `site = '7'` reads text, and `hit AND event` truth values."""
    shapes, open_betweens = [], 0
    for token in tokens:
        shape = token.text if token.kind == "syntax" else token.kind
        open_betweens += shape == "BETWEEN"
        if shape == "AND" and open_betweens:
            shape, open_betweens = "between-and", open_betweens - 1
        shapes.append(shape)
    orders = not ORDERINGS.union({"BETWEEN", "GREATEST", "LEAST"}).isdisjoint(shapes)
    padded = ["", "", *shapes, *[""] * 4]
    read = []
    for at, token in enumerate(tokens):
        before, after = padded[at : at + 2], padded[at + 3 : at + 7]
        if token.kind == "column":
            token = replace(token, reading=_reading(before, after, orders))
        elif token.kind == "string" and (after[0] in ORDERINGS or before[1] in BEFORE_A_LIMIT):
            token = replace(token, reading="ordered")
        read.append(token)
    return read


def texts_sought(tokens: list[Token]) -> Iterator[tuple[str, str]]:
    """Each column and text of `column = 'text'` and `column IN ('text', …)`."""
    for at, token in enumerate(tokens):
        if token.reading != "text":
            continue
        after = [each for each in tokens[at + 1 :] if each != Token("syntax", "NOT")]
        words = [each.text for each in after[:2]]
        if words == ["IN", "("]:
            sought = list(takewhile(lambda each: each.text != ")", after))
        else:
            sought = after[1:2] if EQUALITIES.intersection(words[:1]) else []
        for each in sought:
            if each.kind == "string":
                yield token.text, each.text[1:-1].replace("''", "'")


def _reading(before: list[str], after: list[str], orders: bool) -> Reading:
    test = after[1:] if after[0] == "NOT" else after
    if (
        (after[0] in EQUALITIES and after[1] == "string")
        or (before[1] in EQUALITIES and before[0] == "string")
        or test[:3] == ["IN", "(", "string"]
        or test[0] in ("LIKE", "ILIKE")
        or (before[0] in TEXT_FUNCTIONS and before[1] == "(")
    ):
        return "text"
    stands_alone = before[1] in ("", "(", ",", "AND", "OR") and after[0] in ("", ")", ",", "AND", "OR")
    if stands_alone and {before[1], after[0]} & {"AND", "OR"}:
        return "truth"
    if before[1] in ("WHEN", "AND", "OR") and after[0] in ("THEN", "AND", "OR"):
        return "truth"
    if before == ["IF", "("] and after[0] == ",":
        return "truth"
    is_only_matched = before[1] in EQUALITIES or test[0] in {*EQUALITIES, "IS", "IN"}
    return "ordered" if orders and not is_only_matched else "value"
