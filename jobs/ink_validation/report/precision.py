"""How the ink jobs write a figure: with the decimals that its interval supports."""

from collections.abc import Callable, Sequence

from jobs.notes.numbers import UNDEFINED, as_precise_as, signed, with_limits

Interval = Sequence[float] | None

PLACES = 3  # of a figure that has no interval
MAX_PLACES = 10


def decimal(value: float | None) -> str:
    """With more places where these would show a small figure as 0 or a large one as 1."""
    if value is None:
        return UNDEFINED
    places = PLACES
    is_whole = value % 1 == 0
    while not is_whole and places < MAX_PLACES and round(value, places) % 1 == 0:
        places += 1
    return f"{value:.{places}f}".replace("-", "−")


def format_for(interval: Interval) -> Callable[[float | None], str]:
    has_width = interval is not None and interval[0] < interval[1]
    return as_precise_as(interval) if has_width else decimal


def shown_level(estimate: float | None, interval: Interval) -> str:
    """Such as `0.913 (0.871 to 0.944)`."""
    return with_limits(estimate, interval, format_for(interval))


def shown_gap(estimate: float | None, interval: Interval) -> str:
    """Such as `+0.041 (−0.11 to +0.19)`."""
    return with_limits(estimate, interval, signed(format_for(interval)))
