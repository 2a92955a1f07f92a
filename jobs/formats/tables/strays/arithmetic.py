"""Weighs the evidence that a number sums up others.

Evidence is counted in points. One point stands for about one chance in ten that a record would do the same.
"""

import math
from decimal import Decimal

import numpy as np

from jobs.formats.tables.strays.excerpt import Floats

FLOAT32_DIGITS = 6
MOST_POINTS = 7.0


def _digits(value: float) -> tuple[int, int]:
    """How many digits it has, and the power of ten of the last: 1,200 gives (2, 2), and 0.53 (2, -2)."""
    number = Decimal(f"{value:.{FLOAT32_DIGITS}g}").normalize()
    digits = len(number.as_tuple().digits)
    return digits, number.adjusted() - digits + 1


def _rounding(value: float) -> float:
    """How far it may be from what was calculated."""
    _, last_place = _digits(value)
    return 0.5 * 10.0 ** min(last_place, 0) + abs(value) * 10.0**-FLOAT32_DIGITS


def points_as_sum(value: float, terms: Floats) -> float:
    """3 after 1 and 2 says nothing, and 1,873 after twenty terms leaves no doubt."""
    count = np.count_nonzero(terms)
    if count < 2 or value == 0:
        return 0.0
    digits, _ = _digits(value)
    allowed = abs(value) * 10.0**-FLOAT32_DIGITS
    if digits >= 3:
        # Each term may have been rounded by itself, after the sum was taken.
        allowed += min(_rounding(value) * math.sqrt(count), abs(value) / 500)
    if abs(terms.sum() - value) > allowed:
        return 0.0

    if count == 2 and math.isclose(terms[-1], 2 * terms[0]):  # 1, 2, 3 or 10, 20, 30
        return 0.0
    largest = np.abs(terms).max()
    if abs(abs(value) - largest) <= allowed:  # the other terms are lost beside this one
        return 0.0
    is_exact = math.isclose(terms.sum(), value, rel_tol=10.0**-FLOAT32_DIGITS)
    for_digits = digits - 1 if is_exact else 0
    for_terms = math.log2(count) - 0.25
    if abs(value) >= 3 * largest and count > 4:  # as 5 is under 0s and 1s
        for_terms += 1
    if abs(value) < largest:  # terms of both signs cancel out, and so many prove no more
        for_terms = 0.25
    return min(for_terms + for_digits, MOST_POINTS)


def points_as_mean(value: float, terms: Floats) -> float:
    if len(terms) < 2 or abs(terms.mean() - value) > _rounding(value):
        return 0.0
    return _points_for_precision(value, terms)


def points_as_other_summary(value: float, terms: Floats) -> float:
    """As a count, a spread, a median or an end. A record is often one of these, so it needs a label too."""
    if len(terms) < 3:
        return 0.0
    summaries = [len(terms), terms.std(ddof=1), terms.std(), np.median(terms), terms.min(), terms.max()]
    if np.abs(np.array(summaries) - value).min() > _rounding(value):
        return 0.0
    share_alike = (np.count_nonzero(terms == value) + 1) / (len(terms) + 1)
    return min(-math.log10(share_alike), 1.0)


def _points_for_precision(value: float, terms: Floats) -> float:
    """The finer its last digit against the terms' spread, the less likely it is to hit their mean."""
    spread = float(np.median(np.abs(terms - np.median(terms)))) or float(terms.std())
    if spread == 0 or np.count_nonzero(terms == value) > 1:
        return 0.0
    _, last_place = _digits(value)
    return float(np.clip(math.log10(spread) - last_place, 0, MOST_POINTS))
