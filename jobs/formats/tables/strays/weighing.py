"""Weighs the evidence that one row is no record, in the points of `arithmetic`."""

import re
from dataclasses import dataclass

import numpy as np

from jobs.formats.tables.rows import SUM_LABEL
from jobs.formats.tables.strays import arithmetic
from jobs.formats.tables.strays.excerpt import Column, Excerpt, Flags, Floats, Kind
from jobs.formats.tables.strays.looks import Look, RowLook, holds_ids, is_serial

CERTAIN = 3.0
CERTAIN_BETWEEN_RECORDS = 5.0
FEWEST_IDS = 5
# These words settle a small table, whose few numbers prove nothing. In a larger one, any label will do.
SUMMARY_LABEL = re.compile(
    r"(all|overall|mean|average|avg|median|subtotal|(ins)?gesamt|summe?|somme|suma|total[e]?|totaal|合计|合計"
    r"|count|sd|std|minimum|maximum):?|(gesamt)?ergebnis|total\W.*|.*\s(total|avg)",
    re.IGNORECASE,
)
POINTS_FOR_LABEL = {Look.FITS: -2.0, Look.BLANK: 1.0, Look.ODD: 1.0, Look.ALIEN: 2.0}


@dataclass(frozen=True)
class Evidence:
    points: float
    reason: str  # completes "The row …"
    is_worth_a_warning: bool = False  # if it is not certain


def as_text_row(excerpt: Excerpt, row: int, look: RowLook, records: Flags) -> Evidence:
    """As a header, a row of units, a heading or a note, in which hardly a cell is like a record's."""
    columns = excerpt.columns
    counts = look.counts
    for column, cell in zip(columns, look.cells, strict=True):
        if cell == Look.ODD and column.kinds[row] == Kind.NUMBER and column.is_mostly_measured:
            counts.update({Look.ODD: -1, Look.FITS: 1})  # a fraction is no sign of text
    misfits = counts[Look.ALIEN] + counts[Look.ODD]
    if look.label == Look.FITS or counts[Look.FITS] >= max(misfits, 1):
        return Evidence(0, "")
    if excerpt.follows_a_gap[row] and look.is_mostly_blank and counts[Look.FITS] == 0:
        return Evidence(CERTAIN_BETWEEN_RECORDS, "stands apart, and is nearly empty")
    if misfits == 0:
        is_empty = counts[Look.POSSIBLE] == 0 and look.usual_columns > 2
        lacks_id = is_empty and holds_ids(columns[look.label_place], records)
        return Evidence(CERTAIN if lacks_id else 0, "is empty, or has only signs for a missing value")

    points = 2.0 * counts[Look.ALIEN] + counts[Look.ODD]
    if look.is_mostly_blank:
        points += 2
    is_named_record = look.label == Look.POSSIBLE and row > 0
    is_lone_answer = len(columns) == 1 and row > 0 and columns[0].text[row].isalpha()
    if is_named_record or is_lone_answer:
        points -= 1
    elif counts[Look.FITS] == 0:
        points += 1
    worst = Look.ALIEN if counts[Look.ALIEN] else Look.ODD
    return Evidence(points, _unlike_the_others(columns[look.cells.index(worst)], row))


def as_summary(excerpt: Excerpt, row: int, look: RowLook, records: Flags, terms: Flags) -> Evidence:
    """As a total, a mean or the like of the rows `terms`."""
    columns = excerpt.columns
    word = _summary_word(columns, row)
    label = columns[look.label_place]
    for_label = _points_for_label(columns, row, look, records)
    has_label = bool(word) or for_label > 0
    others = look.cells[: look.label_place] + look.cells[look.label_place + 1 :]
    oddities = sum(each in (Look.BLANK, Look.ODD, Look.ALIEN) for each in others)

    matches = {}
    numbers = 0
    could_sum_up = True
    for column in columns:
        if column.kinds[row] != Kind.NUMBER:
            continue
        numbers += 1
        value = column.numbers[row]
        known = column.numbers[terms]
        known = known[~np.isnan(known)]
        if len(known) < 2:
            continue
        if not excerpt.is_whole:
            is_far_out = abs(value) > 2 * np.abs(known).max()
            is_central = value not in known and abs(value - known.mean()) < known.std() / 4
            if not (is_far_out or (is_central and (has_label or oddities))):
                continue  # a large table's ordinary row is spared a pass over each column
            known = excerpt.numbers_of(column, terms)
        points, what = _best_match(value, known, has_label)
        if points:
            matches[column] = (points, what)
        elif not known.min() <= value <= known.max():
            could_sum_up = False

    is_doubtful = bool(word) or _is_named_in_a_series(columns, row, look, records)
    if label in matches:
        for_label = max(for_label, 0)
    points = for_label + (2 if word else 0)
    if not matches:
        points += bool(oddities or (word and numbers and could_sum_up))
        if row == 0 and look.label == Look.BLANK and Look.ALIEN in others:  # a header's second line
            points += 1
        reason = f"is labelled {word[:80]!r}" if word else _unlike_the_others(label, row)
        return Evidence(points, reason, is_worth_a_warning=is_doubtful)

    best = max(matches, key=lambda column: matches[column])
    most_points, what = matches[best]
    if 2 * len(matches) >= numbers:
        most_points = sum(points for points, _ in matches.values())
    if terms.sum() == 2 and len(matches) <= 2:  # as in the tables that people type to try things out
        most_points = min(most_points, CERTAIN - 0.5)
    # Among many columns, one will match by chance.
    points += most_points - np.log10(1 + numbers - len(matches))
    if what == "sum" or has_label or Look.ODD in look.cells:
        points += min(oddities + (look.label == Look.ODD and label in matches), 2)
    if word and could_sum_up:
        points += 1
    if what != "sum" and not has_label and look.cells[columns.index(best)] != Look.ODD:
        points -= 1.5  # a record is often near the mean
    reason = f"has the {what} of the other rows in column {best.name}"
    return Evidence(points, reason, is_worth_a_warning=is_doubtful or what == "sum")


def _points_for_label(columns: list[Column], row: int, look: RowLook, records: Flags) -> float:
    points = POINTS_FOR_LABEL.get(look.label, 0.0)
    label = columns[look.label_place]
    if look.label not in (Look.BLANK, Look.ALIEN):
        return points
    if not holds_ids(label, records):
        may_be_an_answer = look.label == Look.ALIEN and label.is_mostly_measured  # such as `refused`
        return points - 0.5 if may_be_an_answer else points
    if look.label == Look.BLANK:
        return points + 0.5
    is_far_out = False
    for column, cell in zip(columns, look.cells, strict=True):
        if cell == Look.FITS and column.kinds[row] != Kind.NUMBER:
            return points
        is_far_out |= column.numbers[row] > 1.5 * np.nan_to_num(column.numbers[records]).max()
    # A word for an id, and nothing but numbers beside it. But a list of codes may well end with `other`.
    breaks_a_series = is_serial(label, records) and not _is_named_in_a_series(columns, row, look, records)
    is_telling = is_far_out or breaks_a_series
    return points + 1 if is_telling and records.sum() >= FEWEST_IDS else points


def _is_named_in_a_series(columns: list[Column], row: int, look: RowLook, records: Flags) -> bool:
    """As `baseline` beside `m1` to `m5`: its other cells are like a record's, and are no averages."""
    label = columns[look.label_place]
    is_only_misfit = look.label == Look.ALIEN and look.counts[Look.FITS] == len(columns) - 1
    if not is_only_misfit or label.is_mostly_measured or not is_serial(label, records):
        return False
    for column in columns:
        known = column.numbers[records]
        known = known[~np.isnan(known)]
        # Weights, or rows that were taken out since, move a mean a little.
        if len(known) and abs(column.numbers[row] - known.mean()) > known.std() / 2:
            return True
    return False


def is_labelled_total(columns: list[Column], row: int) -> bool:
    """Every job refuses a last row that starts with this word, whatever its numbers."""
    for column in columns:
        if column.text[row]:
            return bool(re.match(SUM_LABEL, column.text[row]) and column.is_unique[row])
    return False


def _best_match(value: float, terms: Floats, has_label: bool) -> tuple[float, str]:
    matches = [
        (arithmetic.points_as_sum(value, terms), "sum"),
        (arithmetic.points_as_mean(value, terms), "mean"),
    ]
    if has_label:
        matches.append((arithmetic.points_as_other_summary(value, terms), "count, median, spread or an end"))
    return max(matches)


def _summary_word(columns: list[Column], row: int) -> str | None:
    """The row's first text, if it is such a word. One that other rows have too is a category."""
    for column in columns:
        if column.kinds[row] == Kind.TEXT and column.is_unique[row]:
            text: str = column.text[row]
            return text if SUMMARY_LABEL.fullmatch(text[:80]) else None
    return None


def _unlike_the_others(column: Column, row: int) -> str:
    cell = repr(column.text[row][:80]) if column.text[row] else "nothing"
    return f"has {cell} in column {column.name or column.place + 1}, unlike the other rows"
