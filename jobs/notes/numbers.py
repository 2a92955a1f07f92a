"""How figures are written for a reader, in sentences and on pages."""

from collections.abc import Callable, Sequence

UNDEFINED = "undefined"
MINUS = "−"
MAX_DECIMALS = 6
LARGEST_IN_FULL = 1e15  # from here on, a number has an exponent


def count(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}"


def percent(value: float | None, digits: int = 1) -> str:
    """A share, with more digits where rounding would make it look like exactly none or all."""
    if value is None:
        return UNDEFINED
    percentage = 100 * value
    if 0 < value < 1:
        digits = _decimals_to_tell_apart(percentage, (0, 100), digits)
    return f"{percentage:.{digits}f}%"


def points(value: float | None, digits: int = 1) -> str:
    """A difference of shares in percentage points, with its sign. Only zero is shown as zero."""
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


def from_to(ends: Sequence[float] | None, show: Callable[[float], str] = percent) -> str:
    """An interval or a range, such as `85.0% to 96.3%`."""
    if ends is None:
        return UNDEFINED
    low, high = ends
    return f"{limit(low, show)} to {limit(high, show)}"


def with_limits(
    estimate: float | None, ends: Sequence[float] | None, show: Callable[[float], str] = percent
) -> str:
    """Such as `92.1% (85.0% to 96.3%)`, or the estimate alone where it has no interval."""
    figure = UNDEFINED if estimate is None else show(estimate)
    if ends is None:
        return figure
    return f"{figure} ({from_to(ends, show)})"


def limit(value: float, show: Callable[[float], str]) -> str:
    """A limit can lie a hair from none or all. Where no decimal would show that, it gets no more of them."""
    if show is percent and round(100 * value, MAX_DECIMALS) in (0, 100):
        return percent(round(value))
    return show(value)


def _decimals_to_tell_apart(value: float, others: tuple[int, ...], decimals: int) -> int:
    """The fewest decimals, from `decimals` on, at which the value does not round to one of the others."""
    while decimals < MAX_DECIMALS:
        shown = f"{value:.{decimals}f}"
        if float(shown) not in others:
            break
        decimals += 1
    return decimals
