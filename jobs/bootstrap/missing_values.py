"""The codes that a user declares to stand for a missing value, as in `--missing-value income=-9`."""

import re
from collections.abc import Iterable, Mapping

from pydantic import BaseModel

from services.errors import InputError

MAX_CODES = 1_000
_SEVERAL_NUMBERS = re.compile(r"[-−]?[\d.]+(\s*[,; ]\s*[-−]?[\d.]+)+")

Code = str | float
Codes = Code | Iterable[Code]


class MissingValue(BaseModel, frozen=True):
    column: str | None  # None for every column
    code: str

    def __str__(self) -> str:
        if self.column is None:
            return self.code
        return f"{self.column}={self.code}"


def missing_values_from(given: Codes | Mapping[str, Codes] | None) -> list[MissingValue]:
    """From the flag's values, each `CODE` or `COLUMN=CODE`, or from a dict of codes by column."""
    values = []
    if isinstance(given, Mapping):
        for column, codes in given.items():
            for code in _as_texts(codes):
                values.append(_checked(column, code))
    elif given is not None:
        for text in _as_texts(given):
            column, _, code = text.rpartition("=")
            values.append(_checked(column, code))

    if len(values) > MAX_CODES:
        raise InputError(f"--missing-value: {len(values):,} codes is over the limit of {MAX_CODES:,}.")
    # Their order means nothing, and so must not change the run's id.
    return sorted(set(values), key=str)


def _as_texts(codes: Codes) -> list[str]:
    if isinstance(codes, str) or not isinstance(codes, Iterable):
        return [str(codes)]
    return [str(code) for code in codes]


def _checked(column: str, code: str) -> MissingValue:
    value = MissingValue(column=str(column).strip() or None, code=code.strip())
    if not value.code:
        raise InputError(f"--missing-value {str(value)!r}: has no code. An empty cell is always missing.")
    if _SEVERAL_NUMBERS.fullmatch(value.code):
        raise InputError(
            f"--missing-value {str(value)!r}: give each code a --missing-value of its own, "
            "and write a number plainly, as in -9999.5."
        )
    return value
