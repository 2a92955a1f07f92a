"""Finds numbers that look like a survey's codes for no answer, such as -9 or 99 in a column of 0s and 1s.

Such a number may also be a real value, so it is only ever pointed out.
"""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

# 99, 999 and so on, their neighbours 97 and 98, and 77 and 88.
_LONG_CODE = re.compile(r"9+[5-9]|6{2,}|7{2,}|8{2,}")
SMALL_CODES = {7, 8, 9}
SMALL_NEGATIVES = set(range(-9, 0))
IGNORED_PIXEL = 255
MAX_CODES = 9  # a column with more unusual values than this is a measurement
STRAY_SHARE = 0.1  # of the rows at most, or else one row
FEWEST_ANSWERS = 4
FIRST_ROWS = 1_000
FAR_ABOVE = 5  # times the largest other value


def suspect_codes(cells: pl.Series) -> list[int]:
    """The values that stand out as codes in a column of floats, in order."""
    numbers = cells.drop_nulls().to_numpy()
    if len(numbers) == 0:
        return []
    if strays := _strays_among_0_and_1(numbers):
        return strays
    extremes = [numbers.min(), numbers.max()]
    if not any(map(_could_be_code, extremes)):  # most columns are spared a closer look
        return []

    # Sorting a long column is slow. For a scale such as 1 to 9, the first rows show that no end stands out.
    glimpse = np.union1d(extremes, numbers[:FIRST_ROWS]).tolist()
    ordinary = [number for number in glimpse if not _could_be_code(number)]
    if len(ordinary) > 2 and not _among_amounts(glimpse):
        return []

    distinct = np.unique(numbers).tolist()
    outside = [number for number in distinct if number not in (0, 1)]
    has_answers = len(outside) < len(distinct)
    are_few = len(outside) <= MAX_CODES
    if has_answers and are_few and all(map(_could_be_code, outside)):
        return [int(code) for code in outside]
    return _among_amounts(distinct)


def _strays_among_0_and_1(numbers: NDArray[np.float64]) -> list[int]:
    """A few whole numbers of any size, such as a 2 for `not sure`, where all the other rows are 0 or 1."""
    outside = numbers[(numbers != 0) & (numbers != 1)]
    are_rare = len(outside) <= max(1, STRAY_SHARE * len(numbers))
    if not are_rare or len(numbers) - len(outside) < FEWEST_ANSWERS:
        return []
    distinct = np.unique(outside).tolist()
    is_a_count = {2, 3} <= set(distinct)
    if is_a_count or len(distinct) > MAX_CODES or not all(number.is_integer() for number in distinct):
        return []
    return [int(number) for number in distinct]


def _could_be_code(number: float) -> bool:
    return _is_usual_code(number) or number == IGNORED_PIXEL or number in SMALL_NEGATIVES


def _is_usual_code(number: float) -> bool:
    if not number.is_integer():
        return False
    size = abs(int(number))
    return size in SMALL_CODES or _LONG_CODE.fullmatch(str(size)) is not None


def _among_amounts(distinct: list[float]) -> list[int]:
    """-9 among values that are never negative, -9999 among temperatures, or 99 on a scale from 1 to 5."""
    outermost = {*distinct[:MAX_CODES], *distinct[-MAX_CODES:]}
    candidates = sorted(filter(_is_usual_code, outermost))
    others = [number for number in distinct if number not in candidates]
    if not others:
        return []
    lowest = others[0]
    largest = max(abs(lowest), abs(others[-1]))

    codes = []
    for candidate in candidates:
        is_alone_below_zero = candidate < 0 <= lowest
        is_far_out = abs(candidate) > FAR_ABOVE * largest
        is_ninth_answer = candidate == 9 and others == [1, 2]
        if is_alone_below_zero or is_far_out or is_ninth_answer:
            codes.append(int(candidate))
    return codes
