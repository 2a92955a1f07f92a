"""Stops a run in which an estimate would count a row that is no record."""

import numpy as np

from jobs.bootstrap import wordings
from jobs.bootstrap.estimands import CONDITION_KEYS, Expressions
from jobs.bootstrap.spec import Question
from jobs.formats.tables import Table
from jobs.formats.tables.strays import Stray
from jobs.notes import Note
from jobs.stats.arrays import Flags
from services.errors import InputError

ROWS_EXPLAINED = 5
ROWS_ADVISED = 200


def apply_row_options(table: Table, question: Question) -> None:
    for flag, numbers in (("--skip-row", question.skip_rows), ("--keep-row", question.keep_rows)):
        present = table.row_numbers[np.isin(table.row_numbers, numbers)]
        absent = sorted(set(numbers) - set(present.tolist()))
        if absent:
            raise InputError(
                f"{flag} {absent[0]}: {table.where} has no such row of data. Rows are numbered as in "
                "messages: a sheet's from its top, with the header, and any other table's from 1."
            )
    table.drop_rows(question.skip_rows)


def counted_strays(
    strays: list[Stray], table: Table, question: Question, expressions: dict[str, Expressions]
) -> list[Stray]:
    """A condition may keep a row out of every estimate, but not out of the weights of a survey."""
    if not strays or question.survey:
        return strays
    is_counted = np.zeros(len(table), dtype=bool)
    try:
        for name, definition in question.estimates:
            if not definition.of:
                is_counted |= _meets_conditions(expressions[name], len(table))
        if question.weight:
            is_counted &= (table.numbers(question.weight) != 0).to_numpy()
    except InputError:  # the stray row may well be the cause
        return strays
    return [stray for stray in strays if is_counted[stray.index]]


def _meets_conditions(expressions: Expressions, rows: int) -> Flags:
    meets = np.ones(rows, dtype=bool)
    for key in CONDITION_KEYS:
        if key in expressions:
            holds, _ = expressions[key].condition()
            meets &= holds
    return meets


def refusal_of(strays: list[Stray], table: Table) -> InputError | None:
    certain = [stray for stray in strays if stray.is_certain]
    if not certain:
        return None
    lines = []
    for stray in certain[:ROWS_EXPLAINED]:
        lines.append(f"{table.place(stray.index)}: seems to be no record, since it {stray.reason}.")
    rows = ",".join(str(table.row_numbers[stray.index]) for stray in certain[:ROWS_ADVISED])
    lines[-1] += (
        f" Leave out any header, note or total with --skip-row {rows}. "
        f"If these are records, say so with --keep-row {rows}."
    )
    return InputError("\n".join(lines))


def notes_on_rows(strays: list[Stray], table: Table) -> list[Note]:
    notes = []
    for stray in strays:
        notes.append(wordings.DOUBTFUL_ROW(row=int(table.row_numbers[stray.index])))
    hidden = table.hidden_records()
    if len(hidden):
        notes.append(wordings.HIDDEN_ROWS(rows=len(hidden), first=int(hidden[0])))
    if table.may_have_row_names:
        notes.append(wordings.UNNAMED_FIRST_COLUMN())
    return notes
