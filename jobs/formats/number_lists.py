"""A few numbers typed as one option, such as `--mean 0,0,0`."""

import math

from services.errors import InputError


def numbers(text: str, count: int, flag: str) -> tuple[float, ...]:
    try:
        values = tuple(float(part) for part in text.strip("[]() ").split(","))
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        raise InputError(f"{flag} {text}: give {count} numbers, with commas between them.")
    return values
