"""Applies the survey options to a sample: its population size, its replicates, and its known totals."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from jobs.bootstrap import wordings
from jobs.bootstrap.columns import Columns
from jobs.bootstrap.design import read_sample, side_by_side
from jobs.bootstrap.expressions import Expression
from jobs.bootstrap.spec import Question
from jobs.bootstrap.sql import Token
from jobs.bootstrap.survey import replicates
from jobs.bootstrap.survey.calibrating import calibrated_weights, calibration_of
from jobs.bootstrap.survey.options import ReplicateWeights, Survey
from jobs.bootstrap.survey.population import second_stage_notes, with_population
from jobs.bootstrap.survey.poststrata import read_poststrata, variables_of
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.stats import Design, Sample
from jobs.stats.arrays import Floats, Integers
from jobs.stats.cells import Cells, Replicates


@dataclass(frozen=True)
class Weighted:
    """The rows with their final weights."""

    sample: Sample
    in_cells: Sample | None = None  # the same rows, with cells in the place of clusters
    notes: list[Note] = field(default_factory=list)
    poststrata: list[str] = field(default_factory=list)  # their variables
    replicates: list[str] = field(default_factory=list)  # their columns


def read_weighted(
    columns: Columns, question: Question, used_columns: Sequence[Token], counts: Table | None
) -> Weighted:
    """`counts` is the table of `--poststratify`."""
    survey = question.survey
    if survey is None:
        return Weighted(read_sample(columns, question, used_columns))

    table = columns.table
    known = [Expression(each.y, "--calibrate", columns) for each in survey.calibrate]
    variables = variables_of(counts, table) if counts is not None else []
    replicate_names = []
    if survey.replicate_weights:
        weight = question.weight or question.inclusion_probability or ""
        replicate_names = replicates.replicate_columns(table, survey.replicate_weights, weight)

    # Rows that are their own clusters are numbered by all that is looked at, which now includes these.
    looked_at = list(used_columns)
    looked_at += [Token("column", name, "text") for name in variables]
    looked_at += [Token("column", name, "value") for name in replicate_names]
    for expression in known:
        looked_at += expression.columns
    sample = read_sample(columns, question, looked_at)

    notes = []
    if survey.population_size:
        sample = with_population(table, sample, survey.population_size, question.has_weights)
        notes += second_stage_notes(sample)
    if not survey.has_cells:
        return Weighted(sample, notes=notes)

    factors = np.empty((0, len(table)))
    if replicate_names:
        factors = replicates.read_factors(table, replicate_names, sample.weights)
        if not question.cluster:
            sample = _in_clusters_of_replicates(sample, factors)
    if counts is not None and counts.doubtful_thousands:
        column, cell = min(counts.doubtful_thousands.items())
        notes.append(wordings.DOUBTFUL_THOUSANDS(column=column, cell=cell))
    weighted = _in_cells(columns, sample, survey, known, counts, factors)
    return replace(weighted, notes=notes + weighted.notes, poststrata=variables, replicates=replicate_names)


def _in_cells(
    columns: Columns,
    sample: Sample,
    survey: Survey,
    known: list[Expression],
    counts: Table | None,
    factors: Floats,
) -> Weighted:
    values = np.zeros((len(known), len(sample.used)))
    for place, expression in enumerate(known):
        values[place] = expression.numbers_for_weights(sample.used)
    poststrata = read_poststrata(counts, columns, sample.used) if counts is not None else None

    keys = [sample.clusters, *values, *factors]
    if poststrata:
        keys.append(poststrata.of_rows)
    cell_of_row, row_of_cell = _number_cells(keys)
    cell_design = Design((len(row_of_cell),))
    before = Sample.numbered(cell_design, cell_of_row, sample.weights)

    cells = Cells(sample.clusters[row_of_cell])
    notes: list[Note] = []
    if survey.replicate_weights:
        given = _replicates(survey.replicate_weights, factors[:, row_of_cell])
        notes += replicates.scale_notes(given.factors, given.scales)
        cells = replace(cells, replicates=given)
    weights = sample.weights
    if known or poststrata:
        calibration = calibration_of(before, row_of_cell, poststrata, survey.calibrate, values)
        weights, of_calibration = calibrated_weights(columns.table, before, calibration)
        notes += of_calibration
        cells = replace(cells, calibration=calibration)

    design = replace(sample.design, cells=cells)
    return Weighted(
        sample=Sample.numbered(design, sample.clusters, weights),
        in_cells=Sample.numbered(cell_design, cell_of_row, weights),
        notes=notes,
    )


def _number_cells(keys: Sequence[Floats | Integers]) -> tuple[Integers, Integers]:
    """Each row's cell, and a row of each cell. Cells are sorted by their keys, so no row order counts."""
    frame = side_by_side([pl.Series(key) for key in keys])
    rank_of_row = pl.struct(pl.all()).rank("dense")
    ranks = frame.select(rank_of_row).to_series().to_numpy()
    _, row_of_cell, cell_of_row = np.unique(ranks, return_index=True, return_inverse=True)
    return cell_of_row, row_of_cell


def _in_clusters_of_replicates(sample: Sample, factors: Floats) -> Sample:
    patterns = replicates.clusters_by_pattern(factors)
    # A row that no replicate moves stays a cluster of its own.
    keys = np.where(patterns < 0, len(patterns) + sample.clusters, patterns)
    distinct, clusters = np.unique(keys, return_inverse=True)
    return Sample.numbered(Design((len(distinct),)), clusters, sample.weights)


def _replicates(asked: ReplicateWeights, factors: Floats) -> Replicates:
    return Replicates(
        factors=factors,
        scales=replicates.scales_of(asked, len(factors)),
        freedom=asked.degrees_of_freedom or replicates.freedom_of(factors),
        may_be_jackknife=asked.method in ("jk1", "jk2", None),
    )
