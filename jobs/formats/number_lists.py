"""Reads a few numbers that were typed as one option, such as `--mean 0,0,0`."""

import math

from services.errors import InputError


def numbers(text: str, count: int | None, flag: str) -> tuple[float, ...]:
    """Exactly `count` finite numbers, or any number of them. They may stand in brackets, as in Python."""
    parts = text.strip("[]() ").split(",")
    try:
        values = tuple(map(float, parts))
    except ValueError:
        values = ()
    are_finite = all(map(math.isfinite, values))
    are_enough = len(values) == count if count else len(values) > 0
    if not (are_enough and are_finite):
        raise InputError(f"{flag} {text}: give {count or 'finite'} numbers, with commas between them.")
    return values
