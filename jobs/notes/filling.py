"""Filling a sentence's template with its values.

A template is a format string. Beside Python's own formats, such as `{share:.1%}`, it may use these:

    {recall:percent}   52.1%, or "undefined" for None. `percent0` has no decimal
    {change:points}    +1.2, a difference of shares in percentage points
    {effect:points_apart}  the same without a plus sign
    {lead:minus+.2f}   Python's format after `minus`, with a real minus sign for the hyphen
    {rate:number}      four significant digits
    {pixels:count}     1,234
    {names:join, }     a list, with whatever follows `join` between its items
    {names:some}       the first five of a list, and how many more there are

The sentences of release 0.1.0 are filled in here too. So add a format, and never change one.
"""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jobs.notes.numbers import count, number, percent, points

NAMES_SHOWN = 5


def some(names: Sequence[str], most: int = NAMES_SHOWN) -> str:
    """Such as `a, b, c and 12 more`."""
    shown = ", ".join(names[:most])
    left_out = len(names) - most
    if left_out > 0:
        return f"{shown} and {left_out:,} more"
    return shown


_FORMATS: dict[str, Callable[[Any], str]] = {
    "count": count,
    "number": number,
    "percent": percent,
    "percent0": lambda share: percent(share, digits=0),
    "points": points,
    "points_apart": lambda change: points(change).removeprefix("+"),
    "some": some,
}


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in _FORMATS:
            return _FORMATS[format_spec](value)
        if format_spec.startswith("join"):
            separator = format_spec.removeprefix("join")
            return separator.join(map(str, value))
        if format_spec.startswith("minus"):
            return format(value, format_spec.removeprefix("minus")).replace("-", "−")
        return format(value, format_spec)


def fill(template: str, values: Mapping[str, object]) -> str:
    return _Formatter().vformat(template, (), values)
