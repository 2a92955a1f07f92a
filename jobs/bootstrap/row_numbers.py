"""The rows that a user names, as in `--skip-row 2,40-42`."""

import re
from collections.abc import Iterable

from services.errors import InputError

MAX_ROWS = 10_000
_ROW_OR_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")

RowNumbers = int | str | Iterable[int | str]


def row_numbers_from(given: RowNumbers | None, flag: str) -> list[int]:
    """In order, since their order means nothing, and so must not change the run's id."""
    if given is None:
        return []
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    numbers: set[int] = set()
    for item in items:
        for part in str(item).split(","):
            numbers.update(_rows_of(part.strip(), flag)[: MAX_ROWS + 1])
            if len(numbers) > MAX_ROWS:
                raise InputError(f"{flag}: over the limit of {MAX_ROWS:,} rows. Use --where.")
    return sorted(numbers)


def _rows_of(text: str, flag: str) -> range:
    if match := _ROW_OR_RANGE.fullmatch(text):
        first = int(match[1])
        last = int(match[2] or first)
        if first <= last:
            return range(first, last + 1)
    raise InputError(f"{flag} {text[:80]!r}: give a row's number, or several, as in 2,40-42.")
