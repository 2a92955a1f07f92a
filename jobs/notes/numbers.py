"""How figures are written for a reader, in sentences and on pages."""

UNDEFINED = "undefined"


def count(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.0f}"


def percent(value: float | None, digits: int = 1) -> str:
    """A share, with more digits where rounding would make it look like exactly none or all."""
    if value is None:
        return UNDEFINED
    while digits < 6 and 0 < value < 1 and float(f"{100 * value:.{digits}f}") in (0, 100):
        digits += 1
    return f"{100 * value:.{digits}f}%"


def points(value: float | None, digits: int = 1) -> str:
    """A difference of shares in percentage points, with its sign. Only zero is shown as zero."""
    if value is None:
        return UNDEFINED
    while digits < 6 and value != 0 and float(f"{100 * value:.{digits}f}") == 0:
        digits += 1
    return f"{100 * value:+.{digits}f}".replace("-", "−")


def number(value: float | None, digits: int = 4) -> str:
    """`digits` significant digits, but never fewer than the whole part has."""
    if value is None:
        return UNDEFINED
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return "−" + text[1:] if text.startswith("-") else text
