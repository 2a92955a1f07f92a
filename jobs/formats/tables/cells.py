"""Reads a cell's text as an id, a number or a truth value, however its country writes numbers."""

import polars as pl

TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_EXPONENT = r"([eE][+-]?\d+)?$"
_WITH_POINT = r"^[+-]?(\d*|[1-9]\d{0,2}([,'’\s]\d{3})+)(\.\d*)?" + _EXPONENT
_WITH_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d*)?" + _EXPONENT
# 1,234 and 1.234 are each a thousand and more in one country, and little over one in another.
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# A number that Python would not read, since it has a comma, or a point that is not its last mark.
_LOCAL_NUMBER = r"^[\s\d'’+\-−]*(,|\.\d+[.,'’\s]\d)"
_NEEDS_CLEANING = r"^$|^[ ']| $|[^ -~]"
_ESCAPED_FORMULA = r"^'('*[=+\-@])"  # as `write_csv` writes one


def as_text(cells: pl.Series) -> pl.Series:
    """The cells without stray spaces, in one Unicode form, and null where empty."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String)
        cells = cells.str.strip_suffix(".0")  # an id of 7 is not "7.0"
    if cells.dtype == pl.Datetime:
        cells = _as_typed(cells)
    text = cells.cast(pl.String)

    # Most columns are clean, and are spared four passes.
    if not text.str.contains(_NEEDS_CLEANING).any():
        return text
    text = text.str.strip_chars()
    text = text.str.normalize("NFC")
    text = text.str.replace(_ESCAPED_FORMULA, "$1")
    return text.replace("", None)


def _as_typed(times: pl.Series) -> pl.Series:
    """pandas keeps a date as its midnight, which as text would come after the same day as typed."""
    is_midnight = times.dt.truncate("1d") == times
    if is_midnight.all():
        return times.dt.date()
    text = times.cast(pl.String)
    return text.str.replace(r"\.0+$", "")


def is_among(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Which cells hold one of the values. An empty cell holds none."""
    return cells.is_in(values.implode()).fill_null(False)


def has_local_numbers(text: pl.Series) -> bool:
    """Whether any cell is like `2,5` or `1.234.567`, and so has a say in the column's decimal mark."""
    return text.str.contains(_LOCAL_NUMBER).any()


def as_numbers(text: pl.Series, decimal_mark: str | None) -> tuple[pl.Series, pl.Series]:
    """The numbers (null for any other cell), and which cells could be read in two ways.

    The column's own cells decide on the decimal mark where they can, and else the file's `decimal_mark`.
    """
    text = text.str.replace("−", "-", literal=True)
    has_digit = text.str.contains(r"\d")  # a lone `.` is a missing value, and no sign of decimal points
    fits_point = has_digit & text.str.contains(_WITH_POINT)
    fits_comma = has_digit & text.str.contains(_WITH_COMMA)
    fits_either = text.str.contains(EITHER_WAY).fill_null(False)

    points = (fits_point & ~fits_comma).sum()
    commas = (fits_comma & ~fits_point).sum()
    if points or commas:
        mark = "," if commas > points else "."
        is_doubted = decimal_mark not in (None, mark)  # the rest of the file has the other mark
    else:
        mark = decimal_mark or "."
        is_doubted = True

    if points and commas:
        unclear = fits_either
    else:
        is_read_as_thousands = fits_either & ~text.str.contains(mark, literal=True)
        unclear = is_read_as_thousands & is_doubted

    if mark == ",":
        numbers = _parse(text, fits_comma, thousands=r"[.'’\s]")
    else:
        numbers = _parse(text, fits_point, thousands=r"[,'’\s]")
    lower_case = text.str.to_lowercase()
    truths = lower_case.replace_strict(TRUTHS, default=None, return_dtype=pl.Float64)
    return numbers.fill_null(truths), unclear


def _parse(text: pl.Series, fits: pl.Series, thousands: str) -> pl.Series:
    plain = text.str.replace_all(thousands, "")
    plain = plain.str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    return numbers.set(~fits.fill_null(False), None)


def doubtful_thousands(spellings: pl.Series, numbers: pl.Series) -> str | None:
    """A cell like `1.125` that was read as 1125, with nothing to show that the column groups thousands."""
    large = spellings.filter(numbers.abs() >= 1000)
    grouped = large.filter(large.str.contains(r"^[+\-−]?\d{1,3}\.\d{3}"))
    is_proof = ~grouped.str.contains(r"^[^.]+\.\d{3}$")  # as 1.234,5 and 1.234.567 are
    if grouped.is_empty() or is_proof.any():
        return None
    return str(grouped.min())


def decimal_mark_in(cells: list[str], separator: str) -> str | None:
    """The mark that a file's first cells show beyond doubt, or else the one that goes with semicolons."""
    text = pl.Series(cells, dtype=pl.String).str.strip_chars()
    has_mark = text.str.contains(r"^[+-]?\d+[.,]\d+$")
    fits_either = text.str.contains(EITHER_WAY)
    clear = text.filter(has_mark & ~fits_either)

    commas = clear.str.contains(",", literal=True).sum()
    points = len(clear) - commas
    if commas > points:
        return ","
    if points > commas:
        return "."

    # Where sheets are saved with semicolons, 1.250 is also how they show a thousand and a quarter.
    has_comma = text.str.contains(r"^[+-]?\d+,\d+$")
    if separator == ";" and (has_comma | fits_either).any():
        return ","
    return None
