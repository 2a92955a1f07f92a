"""Reads a sample's design from its table: each row's weight, cluster and stratum."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from jobs.bootstrap.columns import Columns, Form, form_of
from jobs.bootstrap.spec import Question
from jobs.bootstrap.sql import Token
from jobs.formats.tables import Table
from jobs.formats.tables.header import folded
from jobs.formats.tables.ids import refuse_written_twice
from jobs.stats import Design, Sample
from jobs.stats.arrays import Floats, Integers
from jobs.stats.used_rows import MAX_MAGNITUDE
from services.errors import InputError, Problems


def read_sample(columns: Columns, question: Question, used_columns: Sequence[Token]) -> Sample:
    """`used_columns` are those of the estimates. They number the rows where no cluster is named."""
    table = columns.table
    id_columns = []
    strata = None
    problems = Problems()
    with problems.collect():
        weights = _weights(table, question)
    for name in question.cluster:
        with problems.collect():
            id_columns.append(ranks(_ids(columns, name)))
    if question.strata:
        with problems.collect():
            strata = _ids(columns, question.strata)
    problems.raise_any()

    if id_columns:
        clusters = id_columns[0]
        for ids in id_columns[1:]:
            clusters = _ranks_of_pairs(clusters, ids)
    else:
        contents = [pl.Series(weights), *_row_contents(columns, question, used_columns)]
        if strata is not None:
            contents.append(strata)
        clusters = _number_by_contents(contents)

    if strata is not None:
        return _stratified(table, question, clusters, strata, weights)
    count = int(clusters.max()) + 1
    return Sample.numbered(Design((count,)), clusters, weights)


def _ids(columns: Columns, name: str) -> pl.Series:
    ids = columns.ids(name)
    refuse_written_twice(ids, columns.table.where, name)
    return ids


def ranks(values: pl.Series) -> Integers:
    """Each value's place among the sorted distinct ones."""
    distinct = values.unique().sort()
    places = pl.int_range(len(distinct), eager=True)
    return values.replace_strict(distinct, places).to_numpy()


def side_by_side(columns: list[pl.Series]) -> pl.DataFrame:
    """A frame whose columns are named by position, since one column of the table may come twice."""
    by_position = {}
    for place, column in enumerate(columns):
        by_position[str(place)] = column
    return pl.DataFrame(by_position)


def _ranks_of_pairs(first: Integers, second: Integers) -> Integers:
    """Each rank is below the number of rows, so one number can stand for a pair of them."""
    pairs = first * len(first) + second
    return ranks(pl.Series(pairs))


def _weights(table: Table, question: Question) -> Floats:
    if question.inclusion_probability:
        return 1 / _probabilities(table, question.inclusion_probability)
    name = question.weight
    if not name:
        return np.ones(len(table))
    weights = table.numbers(name).to_numpy()
    table.refuse(weights < 0, name, "is negative. Give a weight of zero or more.")
    table.refuse(weights > MAX_MAGNITUDE, name, f"is over the limit of {MAX_MAGNITUDE:g}.")
    return weights


def _probabilities(table: Table, name: str) -> Floats:
    pi: Floats = table.numbers(name).to_numpy()
    is_outside = (pi <= 0) | (pi > 1)
    table.refuse(is_outside, name, "is outside (0, 1]. Give a probability, not a percentage.")
    smallest = 1 / MAX_MAGNITUDE
    table.refuse(pi < smallest, name, f"is below the limit of {smallest:g}.")
    return pi


def _row_contents(columns: Columns, question: Question, used_columns: Sequence[Token]) -> list[pl.Series]:
    """Every column that is looked at, in an order that does not depend on the file's."""
    wanted: list[tuple[str, Form]] = []
    for name in question.by:
        wanted.append((name, "text"))
    for token in used_columns:
        wanted.append((token.text, form_of(token)))

    readings = set()
    for name, form in wanted:
        spelled = columns.table.find(name)
        readings.add((folded(spelled), spelled, form))

    contents = []
    for _, name, form in sorted(readings):
        contents.append(columns.read(name, form))
    return contents


def _number_by_contents(contents: list[pl.Series]) -> Integers:
    """Rows that are their own clusters are numbered by what they hold, since their order must not count.

    Rows that tie agree in everything that is looked at, so their order cannot matter either.
    """
    frame = side_by_side(contents)
    order = frame.select(pl.arg_sort_by(frame.columns)).to_series()
    numbers = np.empty(len(frame), dtype=np.intp)
    numbers[order.to_numpy()] = np.arange(len(frame))
    return numbers


def _stratified(
    table: Table, question: Question, clusters: Integers, strata: pl.Series, weights: Floats
) -> Sample:
    stratum_of_row = ranks(strata)
    _check_nesting(table, question, clusters, stratum_of_row)

    # A design numbers its clusters stratum after stratum.
    clusters = _ranks_of_pairs(stratum_of_row, clusters)
    stratum_of_cluster = np.zeros(clusters.max() + 1, dtype=np.intp)
    stratum_of_cluster[clusters] = stratum_of_row
    sizes = np.bincount(stratum_of_cluster).tolist()
    names = strata.unique().sort()
    design = Design(tuple(sizes), tuple(names))
    return Sample.numbered(design, clusters, weights)


def _check_nesting(table: Table, question: Question, clusters: Integers, strata: Integers) -> None:
    """Every row of a cluster must lie in the stratum of its first row."""
    rows = len(clusters)
    first_row_of_cluster = np.full(clusters.max() + 1, rows)
    np.minimum.at(first_row_of_cluster, clusters, np.arange(rows))
    first_rows = first_row_of_cluster[clusters]
    is_astray = strata != strata[first_rows]
    if not is_astray.any():
        return

    row = int(is_astray.argmax())
    ids = [table.text(name)[row] for name in question.cluster]
    cluster = " ".join(ids)
    other_row = table.row_numbers[first_rows[row]]
    raise InputError(
        f"{table.place(row)}: cluster {cluster!r} is in another stratum in row {other_row}. "
        f"If the ids start again in each stratum, add --cluster {question.strata}. "
        "Otherwise give each cluster one stratum."
    )
