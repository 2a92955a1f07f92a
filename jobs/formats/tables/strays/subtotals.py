"""Finds the rows that each sum up the block of rows above them, or below them.

Sets of rows that have something in common are tried in turn: an empty cell, a word, a label among numbers.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jobs.formats.tables.strays.arithmetic import points_as_mean, points_as_sum
from jobs.formats.tables.strays.excerpt import Column, Flags, Floats, Kind

LABEL_COLUMNS = 6
WORDS_TRIED = 4  # of one cell
BLOCKS_WEIGHED = 12
NUMBER_COLUMNS = 12
SHARE_OF_BLOCKS = 0.75  # must match in a column, for it to count
POINTS_NEEDED = 3.0
POINTS_WITH_NO_LABEL = 5.0
SUMMARY_WORD = r"(?i)(^|\s)(sub-?)?total:?($|\s)"

Rows = NDArray[np.intp]


def subtotal_rows(columns: list[Column], rows: Rows, *, is_whole: bool) -> Rows:
    """`rows` are those to look at, in order. `is_whole` says that they reach to the table's end."""
    measured = [column for column in columns if not np.isnan(column.numbers[rows]).all()]
    measures = [column.numbers[rows] for column in measured[-NUMBER_COLUMNS:]]
    if len(rows) < 4 or not measures:
        return rows[:0]

    tried = set()
    for is_marked, needed in _markings(columns, rows, measures, is_whole):
        marked = np.flatnonzero(is_marked)
        if not 0 < len(marked) <= (len(rows) + 1) / 2 or marked.tobytes() in tried:
            continue
        if len(marked) == 1 and marked[0] in (0, len(rows) - 1):  # the ends are judged on more evidence
            continue
        tried.add(marked.tobytes())
        for order in _orders(columns, rows, is_marked):
            ends = np.flatnonzero(is_marked[order])
            points = [_points(numbers[order], ends) for numbers in measures]
            # Among many columns, one will match by chance.
            if sum(points) - np.log10(1 + points.count(0)) >= needed:
                return rows[marked]
    return rows[:0]


def _orders(columns: list[Column], rows: Rows, is_marked: Flags) -> Iterator[Rows]:
    """Orders of the rows in which each marked one may follow its block."""
    as_they_are = np.arange(len(rows))
    yield as_they_are
    yield as_they_are[::-1]  # a pivot table has each subtotal above its block
    count = int(is_marked.sum())
    if count > 1 and (is_marked[:count].all() or is_marked[-count:].all()):  # each group's total, together
        for column in columns[:LABEL_COLUMNS]:
            groups = column.values[rows]
            if len(np.unique(groups)) <= count:
                yield np.lexsort((is_marked, groups))


def _markings(
    columns: list[Column], rows: Rows, measures: list[Floats], is_whole: bool
) -> Iterator[tuple[Flags, float]]:
    """Which rows may be the subtotals, and the points that would show it."""
    for column in columns[:LABEL_COLUMNS]:
        kinds = column.kinds[rows]
        is_text = kinds == Kind.TEXT
        yield kinds == Kind.EMPTY, POINTS_NEEDED
        if not is_text.any():
            continue
        text = column.text.gather(rows)
        yield text.str.contains(SUMMARY_WORD).to_numpy(), 0.01
        yield is_text & ~column.has_digit[rows], POINTS_NEEDED
        yield is_text & column.is_unique[rows], POINTS_NEEDED
        for cell in (text[0], text[-2], text[-1]):
            for word in re.findall(r"[^\W\d]+", cell)[:WORDS_TRIED]:
                yield text.str.contains(rf"\b{word}\b").to_numpy(), POINTS_NEEDED + 0.5
    for numbers in measures:
        yield _chain_of_sums(numbers, is_whole), POINTS_WITH_NO_LABEL
        if is_whole:
            yield _chain_of_sums(numbers[::-1], is_whole)[::-1], POINTS_WITH_NO_LABEL


def _chain_of_sums(numbers: Floats, is_whole: bool) -> Flags:
    """The rows that cut the whole column into blocks, each of which ends with its own sum."""
    terms = np.nan_to_num(numbers)
    is_end = np.zeros(len(terms), dtype=bool)
    start = 0
    while len(terms) - start >= 3:
        rest = terms[start:]
        is_sum = np.abs(np.cumsum(rest)[1:-1] - rest[2:]) < 1e-6 * np.abs(rest[2:])
        if not is_sum.any():
            break
        start += int(is_sum.argmax()) + 3
        is_end[start - 1] = True
        if not is_whole and is_end.sum() == BLOCKS_WEIGHED:
            return is_end
    reaches_the_end = len(terms) - start <= 1  # but for a grand total
    return is_end & reaches_the_end


def _points(numbers: Floats, ends: Rows) -> float:
    """The evidence in one column that each of these rows has the sum, or the mean, of the block before it."""
    as_sums = []
    as_means = []
    seen = set()  # a block that comes again is no further evidence
    start = 0
    for end in ends[:BLOCKS_WEIGHED]:
        terms = numbers[start:end]
        terms = terms[~np.isnan(terms)]
        value = float(numbers[end])
        start = end + 1
        is_trivial = len(terms) == 0 or (np.count_nonzero(terms) < 2 and terms.sum() == value)
        if is_trivial or np.isnan(value) or (value, terms.tobytes()) in seen:
            continue
        seen.add((value, terms.tobytes()))
        as_sums.append(points_as_sum(value, terms) or (0.1 if terms.sum() == value else 0))
        is_near_mean = abs(terms.mean() - value) < 0.01
        as_means.append(points_as_mean(value, terms) or (0.1 if is_near_mean else 0))
        if len(as_sums) == 2 and not any(as_sums + as_means):
            return 0.0

    # A record is far more often near the mean of its neighbours than it is their sum.
    best = 0.0
    for points, handicap in ((as_sums, 0), (as_means, 1)):
        if points and np.count_nonzero(points) >= SHARE_OF_BLOCKS * len(points):
            best = max(best, sum(points) - handicap)
    return best
