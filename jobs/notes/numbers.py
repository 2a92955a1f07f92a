"""How figures are written for a reader, in sentences and on pages."""

import math
from collections.abc import Callable, Sequence
from functools import partial

UNDEFINED = "undefined"
MINUS = "−"
MAX_DECIMALS = 6
WIDE_RANGE = 0.01
NEARLY_NONE = 1e-5
LARGEST_IN_FULL = 1e15  # from here on, a number has an exponent


def count(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}"


def counted(number: int, thing: str, things: str = "") -> str:
    """Such as `1 crop` and `1,200 crops`. Give `things` where the plural is not made with an s."""
    if number == 1:
        return f"1 {thing}"
    return f"{number:,} {things or thing + 's'}"


def percent(value: float | None, digits: int = 1) -> str:
    """A share, with more digits where rounding would make it look like exactly none or all."""
    if value is None:
        return UNDEFINED
    percentage = 100 * value
    if 0 < value < 1:
        digits = _decimals_to_tell_apart(percentage, (0, 100), digits)
    return f"{percentage:.{digits}f}%"


def points(value: float | None, digits: int = 1) -> str:
    """A difference of shares in percentage points, with its sign, and enough digits not to look like zero."""
    if value is None:
        return UNDEFINED
    change = 100 * value
    if value != 0:
        digits = _decimals_to_tell_apart(change, (0,), digits)
    text = f"{change:+.{digits}f}"
    return text.replace("-", MINUS)


def number(value: float | None, digits: int = 4) -> str:
    """`digits` significant digits, but never fewer than the whole part has."""
    if value is None:
        return UNDEFINED
    smallest_whole = 10 ** (digits - 1)
    is_whole = smallest_whole <= abs(value) < LARGEST_IN_FULL
    text = count(value) if is_whole else f"{value:.{digits}g}"
    if text.startswith("-"):  # an exponent keeps its hyphen
        return MINUS + text[1:]
    return text


def as_precise_as(interval: Sequence[float] | None) -> Callable[[float | None], str]:
    """Writes figures with the decimals that give the interval's margin two digits: `763 (673 to 854)`."""
    if interval is None:
        return number
    low, high = interval
    margin = (high - low) / 2
    is_one_point = math.isclose(low, high, rel_tol=1e-13)
    if is_one_point or not 0 < margin < LARGEST_IN_FULL:
        return number
    return partial(_with_decimals, decimals=_decimals_for_two_digits(margin))


def signed(show: Callable[[float | None], str]) -> Callable[[float | None], str]:
    """Writes as `show` does, with a plus before a figure above zero, as a difference has."""

    def with_sign(value: float | None) -> str:
        is_positive = value is not None and value > 0
        return f"+{show(value)}" if is_positive else show(value)

    return with_sign


def _with_decimals(value: float | None, decimals: int) -> str:
    """More of them where the value would keep under two digits, or would look like exactly 1."""
    if value is None or value == 0 or not abs(value) < LARGEST_IN_FULL:
        return number(value)
    for_two_digits = _decimals_for_two_digits(value)
    if for_two_digits > MAX_DECIMALS:
        leading_zeros = for_two_digits - 2
        return number(value, digits=max(2, decimals - leading_zeros))
    decimals = _decimals_to_tell_apart(value, (1,), max(decimals, for_two_digits))
    return f"{value:,.{decimals}f}".replace("-", MINUS)


def _decimals_for_two_digits(value: float) -> int:
    return max(0, 1 - math.floor(math.log10(abs(value))))


def from_to(ends: Sequence[float] | None, show: Callable[[float], str] = percent) -> str:
    """An interval or a range, such as `85.0% to 96.3%`."""
    if ends is None:
        return UNDEFINED
    return " to ".join(limits(ends, show))


def limits(ends: Sequence[float], show: Callable[[float], str]) -> list[str]:
    """A wide range of shares is rounded outwards to none or all, where it would end in `99.9999%`."""
    low, high = ends
    if show is percent and high - low > WIDE_RANGE:
        if 0 < low < NEARLY_NONE:
            low = 0
        if 0 < 1 - high < NEARLY_NONE:
            high = 1
    return [show(low), show(high)]


def with_limits(
    estimate: float | None, ends: Sequence[float] | None, show: Callable[[float], str] = percent
) -> str:
    """Such as `92.1% (85.0% to 96.3%)`, or the estimate alone where it has no interval."""
    figure = UNDEFINED if estimate is None else show(estimate)
    if ends is None:
        return figure
    return f"{figure} ({from_to(ends, show)})"


def _decimals_to_tell_apart(value: float, others: tuple[int, ...], decimals: int) -> int:
    """The fewest decimals, from `decimals` on, at which the value does not round to one of the others.

    A value can lie a hair from one of them. Where no decimal would show that, it gets no more of them.
    """
    for more in range(decimals, MAX_DECIMALS + 1):
        shown = f"{value:.{more}f}"
        if float(shown) not in others:
            return more
    return decimals
