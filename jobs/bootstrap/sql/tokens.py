"""Splits an expression into tokens, and refuses every word that is not listed here."""

import re
import unicodedata
from dataclasses import dataclass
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
ARITHMETIC = {"+", "-", "*", "/", "%"}
CLAUSE_STARTS = {"AND", "OR", ",", "WHEN", "THEN", "ELSE"}
CLOSERS = {"(": ")", "CASE": "END"}  # by the word that opens the group

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<string> '(?:[^']|'')*' )
    | (?P<quoted> "(?:[^"]|"")+" | `[^`]+` )
    | (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][+-]?[0-9]+)? )
    | (?P<word>   [^\W\d][\w.]* )
    | (?P<symbol> <> | != | <= | >= | == | :: | [-+*/%(),=<>] )
    | (?P<other>  \S )
    )""",
    re.VERBOSE,
)

# How a column's cells are wanted: as they come, to be put in order, as TRUE and FALSE, or as text.
# An expression that names a missing value's code, as `y <> '.'` does, needs text that still has the codes.
Reading = Literal["value", "ordered", "truth", "text", "text-with-codes"]


@dataclass(frozen=True)
class Token:
    kind: Literal["string", "number", "column", "syntax"]
    text: str
    reading: Reading = "value"

    @property
    def is_read_as_text(self) -> bool:
        return self.reading in ("text", "text-with-codes")

    @property
    def unquoted(self) -> str:
        """What a string stands for: `'it''s'` is it's."""
        return self.text[1:-1].replace("''", "'")


def tokenise(sql: str, place: str) -> list[Token]:
    composed = unicodedata.normalize("NFC", sql)  # as the table's text is
    matches = list(_TOKEN.finditer(composed))
    texts = [match[0].strip() for match in matches]
    previous_texts = ["", *texts]
    next_texts = [*texts[1:], ""]

    tokens = []
    for match, text, before, after in zip(matches, texts, previous_texts, next_texts, strict=False):
        if match.lastgroup == "word":
            tokens.append(_word(text, before, after, place))
        else:
            tokens.append(_token(match.lastgroup, text, place))
    return tokens


def _token(kind: str | None, text: str, place: str) -> Token:
    if kind == "string":
        return Token("string", text)
    if kind == "number":
        return Token("number", text)
    if kind == "symbol":
        return Token("syntax", text)
    if kind == "quoted":
        name = text[1:-1].replace('""', '"')
        return Token("column", name)
    raise InputError(
        f"{place}: {text!r} has no place here. Write 'text' and \"a column\" in straight quotes."
    )


def _word(text: str, before: str, after: str, place: str) -> Token:
    """A bare word is a keyword, a function, a type, or else a column."""
    word = text.upper()
    is_called = after == "("
    is_cast_to = before.upper() in ("AS", "::")
    is_function = is_called and word in FUNCTIONS
    is_type = is_cast_to and word in TYPES
    if word in KEYWORDS or is_function or is_type:
        return Token("syntax", word)
    if not is_called and not is_cast_to:
        return Token("column", text)

    offered = FUNCTIONS if is_called else TYPES
    names = sorted(name.lower() for name in offered)
    hint = nearest(text, names) or f" These are: {', '.join(names)}."
    raise InputError(f"{place}: {text!r} is not offered. An expression works on one row at a time.{hint}")


def sql_name(name: str) -> str:
    """A column's name as it is written in an expression."""
    if name.isidentifier():
        return name
    escaped = name.replace('"', '""')
    return f'"{escaped}"'
