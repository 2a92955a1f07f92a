"""Decides which cells stand for a missing value: the usual markers, and the codes that a user declares."""

from collections.abc import Collection
from contextlib import suppress

import polars as pl

from jobs.formats.tables.cells import TRUTHS, as_numbers, as_text, is_among

# Among numbers, each of these stands for a missing value, in any letter case.
AMONG_NUMBERS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n"]
# Among words only these do, since `none` may well be a category.
AMONG_WORDS = ["#N/A", "NaN", "nan", "NULL", "<NA>", "\\N"]

# What statistics packages write. Among words, `.c` may well be a file's suffix, and `.` a token.
SPSS_CODE = "#NULL!"
ARCGIS_CODE = "<Null>"
DOT_CODE = r"^\.[a-zA-Z_]?$"  # Stata's and SAS's
PACKAGE_CODE = rf"{DOT_CODE}|(?i)^({SPSS_CODE}|{ARCGIS_CODE})$"
# What a formula leaves when it fails. Among numbers, these are refused.
FORMULA_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"]

MOST_VALUE_LABELS = 30

_DIGITS = r"^[\d.]+$"
_COUNTRY_CODE = r"^[A-Z]{2,5}$"
# What such a package stores as a number: a number, a date, a time or a truth value.
_STORED_AS_NUMBER = (
    r"(?i)^[+\-−]?[.,]?\d[\d.,:/'’\s+\-etz]*$"
    r"|^\d\d?[a-z]{3}\d{2,4}([ :][\d:.]+)?$"
    f"|^({'|'.join(TRUTHS)})$"
)


def is_missing(text: pl.Series) -> pl.Series:
    """Which cells of a column of numbers hold no value."""
    return _is_marker(text) | is_package_code(text)


def _is_marker(text: pl.Series) -> pl.Series:
    lower_case = text.str.to_lowercase()
    return lower_case.is_in(AMONG_NUMBERS).fill_null(True)


def is_package_code(text: pl.Series) -> pl.Series:
    return text.str.contains(PACKAGE_CODE).fill_null(False)


def markers_among(text: pl.Series, *, keep_package_codes: bool) -> pl.Series:
    """Which of a text column's values stand for a missing one. The other values decide."""
    distinct = text.unique()
    if keep_package_codes:
        return _usual_markers(distinct)
    codes = pl.concat([package_codes(text, distinct), errors_among_words(distinct)])
    others = distinct.filter(~is_among(distinct, codes))
    return pl.concat([codes, _usual_markers(others)])


def are_suffixes(cells: pl.Series) -> bool:
    """For a column with no number in it: whether it has `.c` or `.h`, which are values there."""
    return cells.dtype == pl.String and cells.str.contains(r"^\s*\.[a-zA-Z_]\s*$").any()


def _usual_markers(distinct: pl.Series) -> pl.Series:
    is_marker = _is_marker(distinct)
    others = distinct.filter(~is_marker)
    if _all_match(others, _DIGITS):
        return distinct.filter(is_marker).drop_nulls()

    markers = list(AMONG_WORDS)
    # Among codes such as DE and FR, NA is Namibia.
    if not _all_match(others, _COUNTRY_CODE):
        markers.append("NA")
    return distinct.filter(distinct.is_in(markers))


def package_codes(text: pl.Series, distinct: pl.Series) -> pl.Series:
    """Which of a text column's values are Stata's, SAS's, SPSS's or ArcGIS's codes for a missing one."""
    codes = distinct.filter(is_package_code(distinct))
    if codes.is_empty():
        return codes
    others = distinct.filter(~is_missing(distinct))
    if _all_match(others, _STORED_AS_NUMBER) or _are_value_labels(text, others):
        return codes
    return codes.filter(codes.is_in([SPSS_CODE, ARCGIS_CODE, ARCGIS_CODE.lower()]))


def _are_value_labels(text: pl.Series, others: pl.Series) -> bool:
    """Stata and SAS write a number's label in its place, such as `Daily`, and `.a` as it is.

    Labels are few, and come again. Among tokens or suffixes, other values start with a mark too.
    """
    if len(others) > MOST_VALUE_LABELS:
        return _all_match(others, r"^\w+[-_]?\d+$")  # ids, which no dot is
    come_again = is_among(text, others).sum() > len(others)
    return come_again and _all_match(others, r"^(\w|[<>]=?\s?\w)")


def errors_among_words(distinct: pl.Series) -> pl.Series:
    """A column that has nothing but such errors is a list of them, in which they are values."""
    is_error = distinct.is_in(FORMULA_ERRORS).fill_null(False)
    if not is_error.any():
        return distinct.clear()
    others = distinct.filter(~is_error & ~is_missing(distinct))
    if others.str.contains(_STORED_AS_NUMBER).all():
        return distinct.clear()
    return distinct.filter(is_error)


def _all_match(text: pl.Series, pattern: str) -> bool:
    if text.is_empty():
        return False
    return text.str.contains(pattern).all()


def holds_code(cells: pl.Series, codes: Collection[str], decimal_mark: str | None) -> pl.Series:
    """Which cells hold a declared code. -9 is also -9.0 and -9,00, and `refused` is also `Refused`."""
    numbers = _numeric_codes(codes)
    if cells.dtype.is_float():
        # In the column's own precision, since no float32 is exactly -99.9.
        return is_among(cells, numbers.cast(cells.dtype))
    if cells.dtype.is_numeric():
        return is_among(cells.cast(pl.Float64), numbers)

    text = as_text(cells)
    spellings = text.unique()
    typed_codes = as_text(pl.Series(list(codes), dtype=pl.String))
    is_same_text = is_among(spellings.str.to_lowercase(), typed_codes.str.to_lowercase())

    parsed, is_unclear = as_numbers(spellings, decimal_mark)
    has_digit = spellings.str.contains(r"\d")  # the code 0 is not the answer `no`
    is_same_number = is_among(parsed, numbers) & has_digit & ~is_unclear
    return is_among(text, spellings.filter(is_same_text | is_same_number))


def _numeric_codes(codes: Collection[str]) -> pl.Series:
    numbers = []
    for code in codes:
        with suppress(ValueError):
            numbers.append(float(code.replace("−", "-")))
    typed = pl.Series(numbers, dtype=pl.Float64)
    # A column that once was float32 holds -99.9 as -99.90000152587891.
    widened = typed.filter(typed != typed.round()).cast(pl.Float32).cast(pl.Float64)
    return pl.concat([typed, widened.filter(widened != widened.round())])
