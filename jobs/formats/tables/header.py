"""Column names, and which row of a file holds them."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from services.errors import InputError

HEADER_WITHIN_ROWS = 100
MAX_COLUMNS = 20_000


def folded(name: str) -> str:
    """What is left of a name without its letter case and its way of parting words."""
    plain = unicodedata.normalize("NFKC", name).replace("\ufeff", "").strip().casefold()
    return re.sub(r"[\s_-]+", "_", plain)


def filled(row: Sequence[str | None]) -> list[str]:
    return [cell for cell in row if cell and cell.strip()]


def matches(row: Sequence[str | None], expected: Collection[str]) -> int:
    return len({folded(cell) for cell in filled(row)} & {folded(name) for name in expected})


def header_index(rows: Sequence[Sequence[str | None]], expected: Collection[str]) -> int:
    """The first row that names the most expected columns, and fills more than a title does."""
    counts = sorted(count for row in rows if (count := len(filled(row))))
    usual = counts[len(counts) // 2] if counts else 0
    scores = [(matches(row, expected), len(filled(row)) > usual / 2) for row in rows]
    return scores.index(max(scores))


def column_names(row: Sequence[str | None], where: str) -> list[str]:
    if not filled(row):
        raise InputError(f"{where}: the table is empty.")
    if len(row) > MAX_COLUMNS:
        raise InputError(f"{where}: {len(row):,} columns is over the limit of {MAX_COLUMNS:,}.")
    return [unicodedata.normalize("NFC", cell or "").strip() for cell in row]
