"""Splits a table into the parts that each get a result: the whole of it, and each `--by` group."""

from dataclasses import dataclass

import polars as pl

from jobs.bootstrap.columns import Columns
from jobs.bootstrap.design import side_by_side
from jobs.bootstrap.spec import MAX_RESULTS, Question
from jobs.stats import Sample
from jobs.stats.arrays import Integers
from services.errors import InputError

Group = list[str | None]  # a value for each `by` column


@dataclass(frozen=True)
class Part:
    group: Group | None  # None for the whole table
    rows: Integers | slice
    sample: Sample  # its rows, in the whole table's design
    in_cells: Sample | None  # the same rows by cell, if the design has cells

    def key(self, name: str, by: list[str]) -> str:
        """What its result for an estimate is called: `recall`, or `recall[regime=manual]`."""
        if self.group is None:
            return name
        labels = []
        for column, value in zip(by, self.group, strict=True):
            labels.append(f"{column}={value or ''}")
        return f"{name}[{', '.join(labels)}]"


def read_parts(columns: Columns, question: Question, whole: Sample, in_cells: Sample | None) -> list[Part]:
    """The whole table comes first. An empty cell is a value of its own."""
    parts = [Part(None, slice(None), whole, in_cells)]
    if not question.by:
        return parts

    values = [columns.read(name, "text") for name in question.by]
    frame = side_by_side(values)
    _check_count(frame.n_unique(), question, columns.table.where)

    groups = frame.with_row_index().group_by(frame.columns).agg("index")
    groups = groups.sort(_numbers_first(frame.columns), nulls_last=True)
    group_values = groups.drop("index").rows()
    for group, indices in zip(group_values, groups["index"], strict=True):
        rows = indices.to_numpy()
        own_cells = _of_rows(in_cells, rows) if in_cells else None
        parts.append(Part(list(group), rows, _of_rows(whole, rows), own_cells))
    return parts


def _of_rows(sample: Sample, rows: Integers) -> Sample:
    return Sample.numbered(sample.design, sample.clusters[rows], sample.weights[rows])


def _check_count(groups: int, question: Question, where: str) -> None:
    results = (groups + 1) * len(question.estimates)
    if results > MAX_RESULTS:
        by = ", ".join(question.by)
        raise InputError(
            f"{where}: {groups:,} groups by {by} make over {MAX_RESULTS:,} results. "
            "Group by a column with fewer values."
        )


def _numbers_first(names: list[str]) -> list[pl.Expr]:
    """An order in which 2 comes before 10, and both before words."""
    keys = []
    for name in names:
        column = pl.col(name)
        keys.append(column.cast(pl.Float64, strict=False))
        keys.append(column)
    return keys
