"""Reads a few numbers that were typed as one option, such as `--mean 0,0,0`."""

import math

from services.errors import InputError


def numbers(text: str, count: int, flag: str) -> tuple[float, ...]:
    """Exactly `count` finite numbers. They may stand in brackets, as Python prints them."""
    parts = text.strip("[]() ").split(",")
    try:
        values = tuple(map(float, parts))
    except ValueError:
        values = ()
    are_finite = all(map(math.isfinite, values))
    if len(values) != count or not are_finite:
        raise InputError(f"{flag} {text}: give {count} numbers, with commas between them.")
    return values
