"""Makes one definition's estimands: one for the whole table, and one for each group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jobs.bootstrap import slips, wordings
from jobs.bootstrap.classification import classification_rate, classified
from jobs.bootstrap.columns import Columns
from jobs.bootstrap.definitions import CLASSIFICATION_KINDS, KEYS, Definition
from jobs.bootstrap.design import ranks
from jobs.bootstrap.expressions import Expression
from jobs.bootstrap.groups import Part
from jobs.bootstrap.precision import NARROW_FLOATS, rounded_to
from jobs.bootstrap.sql.tokens import sql_name
from jobs.formats.tables.cells import is_among
from jobs.notes import Note
from jobs.stats import Estimand, Sample, difference
from jobs.stats.arrays import Flags
from services.errors import InputError

Expressions = dict[str, Expression]  # one estimate's, by key, such as `y` or `where`
CONDITION_KEYS = ("--where", "where")


@dataclass(frozen=True)
class Reduced:
    """An estimand for one part of the table, and what was noticed in its rows."""

    estimand: Estimand
    notes: list[Note]
    has_inferred_range: bool

    def minus(self, other: "Reduced", *, with_false_alarms: bool) -> "Reduced":
        sides = [self.estimand, other.estimand]
        if with_false_alarms:
            sides = [side.with_false_alarms() for side in sides]
        return Reduced(
            difference(*sides),
            _without_repeats(self.notes + other.notes),
            self.has_inferred_range or other.has_inferred_range,
        )


def reduce_parts(
    definition: Definition, expressions: Expressions, columns: Columns, parts: list[Part]
) -> Iterator[Reduced]:
    whole = parts[0].sample
    used, undecided = _domain(expressions, whole)
    shared_notes = []
    for expression in expressions.values():
        shared_notes += slips.absent_texts(expression.tokens, columns)

    values: list[NDArray[Any]]
    if definition.kind == "kappa":
        first, second = _ratings(definition, expressions, used)
        shared_notes += _unshared_categories(definition, first.filter(used), second.filter(used))
        categories = ranks(pl.concat([first, second]))
        values = np.split(categories, 2)
    elif definition.kind in CLASSIFICATION_KINDS:
        labels, predictions = _ratings(definition, expressions, used)
        shared_notes += _unshared_categories(definition, labels.filter(used), predictions.filter(used))
        values = classified(definition, labels, predictions, used)
    else:
        values = _values(definition, expressions, used)

    suspect_rows = {}
    for expression in expressions.values():
        shared_notes += slips.widened_floats(expression.widened, columns)
        for code, rows in slips.suspect_rows(expression.tokens, columns).items():
            suspect_rows[code] = rows & used

    overall = None
    for part in parts:
        sample = part.sample
        if used is not whole.used:  # otherwise all estimates share one sample, and its totals of weights
            sample = sample.where(used[part.rows])
        values_of_part = [column[part.rows] for column in values]
        estimand = _estimand(definition, sample, values_of_part)
        if part.in_cells:  # resamples weigh each cell, while the support and the shares stay by cluster
            by_cell = _estimand(definition, part.in_cells.where(used[part.rows]), values_of_part)
            estimand = replace(estimand, statistic=by_cell.statistic)
        if definition.bounds:
            estimand = estimand.within(*definition.bounds)
        if overall is None:
            overall = estimand
        else:
            estimand = _of_the_same_sort(estimand, overall)

        notes = _without_repeats(shared_notes) + _notes_on_rows(part, undecided, suspect_rows)
        yield Reduced(estimand, notes, definition.has_inferred_range)


def _of_the_same_sort(of_group: Estimand, overall: Estimand) -> Estimand:
    """The whole table decides. Counts or scores that happen to be all 0 or 1 in one group are no share."""
    of_group = of_group.within(*overall.bounds)
    if overall.shares:
        return of_group
    return of_group.not_a_share()


def _notes_on_rows(part: Part, undecided: Flags | None, suspect_rows: slips.SuspectRows) -> list[Note]:
    notes = []
    if undecided is not None:
        count = np.count_nonzero(undecided[part.rows])
        if count:
            notes.append(wordings.UNDECIDED_WHERE(rows=count))
    for (column, code), rows in suspect_rows.items():
        count = np.count_nonzero(rows[part.rows])
        if count:
            note = wordings.SUSPECT_CODE(column=column, sql_name=sql_name(column), code=code, rows=count)
            notes.append(note)
    return notes


def _estimand(definition: Definition, sample: Sample, columns: list[NDArray[Any]]) -> Estimand:
    if definition.kind in CLASSIFICATION_KINDS:
        return classification_rate(definition.kind, sample, columns)
    if definition.q is not None:
        return sample.quantile(columns[0], definition.q)
    make: Callable[..., Estimand] = getattr(sample, definition.kind)  # a sample has a method for each kind
    return make(*columns)


def _without_repeats(notes: list[Note]) -> list[Note]:
    return list(dict.fromkeys(notes))


def _domain(expressions: Expressions, whole: Sample) -> tuple[Flags, Flags | None]:
    """The rows that count, and those that only a missing value keeps out, if there is a condition."""
    conditions = [expressions[key] for key in CONDITION_KEYS if key in expressions]
    if not conditions:
        return whole.used, None
    used = whole.used
    possible = whole.used
    for condition in conditions:
        holds, undecided = condition.condition()
        used = used & holds
        possible = possible & (holds | undecided)
    return used, possible & ~used


def _values(definition: Definition, expressions: Expressions, used: Flags) -> list[NDArray[Any]]:
    columns = []
    for key in definition.expressions:
        expression = expressions[key]
        read = expression.labels if key == "label" else expression.numbers
        columns.append(read(used, definition.where))
    return columns


def _ratings(definition: Definition, expressions: Expressions, used: Flags) -> tuple[pl.Series, pl.Series]:
    """Kappa's two columns, or a label and a prediction: both as numbers, or both as text."""
    one, other = (expressions[key] for key in KEYS[definition.kind])
    # Yes and no alone are read as numbers, but beside a rater who also says unsure they must be text.
    for as_text in (False, True):
        first = one.categories(used, definition.where, as_text=as_text)
        second = other.categories(used, definition.where, as_text=as_text)
        if first.dtype == second.dtype:
            break
    else:
        kind = definition.kind.capitalize()
        raise InputError(f"{kind} of {one.sql!r} and {other.sql!r}: one gives text, the other numbers.")

    narrow_type = common_narrow_type(one, other)
    if narrow_type is None or first.dtype == pl.String:
        return first, second
    return rounded_to(first, narrow_type), rounded_to(second, narrow_type)


def common_narrow_type(one: Expression, other: Expression) -> pl.DataType | None:
    """The precision in which two raters' numbers can agree, if their columns differ in it."""
    types = (one.narrow_type, other.narrow_type)
    if types[0] == types[1]:
        return None
    return next(kind for kind in NARROW_FLOATS if kind in types)


def _unshared_categories(definition: Definition, first: pl.Series, second: pl.Series) -> list[Note]:
    """Raters who spell one category in two ways would seem to disagree on every row of it."""
    first = first.unique()
    second = second.unique()
    only_first = first.filter(~is_among(first, second))
    only_second = second.filter(~is_among(second, first))
    if only_first.is_empty() or only_second.is_empty():
        return []
    first_rater, second_rater = definition.expressions.values()
    note = wordings.UNSHARED_CATEGORIES(
        first_rater=first_rater,
        first=str(only_first.min())[:80],
        second_rater=second_rater,
        second=str(only_second.min())[:80],
    )
    return [note]
