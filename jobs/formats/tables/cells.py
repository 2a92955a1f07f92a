"""What a cell's text means: an id, a number, a truth value, or nothing."""

import polars as pl

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"]
WRITTEN_BY_PROGRAMS = ["#N/A", "NaN", "nan", "NULL", "<NA>", "\\N"]
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_EXPONENT = r"([eE][+-]?\d+)?$"
_WITH_POINT = r"^[+-]?(\d*|[1-9]\d{0,2}([,'’\s]\d{3})+)(\.\d*)?" + _EXPONENT
_WITH_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d*)?" + _EXPONENT
# 1,234 and 1.234 are each a thousand and more in one country, and little over one in another.
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def as_text(cells: pl.Series) -> pl.Series:
    """Without stray spaces, in one Unicode form, and null where empty."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")  # an id of 7 is not "7.0"
    if cells.dtype == pl.Datetime:
        # pandas keeps a date as its midnight, which as text would come after the same day as typed.
        is_days = (cells.dt.truncate("1d") == cells).all()
        cells = cells.dt.date() if is_days else cells.cast(pl.String).str.replace(r"\.0+$", "")
    text = cells.cast(pl.String)
    if text.str.contains(r"^$|^[ ']| $|[^ -~]").any():  # most columns are clean, and skip four passes
        text = text.str.strip_chars().str.normalize("NFC").str.replace(r"^'('*[=+\-@])", "$1")
        text = text.replace("", None)
    return text


def is_missing(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(MISSING).fill_null(True)


def missing_markers(distinct: pl.Series) -> pl.Series:
    """Which of a text column's values stand for none. `none` may be a category, and `NA` Namibia."""
    candidates = is_missing(distinct)
    others = distinct.filter(~candidates)
    if len(others) and others.str.contains(r"^[\d.]+$").all():
        return distinct.filter(candidates).drop_nulls()
    is_among_codes = len(others) and others.str.contains(r"^[A-Z]{2,5}$").all()
    return distinct.filter(distinct.is_in(WRITTEN_BY_PROGRAMS + ([] if is_among_codes else ["NA"])))


def as_numbers(text: pl.Series, decimal_mark: str | None) -> tuple[pl.Series, pl.Series]:
    """The numbers (null for any other cell), and which cells could be read in two ways.

    The column's own cells decide on the decimal mark where they can, and else the file's `decimal_mark`.
    """
    text = text.str.replace("−", "-", literal=True)
    either = text.str.contains(_EITHER_WAY).fill_null(False)
    fits_point, fits_comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    points, commas = (fits_point & ~fits_comma).sum(), (fits_comma & ~fits_point).sum()
    if points or commas:
        mark, unclear = "," if commas > points else ".", either & bool(points and commas)
    else:
        mark = decimal_mark or "."
        unclear = either & ~text.str.contains(mark, literal=True)
    fits, grouping = (fits_comma, r"[.'’\s]") if mark == "," else (fits_point, r"[,'’\s]")
    plain = text.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False).set(~fits.fill_null(False), None)
    truths = text.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Float64)
    return numbers.fill_null(truths), unclear


def decimal_mark_in(cells: list[str], separator: str) -> str | None:
    """The mark that a file's first cells show beyond doubt, or else the one that goes with semicolons."""
    text = pl.Series(cells, dtype=pl.String).str.strip_chars()
    clear = text.filter(text.str.contains(r"^[+-]?\d+[.,]\d+$") & ~text.str.contains(_EITHER_WAY))
    commas = clear.str.contains(",", literal=True).sum()
    if commas == len(clear) - commas:
        # Where sheets are saved with semicolons, 1.250 is also how they show a thousand and a quarter.
        has_marks = (text.str.contains(r"^[+-]?\d+,\d+$") | text.str.contains(_EITHER_WAY)).any()
        return "," if separator == ";" and has_marks else None
    return "," if commas > len(clear) - commas else "."
