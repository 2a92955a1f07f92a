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
    match = _ROW_OR_RANGE.fullmatch(text)
    rows = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not rows:
        raise InputError(f"{flag} {text[:80]!r}: give a row's number, or several, as in 2,40-42.")
    return rows
