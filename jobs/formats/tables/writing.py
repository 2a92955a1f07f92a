"""The one spelling of a published CSV file."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

# A spreadsheet would run such text as a formula. The reader takes the added apostrophe off again.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """None is an empty cell, and a float keeps every digit. NaN is a bug, and fails here."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} cannot be published: use None and a reason.")
        return repr(float(value))
    if isinstance(value, str):
        return inert(value)
    return value


def inert(text: str) -> str:
    """The text as a cell that no spreadsheet runs."""
    return f"'{text}" if FORMULA_START.match(text) else text
