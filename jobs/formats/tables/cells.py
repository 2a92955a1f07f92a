"""Reads a cell's text as an id, a number, a truth value, or a missing value."""

import polars as pl

# Among numbers, each of these stands for a missing value, in any letter case.
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"]
# Among words only these do, since `none` may well be a category.
WRITTEN_BY_PROGRAMS = ["#N/A", "NaN", "nan", "NULL", "<NA>", "\\N"]
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_EXPONENT = r"([eE][+-]?\d+)?$"
_WITH_POINT = r"^[+-]?(\d*|[1-9]\d{0,2}([,'’\s]\d{3})+)(\.\d*)?" + _EXPONENT
_WITH_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d*)?" + _EXPONENT
# 1,234 and 1.234 are each a thousand and more in one country, and little over one in another.
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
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


def is_missing(text: pl.Series) -> pl.Series:
    """Which cells of a column of numbers hold no value."""
    lower_case = text.str.to_lowercase()
    return lower_case.is_in(MISSING).fill_null(True)


def missing_markers(distinct: pl.Series) -> pl.Series:
    """Which of a text column's values stand for a missing one. The other values decide."""
    could_be_missing = is_missing(distinct)
    others = distinct.filter(~could_be_missing)
    if _all_match(others, r"^[\d.]+$"):
        return distinct.filter(could_be_missing).drop_nulls()

    markers = list(WRITTEN_BY_PROGRAMS)
    # Among codes such as DE and FR, NA is Namibia.
    if not _all_match(others, r"^[A-Z]{2,5}$"):
        markers.append("NA")
    return distinct.filter(distinct.is_in(markers))


def _all_match(text: pl.Series, pattern: str) -> bool:
    if text.is_empty():
        return False
    return text.str.contains(pattern).all()


def as_numbers(text: pl.Series, decimal_mark: str | None) -> tuple[pl.Series, pl.Series]:
    """The numbers (null for any other cell), and which cells could be read in two ways.

    The column's own cells decide on the decimal mark where they can, and else the file's `decimal_mark`.
    """
    text = text.str.replace("−", "-", literal=True)
    fits_point = text.str.contains(_WITH_POINT)
    fits_comma = text.str.contains(_WITH_COMMA)
    fits_either = text.str.contains(_EITHER_WAY).fill_null(False)

    points = (fits_point & ~fits_comma).sum()
    commas = (fits_comma & ~fits_point).sum()
    if points or commas:
        mark = "," if commas > points else "."
        unclear = fits_either & bool(points and commas)
    else:
        mark = decimal_mark or "."
        unclear = fits_either & ~text.str.contains(mark, literal=True)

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


def decimal_mark_in(cells: list[str], separator: str) -> str | None:
    """The mark that a file's first cells show beyond doubt, or else the one that goes with semicolons."""
    text = pl.Series(cells, dtype=pl.String).str.strip_chars()
    has_mark = text.str.contains(r"^[+-]?\d+[.,]\d+$")
    fits_either = text.str.contains(_EITHER_WAY)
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
