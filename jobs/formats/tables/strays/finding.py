"""Goes through a table's repeated headers, the text between its records, its subtotals, and its two ends."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from jobs.formats.tables.header import folded
from jobs.formats.tables.strays import weighing
from jobs.formats.tables.strays.excerpt import Column, Excerpt, Flags, Kind, excerpt_of
from jobs.formats.tables.strays.looks import Look, look_of_row
from jobs.formats.tables.strays.subtotals import subtotal_rows
from jobs.formats.tables.strays.weighing import CERTAIN, CERTAIN_BETWEEN_RECORDS, Evidence
from jobs.formats.tables.table import Table

FIRST_ROWS = 5
LAST_ROWS = 12
MOST_INNER_ROWS = 200

Found = dict[int, Evidence]  # by row of the excerpt


@dataclass(frozen=True)
class Stray:
    index: int  # of its row in the table's columns
    reason: str  # completes "The row …"
    is_certain: bool


def find_strays(table: Table, known_records: Collection[int] = ()) -> list[Stray]:
    """In the order of the rows. `known_records` are the numbers of rows for which the user has vouched."""
    if len(table) == 0 or not table.plain_places():
        return []
    excerpt = excerpt_of(table)
    found = _repeated_headers(excerpt.columns)
    found |= _text_between_records(excerpt, found)
    found |= _subtotals(excerpt, found)
    found |= _at_the_ends(excerpt, found)
    found |= _total_between_records(excerpt, found)
    last_row = len(excerpt) - 1
    if weighing.is_labelled_total(excerpt.columns, last_row):
        found[last_row] = Evidence(CERTAIN, "seems to add up the others")

    strays = []
    for row, evidence in sorted(found.items()):
        index = int(excerpt.indices[row])
        if table.row_numbers[index] not in known_records:
            strays.append(Stray(index, evidence.reason, evidence.points >= CERTAIN))
    return strays


def _all_but(found: Collection[int], count: int) -> Flags:
    rows = np.ones(count, dtype=bool)
    rows[list(found)] = False
    return rows


def _repeated_headers(columns: list[Column]) -> Found:
    named = [column for column in columns if column.name]
    if not named:
        return {}
    has_names = []
    for column in named:
        cells = column.text.str.to_lowercase().str.strip_chars('\ufeff"').str.replace_all(r"[\s_-]+", "_")
        has_names.append((cells == folded(column.name)).to_numpy())
        if not has_names[-1].any():
            return {}
    is_header = np.all(has_names, axis=0)
    # The columns `home` and `away` may well hold those words, and a lone column `spam` that one.
    are_categories = all((has_name & ~is_header).any() for has_name in has_names)
    if are_categories or (len(named) == 1 and not named[0].is_mostly_measured):
        return {}
    return dict.fromkeys(np.flatnonzero(is_header).tolist(), Evidence(CERTAIN, "repeats the header"))


def _text_between_records(excerpt: Excerpt, found: Found) -> Found:
    """Headings and notes. They are judged all at once, or else each would make the next seem usual."""
    columns = excerpt.columns
    filled = np.zeros(len(excerpt), dtype=int)
    measures = np.zeros(len(excerpt), dtype=int)
    for column in columns:
        filled += column.kinds != Kind.EMPTY
        if column.is_mostly_measured:
            measures += (column.kinds == Kind.NUMBER) | (column.kinds == Kind.DATE)
    is_bare = (measures == 0) & (measures.any() | (filled == 1))
    records = _all_but(found, len(excerpt)) & ~is_bare
    if records.sum() <= len(excerpt) / 2:
        return {}

    strays = {}
    for row in np.flatnonzero(is_bare)[:MOST_INNER_ROWS].tolist():
        look = look_of_row(columns, row, records)
        evidence = weighing.as_text_row(excerpt, row, look, records)
        # The respondent who answered `refused` to everything has a name or a category like the others.
        is_unlike = look.label != Look.POSSIBLE and Look.FITS not in look.cells
        is_heading = is_unlike and filled[row] == 1 and look.counts[Look.BLANK] >= 2
        needed = CERTAIN if is_heading else CERTAIN_BETWEEN_RECORDS
        if row not in found and is_unlike and evidence.points >= needed:
            strays[row] = evidence
    return strays


def _subtotals(excerpt: Excerpt, found: Found) -> Found:
    rows = np.flatnonzero(_all_but(found, len(excerpt))[: excerpt.unbroken_rows])
    subtotals = subtotal_rows(excerpt.columns, rows, is_whole=excerpt.is_whole)
    return dict.fromkeys(subtotals.tolist(), Evidence(CERTAIN, "sums up the rows next to it"))


def _total_between_records(excerpt: Excerpt, found: Found) -> Found:
    """As `World` stands among countries in the order of the alphabet. It is half of its column's sum."""
    if not excerpt.is_whole:
        return {}
    others = _all_but(found, len(excerpt))
    for column in excerpt.columns:
        numbers = np.where(others, np.nan_to_num(column.numbers), 0)
        row = int(numbers.argmax())
        if numbers[row] <= 0 or not math.isclose(2 * numbers[row], numbers.sum(), rel_tol=1e-3):
            continue
        records = _all_but([*found, row], len(excerpt))
        if records.sum() < 3:
            break
        look = look_of_row(excerpt.columns, row, records)
        evidence = weighing.as_summary(excerpt, row, look, records, records)
        if evidence.points >= CERTAIN_BETWEEN_RECORDS:
            return {row: evidence}
    return {}


def _at_the_ends(excerpt: Excerpt, found: Found) -> Found:
    """Each end is judged from the inside outwards, so that a mean is not compared with the total below it."""
    rows = np.flatnonzero(_all_but(found, len(excerpt))).tolist()
    if len(rows) < 3:
        return {}
    first = rows[: min(FIRST_ROWS, max(1, len(rows) // 3))]
    last = rows[-min(LAST_ROWS, max(1, len(rows) // 3)) :]
    unjudged = []
    for row in first[:2]:
        if not any(column.kinds[row] == Kind.NUMBER for column in excerpt.columns):
            unjudged.append(row)
    strays = _at_one_end(excerpt, last, found, unjudged)
    certain = [row for row in strays if strays[row].points >= CERTAIN]
    strays |= _at_one_end(excerpt, first[::-1], [*found, *certain], unjudged=[])
    return strays


def _at_one_end(excerpt: Excerpt, rows: list[int], found: Collection[int], unjudged: list[int]) -> Found:
    """`rows` run outwards. The other end's `unjudged` rows are added up, but are no model of a record."""
    terms = _all_but([*found, *rows], len(excerpt))
    records = terms.copy()
    if records.sum() >= len(unjudged) + 3:
        records[unjudged] = False

    strays: Found = {}
    since_last_record: Found = {}
    for row in rows:
        look = look_of_row(excerpt.columns, row, records)
        as_text = weighing.as_text_row(excerpt, row, look, records)
        as_summary = weighing.as_summary(excerpt, row, look, records, terms)
        evidence = max(as_text, as_summary, key=lambda each: each.points)
        follows_a_stray = since_last_record and look.label not in (Look.FITS, Look.POSSIBLE)
        if evidence.points >= CERTAIN or follows_a_stray:
            since_last_record[row] = Evidence(max(evidence.points, CERTAIN), evidence.reason)
            continue
        if row == rows[-1] and evidence.is_worth_a_warning and evidence.points >= CERTAIN / 2:
            strays[row] = evidence

        for inner_row, inner in since_last_record.items():
            if inner.points >= CERTAIN_BETWEEN_RECORDS:
                strays[inner_row] = inner
            else:
                records[inner_row] = terms[inner_row] = True
        since_last_record = {}
        records[row] = terms[row] = True
    return strays | since_last_record
