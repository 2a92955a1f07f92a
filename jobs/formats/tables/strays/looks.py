"""Says how a row looks beside a table's records: which of its cells fit their columns, and which do not."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from jobs.formats.tables.strays.excerpt import Column, Flags, Kind

FEWEST_WHOLE_NUMBERS = 6  # before a first fraction says anything
FEWEST_IN_CATEGORIES = 10  # before a new category does
FULL = 0.98  # of the records have a value in a full column
USUAL = 0.7  # and this many in one that is usually filled
RECORDS_FOR_A_SHAPE = 5  # on average, before a new shape does
SINGLE_CATEGORIES = 0.1  # of the records at most, in a column of categories
CODE = re.compile(r"\w|[^\s:=]*\d[^\s:=]*")  # such as `X`, `12b` or `<5`, which real columns of numbers have
NO_ANSWER_CODE = re.compile(r"-\d+|9*[789]")
PROSE_MARKS = set(":?=*©†")
LONGEST_LABEL = 40  # a column with longer cells holds prose itself


class Look(Enum):
    FITS = auto()  # a number among numbers, a known category, or an id like the others
    POSSIBLE = auto()  # a name among names
    SILENT = auto()  # empty, as other cells of its column are
    BLANK = auto()  # empty, in a full column
    ODD = auto()  # a new category, a code among numbers, or a fraction among whole numbers
    ALIEN = auto()  # words among numbers, dates or ids, or a sentence among names


@dataclass(frozen=True)
class RowLook:
    cells: list[Look]  # by column
    label_place: int  # the first column that is usually filled. An id or a row's label stands there
    usual_columns: int
    is_mostly_blank: bool  # in those columns

    @property
    def label(self) -> Look:
        return self.cells[self.label_place]

    @property
    def counts(self) -> Counter[Look]:
        return Counter(self.cells)


def look_of_row(columns: list[Column], row: int, records: Flags) -> RowLook:
    cells = []
    usual_places = []
    for place, column in enumerate(columns):
        kinds = np.bincount(column.kinds[records], minlength=len(Kind))
        is_full = kinds[Kind.EMPTY] <= (1 - FULL) * kinds.sum()
        if kinds[Kind.EMPTY] <= (1 - USUAL) * kinds.sum():
            usual_places.append(place)

        kind = column.kinds[row]
        if kind == Kind.EMPTY:
            cells.append(Look.BLANK if is_full else Look.SILENT)
        elif kind != Kind.TEXT:
            cells.append(_look_of_measure(column, row, records))
        elif kinds[Kind.TEXT]:
            cells.append(_look_among_text(column, row, records & (column.kinds == Kind.TEXT)))
        else:
            has_measures = kinds[Kind.NUMBER] + kinds[Kind.DATE] >= 2
            is_code = CODE.fullmatch(column.text[row])
            cells.append(Look.ALIEN if has_measures and not is_code else Look.ODD)
    blanks = sum(columns[place].kinds[row] == Kind.EMPTY for place in usual_places)
    is_mostly_blank = blanks >= max(1, len(usual_places) / 2)
    return RowLook(cells, min(usual_places, default=0), len(usual_places), is_mostly_blank)


def _look_of_measure(column: Column, row: int, records: Flags) -> Look:
    if column.kinds[row] not in column.kinds[records]:
        if NO_ANSWER_CODE.fullmatch(column.text[row]):
            return Look.POSSIBLE
        words = records & (column.kinds == Kind.TEXT)
        is_among_words = words.sum() >= 4 and not column.has_digit[records].any()
        return Look.ALIEN if is_among_words else Look.ODD
    if column.numbers[row] % 1 > 0:
        numbers = column.numbers[records]
        if len(numbers) >= FEWEST_WHOLE_NUMBERS and not (numbers > np.floor(numbers)).any():
            return Look.ODD
    return Look.FITS


def _look_among_text(column: Column, row: int, records: Flags) -> Look:
    """`records` are those that have text in the column."""
    values = column.values[records]
    if column.values[row] in values:
        return Look.FITS
    shapes = column.shapes[records]
    has_known_shape = column.shapes[row] in shapes
    if has_known_shape and column.has_digit[row]:
        return Look.FITS

    text = column.text[row]
    are_ids = len(values) >= 3 and column.has_digit[records].all()
    if are_ids and not column.has_digit[row]:
        return Look.ODD if CODE.fullmatch(text) else Look.ALIEN
    if are_ids and CODE.fullmatch(text):
        return Look.POSSIBLE  # such as a hash, whose shape is never the same

    longest = int(column.lengths[records].max())
    if longest <= LONGEST_LABEL and not has_known_shape and _is_prose(column, text, records, longest):
        return Look.ALIEN
    if not column.is_unique[row]:
        return Look.POSSIBLE
    are_categories = column.is_unique[records].mean() <= SINGLE_CATEGORIES
    are_enough = len(values) >= FEWEST_IN_CATEGORIES or (row == 0 and len(values) >= 4)
    if are_categories and are_enough:
        return Look.ODD
    has_new_shape = not has_known_shape and len(np.unique(shapes)) <= len(shapes) / RECORDS_FOR_A_SHAPE
    return Look.ODD if has_new_shape or len(text) > 1.5 * longest + 2 else Look.POSSIBLE


def _is_prose(column: Column, text: str, records: Flags, longest: int) -> bool:
    new_marks = PROSE_MARKS & set(text)
    if new_marks and not column.text.filter(records).str.contains_any(list(new_marks)).any():
        return True
    return len(text) > max(2 * longest, LONGEST_LABEL / 2)


def holds_ids(column: Column, records: Flags) -> bool:
    """Whether each record has its own name there, or its own whole number, in rising order."""
    if not column.is_unique[records].mean() > 1 - SINGLE_CATEGORIES:
        return False
    numbers = column.numbers[records]
    if np.isnan(numbers).all():
        return True
    return bool((numbers % 1 == 0).all() and (np.diff(numbers) > 0).all())


def is_serial(column: Column, records: Flags) -> bool:
    """Whether its ids count up by one, or all have one pattern, as `P007` and `P012` do."""
    if (column.kinds[records] == Kind.NUMBER).all():
        return bool((np.diff(column.numbers[records]) == 1).all())
    return bool(column.has_digit[records].all() and len(np.unique(column.shapes[records])) == 1)
