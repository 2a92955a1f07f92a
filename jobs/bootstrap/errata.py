"""Says whether a run's table meets a fault of release 0.1.0. `jobs.evidence.methods.bootstrap` lists them."""

from jobs.bootstrap.columns import Columns
from jobs.bootstrap.estimands import common_narrow_type
from jobs.bootstrap.misreadings import refuse_misreadings
from jobs.bootstrap.reduction import expected_columns, parse_expressions, used_columns
from jobs.bootstrap.spec import Parameters
from jobs.bootstrap.totals import TABLE
from jobs.formats.tables.errata import holds_package_codes, holds_unclear_numbers
from jobs.formats.tables.ids import written_twice
from jobs.formats.tables.joined import ReorderedHeaderError
from jobs.formats.tables.reading import read_every_row
from jobs.formats.tables.strays import find_strays
from jobs.formats.tables.swallowed import SwallowedRowsError
from jobs.runtime import Run
from services.errors import InputError


class _Reading:
    """A run's table, and what its question reads there."""

    def __init__(self, run: Run) -> None:
        question = Parameters.model_validate(run.spec.parameters).question
        path = run.blobs.path(run.inputs.digest(TABLE))
        self.table = read_every_row(path, TABLE, expected_columns(question))
        self.columns = Columns(self.table)
        self.by_name = parse_expressions(self.columns, question)
        self.id_names = [name for name in (*question.cluster, question.strata) if name]
        self.names = set(question.design_columns)
        self.names.update(token.text for token in used_columns(self.by_name))


def has_package_codes(run: Run) -> bool:
    reading = _Reading(run)
    return any(holds_package_codes(reading.table, name) for name in reading.names)


def has_numbers_beside_text(run: Run) -> bool:
    reading = _Reading(run)
    return any(map(reading.table.mixes_numbers_and_text, reading.names))


def has_unclear_numbers(run: Run) -> bool:
    reading = _Reading(run)
    return any(holds_unclear_numbers(reading.table, name) for name in reading.names)


def has_further_header_rows(run: Run) -> bool:
    return _Reading(run).table.has_further_header_rows


def has_client_rows(run: Run) -> bool:
    return _Reading(run).table.had_client_rows


def has_swallowed_rows(run: Run) -> bool:
    try:
        _Reading(run)
    except SwallowedRowsError:
        return True
    return False


def has_reordered_header(run: Run) -> bool:
    try:
        _Reading(run)
    except ReorderedHeaderError:
        return True
    return False


def has_ids_written_twice(run: Run) -> bool:
    reading = _Reading(run)
    return any(written_twice(reading.table.text(name)) is not None for name in reading.id_names)


def has_stray_rows(run: Run) -> bool:
    return any(stray.is_certain for stray in find_strays(_Reading(run).table))


def has_misread_cells(run: Run) -> bool:
    reading = _Reading(run)
    try:
        refuse_misreadings(reading.columns, reading.names, reading.by_name)
    except InputError:
        return True
    return False


def has_times_of_day(run: Run) -> bool:
    reading = _Reading(run)
    return any(reading.table.find(name) in reading.table.times_of_day for name in reading.names)


def compares_narrow_floats(run: Run) -> bool:
    for expressions in _Reading(run).by_name.values():
        if "a" in expressions and common_narrow_type(expressions["a"], expressions["b"]) is not None:
            return True
        if any(expression.depends_on_precision() for expression in expressions.values()):
            return True
    return False
