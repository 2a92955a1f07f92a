"""Reads the table of `--poststratify`, and finds each row's post-stratum in it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from jobs.bootstrap.columns import Columns
from jobs.bootstrap.design import side_by_side
from jobs.formats.documents import nearest
from jobs.formats.tables import Table
from jobs.stats.arrays import Flags, Floats, Integers
from services.errors import InputError

TOTAL = "total"
MAX_POSTSTRATA = 10_000

Key = tuple[str, ...]  # a value for each variable


@dataclass(frozen=True)
class Poststrata:
    of_rows: Integers  # numbered in the order of their values, whatever the order of the counts' table
    counts: Floats


def variables_of(counts: Table, sample: Table) -> list[str]:
    """The columns that the counts share with the sample. Several make a cross-classification.

    Others, such as remarks, are passed over. Were one a misspelt variable, a class would come twice.
    """
    total = counts.find(TOTAL)
    others = [name for name in counts.columns if name != total and name.strip()]
    variables = sorted(name for name in others if sample.has(name))
    if not variables:
        hint = nearest(others[0], sample.columns) if others else ""
        raise InputError(
            f"{counts.where}: needs the variable's column beside {total}, named as in the sample.{hint}"
        )
    return variables


def read_poststrata(counts: Table, columns: Columns, used: Flags) -> Poststrata:
    """`used` marks the rows that have a weight. The others need no post-stratum."""
    table = columns.table
    variables = variables_of(counts, table)
    totals = _totals_by_key(counts, variables)
    keys = sorted(key for key, total in totals.items() if total > 0)

    values = [columns.read(name, "text") for name in variables]
    for name, cells in zip(variables, values, strict=True):
        is_empty = cells.is_null().to_numpy()
        table.refuse(used & is_empty, name, "is missing. Every row needs a post-stratum, so fill it in.")
    frame = side_by_side(values)
    known = pl.DataFrame(keys, schema=frame.schema, orient="row").with_row_index("number")
    matched = frame.join(known, on=frame.columns, how="left", maintain_order="left")
    is_unknown = used & matched["number"].is_null().to_numpy()
    if is_unknown.any():
        row = int(is_unknown.argmax())
        name = _name(frame.row(row))
        raise InputError(
            f"{table.place(row)}: the post-stratum {name!r} has no total above 0 in the table of "
            f"--poststratify.{nearest(name, map(_name, keys))} Add it there, or spell the two alike."
        )

    of_rows = matched["number"].fill_null(0).to_numpy().astype(np.intp)
    rows = np.bincount(of_rows[used], minlength=len(keys))
    if not rows.all():
        name = _name(keys[rows.argmin()])
        raise InputError(
            f"{counts.where}: the sample has no row in the post-stratum {name!r} to stand for it. "
            "Merge it with a similar one, in both tables."
        )
    return Poststrata(of_rows, np.array([totals[key] for key in keys]))


def _totals_by_key(counts: Table, variables: list[str]) -> dict[Key, float]:
    if not 0 < len(counts) <= MAX_POSTSTRATA:
        raise InputError(f"{counts.where}: has {len(counts):,} rows. Give from 1 to {MAX_POSTSTRATA:,}.")
    totals = counts.numbers(TOTAL)
    counts.refuse(totals < 0, TOTAL, "is negative. Give the population's rows.")
    values = [counts.text(name) for name in variables]
    by_key: dict[Key, float] = {}
    for row, (total, *key) in enumerate(zip(totals, *values, strict=True)):
        if tuple(key) in by_key:
            raise InputError(
                f"{counts.place(row)}: {_name(tuple(key))!r} is given twice for {', '.join(variables)}. "
                "Give each class one row, and name each variable's column as in the sample."
            )
        by_key[tuple(key)] = total
    return by_key


def _name(key: Key) -> str:
    return ", ".join(key)[:80]
