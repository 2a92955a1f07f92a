"""Tells whether a study's tables meet a fault of release 0.1.0. The errata name these functions."""

from collections.abc import Iterator

from jobs.formats.tables import Table, read_table
from jobs.formats.tables.errata import holds_package_codes, holds_unclear_numbers
from jobs.formats.tables.header import folded
from jobs.formats.tables.ids import written_twice
from jobs.formats.tables.joined import ReorderedHeaderError
from jobs.formats.tables.row_names import RowNamesError
from jobs.formats.tables.swallowed import SwallowedRowsError
from jobs.runtime import Run
from jobs.warning_study.operating_points.frozen import read_thresholds
from jobs.warning_study.protocol.registration import read_study
from jobs.warning_study.protocol.study import SCORE_COLUMNS
from jobs.warning_study.streams.float32 import as_stored

_SCORES = "scores"
_OTHER_TABLES = ("state_frame", "manifest", "state_manifest", "labels", "candidates", "exclude", "decisions")


def _scores(run: Run) -> tuple[Table, list[str]]:
    names = [*SCORE_COLUMNS, *read_study(run.inputs).systems]
    return read_table(run.inputs.path(_SCORES), _SCORES, names), names


def _columns(run: Run) -> Iterator[tuple[Table, str]]:
    """The columns of scores that the study uses, and every plain column of its other tables."""
    if run.inputs.has(_SCORES):
        table, names = _scores(run)
        for name in names:
            yield table, name
    for input_name in filter(run.inputs.has, _OTHER_TABLES):
        table = read_table(run.inputs.path(input_name), input_name, ["clip_id", "route", "t", "date"])
        for name in table.columns:
            is_unique = name and table.columns.count(name) == 1
            if is_unique and not table.stored_type(name).is_nested():
                yield table, name


def has_package_codes(run: Run) -> bool:
    for table, name in _columns(run):
        if not table.misreading(name) and holds_package_codes(table, name):
            return True
    return False


def has_misread_cells(run: Run) -> bool:
    try:
        return any(table.misreading(name) for table, name in _columns(run))
    except RowNamesError:
        return True


def has_ids_written_twice(run: Run) -> bool:
    for table, name in _columns(run):
        if folded(name) in ("device", "route") and written_twice(table.text(name)) is not None:
            return True
    return False


def has_numbers_beside_text(run: Run) -> bool:
    return any(table.mixes_numbers_and_text(name) for table, name in _columns(run))


def has_unclear_numbers(run: Run) -> bool:
    return any(holds_unclear_numbers(table, name) for table, name in _columns(run))


def has_client_rows(run: Run) -> bool:
    return any(table.had_client_rows for table, _ in _columns(run))


def has_swallowed_rows(run: Run) -> bool:
    try:
        list(_columns(run))
    except SwallowedRowsError:
        return True
    return False


def has_reordered_header(run: Run) -> bool:
    try:
        list(_columns(run))
    except ReorderedHeaderError:
        return True
    return False


def compares_float32_scores(run: Run) -> bool:
    table, _ = _scores(run)
    thresholds = read_thresholds(run.inputs).thresholds
    for system in read_study(run.inputs).systems:
        scores = table.numbers(system).to_numpy()
        for by_point in thresholds.get(system, {}).values():
            if any(as_stored(typed, [scores]) != typed for typed in by_point.values()):
                return True
    return False
