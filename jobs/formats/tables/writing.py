"""Writes every CSV file that a job publishes, so that users' text stays text in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain

# A spreadsheet would run such text as a formula. The reader takes the added apostrophe off again.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
# The csv module leaves these unquoted. But any reader starts a row at a carriage return, and a spreadsheet
# that also splits at semicolons and tabs would find a formula after one.
NEEDS_QUOTES = re.compile(r"\r|[;\t]\s*[=+\-@]")


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """None is an empty cell, and a float keeps every digit. NaN is a bug, and fails here."""
    text = io.StringIO()
    usual_writer = csv.writer(text, lineterminator="\n")
    quoting_writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in chain([columns], rows):
        cells = [_cell(value) for value in row]
        if NEEDS_QUOTES.search(",".join(cells)):
            quoting_writer.writerow(cells)
        else:
            usual_writer.writerow(cells)
    return text.getvalue().encode()


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return inert(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} cannot be published: use None and a reason.")
        return repr(float(value))
    return str(value)


def inert(text: str) -> str:
    """The text as a cell that no spreadsheet runs."""
    if FORMULA_START.match(text):
        return f"'{text}"
    return text
