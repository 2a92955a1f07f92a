"""A table's clusters, strata, weights and groups."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from jobs.bootstrap.expressions import Columns
from jobs.bootstrap.spec import MAX_RESULTS, Question
from jobs.bootstrap.sql import Token
from jobs.formats.tables import Table
from jobs.formats.tables.header import folded
from jobs.stats import Design, Sample
from jobs.stats.arrays import Floats, Integers
from jobs.stats.sample import MAX_MAGNITUDE
from services.errors import InputError, Problems

Group = tuple[str | None, ...]


def read_sample(columns: Columns, question: Question, used_columns: Sequence[Token]) -> Sample:
    table, problems = columns.table, Problems()
    weights, ids, strata = np.ones(len(table)), [], None
    with problems.collect():
        weights = _weights(table, question)
    for name in question.cluster:
        with problems.collect():
            ids.append(ranks(columns.ids(name)))
    if question.strata:
        with problems.collect():
            strata = columns.ids(question.strata)
    problems.raise_any()

    if not ids:
        clusters = _canonical_ranks(columns, question, used_columns, weights, strata)
    else:
        clusters = ids[0]
        for more in ids[1:]:
            clusters = ranks(pl.Series(clusters * len(table) + more))
    if strata is None:
        return Sample.numbered(Design((int(clusters.max()) + 1,)), clusters, weights)
    stratum_of_row = ranks(strata)
    _check_nesting(table, question, clusters, stratum_of_row)
    clusters = ranks(pl.Series(stratum_of_row * len(table) + clusters))
    stratum_of_cluster = np.zeros(clusters.max() + 1, dtype=np.intp)
    stratum_of_cluster[clusters] = stratum_of_row
    design = Design(tuple(np.bincount(stratum_of_cluster).tolist()), tuple(strata.unique().sort()))
    return Sample.numbered(design, clusters, weights)


def ranks(values: pl.Series) -> Integers:
    """Each value's place among the sorted distinct ones."""
    distinct = values.unique().sort()
    return values.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()


def read_groups(columns: Columns, by: Sequence[str], estimates: int) -> dict[Group, Integers]:
    """The rows of each combination of values. An empty cell is a value of its own."""
    if not by:
        return {}
    frame = pl.DataFrame({str(place): columns.read(name, "text") for place, name in enumerate(by)})
    if ((count := frame.n_unique()) + 1) * estimates > MAX_RESULTS:
        raise InputError(
            f"{columns.table.where}: {count:,} groups by {', '.join(by)} make over {MAX_RESULTS:,} results. "
            "Group by a column with fewer values."
        )
    numbers_first = [
        key for name in frame for key in (pl.col(name.name).cast(float, strict=False), name.name)
    ]
    groups = frame.with_row_index().group_by(frame.columns).agg("index").sort(numbers_first, nulls_last=True)
    keys = groups.drop("index").rows()
    return {key: rows.to_numpy() for key, rows in zip(keys, groups["index"], strict=True)}


def _weights(table: Table, question: Question) -> Floats:
    if name := question.inclusion_probability:
        pi: Floats = table.numbers(name).to_numpy()
        table.refuse((pi <= 0) | (pi > 1), name, "is outside (0, 1]. Give a probability, not a percentage.")
        table.refuse(pi < 1 / MAX_MAGNITUDE, name, f"is below the limit of {1 / MAX_MAGNITUDE:g}.")
        return 1 / pi
    if name := question.weight:
        weights = table.numbers(name).to_numpy()
        table.refuse(weights < 0, name, "is negative. Give a weight of zero or more.")
        table.refuse(weights > MAX_MAGNITUDE, name, f"is over the limit of {MAX_MAGNITUDE:g}.")
        return weights
    return np.ones(len(table))


def _canonical_ranks(
    columns: Columns, question: Question, used: Sequence[Token], weights: Floats, strata: pl.Series | None
) -> Integers:
    """Rows that are their own clusters are numbered by what they hold, since their order must not count.

    Rows that tie agree in everything that is looked at, so their order cannot matter either.
    """
    readings = {
        (columns.table.find(token.text), "text" if token.reading == "text" else "value") for token in used
    }
    readings |= {(columns.table.find(name), "text") for name in question.by}
    in_order = sorted(readings, key=lambda pair: (folded(pair[0]), pair))
    keys = [
        pl.Series(weights),
        *(columns.read(*pair) for pair in in_order),
        *([] if strata is None else [strata]),
    ]
    frame = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    numbers = np.empty(len(frame), dtype=np.intp)
    numbers[frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()] = np.arange(len(frame))
    return numbers


def _check_nesting(table: Table, question: Question, clusters: Integers, strata: Integers) -> None:
    first_row = np.full(clusters.max() + 1, len(clusters))
    np.minimum.at(first_row, clusters, np.arange(len(clusters)))
    if (astray := strata != strata[first_row[clusters]]).any():
        row = int(astray.argmax())
        cluster = " ".join(table.text(name)[row] for name in question.cluster)
        raise InputError(
            f"{table.place(row)}: cluster {cluster!r} is in another stratum in row "
            f"{table.row_numbers[first_row[clusters[row]]]}. If the ids start again in each stratum, "
            f"add --cluster {question.strata}. Otherwise give each cluster one stratum."
        )
