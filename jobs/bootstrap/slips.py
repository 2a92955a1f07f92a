"""Looks for what makes a valid expression give a wrong figure in silence, so that a warning can name it."""

from contextlib import suppress

from jobs.bootstrap import wordings
from jobs.bootstrap.columns import Columns, form_of
from jobs.bootstrap.precision import Widened
from jobs.bootstrap.spec import Question
from jobs.bootstrap.sql import Token
from jobs.bootstrap.sql.comparisons import comparisons, literals_in
from jobs.bootstrap.sql.readings import texts_sought
from jobs.bootstrap.sql.tokens import sql_name
from jobs.formats.documents import closest
from jobs.formats.tables.suspect_codes import suspect_codes
from jobs.notes import Note
from jobs.stats.arrays import Flags

SMALLEST_CODE_FOR_A_WEIGHT = 97
TEXTS_SEARCHED = 1000  # for the one that a misspelt text is nearest to

SuspectRows = dict[tuple[str, int], Flags]  # by column and code


def absent_texts(tokens: list[Token], columns: Columns) -> list[Note]:
    """A note for each text that is looked for in vain, since a slip in it would give 0."""
    notes = []
    for token, text in texts_sought(tokens):
        cells = columns.read(token.text, form_of(token))
        if (cells == text).any():
            continue
        column = columns.table.find(token.text)
        present = cells.drop_nulls().unique().sort()
        meant = closest(text, present.head(TEXTS_SEARCHED))
        if meant is None:
            note = wordings.ABSENT_TEXT(column=column, text=text[:80])
        else:
            note = wordings.MISSPELT_TEXT(column=column, text=text[:80], nearest=meant)
        notes.append(note)
    return notes


def widened_floats(found: list[Widened], columns: Columns) -> list[Note]:
    """A note for each literal that a column misses only because it was float32 before it was saved."""
    notes = []
    for widened in found:
        column = columns.table.find(widened.column)
        note = wordings.WIDENED_FLOAT32(
            column=column,
            sql_name=sql_name(column),
            cell=widened.cell,
            literal=widened.literal,
        )
        notes.append(note)
    return notes


def suspect_rows(tokens: list[Token], columns: Columns) -> SuspectRows:
    """The rows in which the expression met a number like -9, unless it looks for that very number."""
    named = _numbers_compared_with(tokens)
    found = {}
    for token in tokens:
        if token.kind != "column":
            continue
        column = columns.table.find(token.text)
        for code, rows in columns.suspect_rows(column).items():
            if code not in named:
                found[column, code] = rows
    return found


def codes_in_the_design(question: Question, columns: Columns) -> list[Note]:
    """A note for each cluster or stratum such as -9 or `N/A`, and for each weight such as 9999."""
    notes = []
    for name in filter(None, [*question.cluster, question.strata]):
        column = columns.table.find(name)
        codes = [str(code) for code in columns.suspect_rows(name) if code < 0]
        codes += columns.ids_like_markers.get(column, [])
        notes += [wordings.CODE_IN_DESIGN(column=column, code=code) for code in codes]
    if question.weight:
        column = columns.table.find(question.weight)
        for code in suspect_codes(columns.table.numbers(column)):
            if code >= SMALLEST_CODE_FOR_A_WEIGHT and set(str(code)[:-1]) == {"9"}:
                notes.append(wordings.CODE_IN_DESIGN(column=column, code=str(code)))
    return notes


def _numbers_compared_with(tokens: list[Token]) -> set[float]:
    numbers = set()
    for span in comparisons(tokens):
        numbers.update(literals_in(tokens, span))
    for _, text in texts_sought(tokens):
        with suppress(ValueError):
            numbers.add(float(text))
    return numbers
