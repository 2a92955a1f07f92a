"""The bootstrap job as one function call, with no store or broker."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from jobs import stats
from jobs.bootstrap.definitions import definitions_from
from jobs.bootstrap.spec import Question
from services.errors import InputError


def estimate(
    table: Any,
    estimates: Mapping[str, Mapping[str, object]],
    *,
    cluster: str | Sequence[str] = (),
    strata: str | None = None,
    weight: str | None = None,
    inclusion_probability: str | None = None,
    by: str | Sequence[str] = (),
    where: str | None = None,
    resamples: int = stats.BootstrapSettings.resamples,
    seed: int = stats.BootstrapSettings.seed,
    method: stats.Method = stats.BootstrapSettings.method,
    level: float = stats.BootstrapSettings.level,
) -> dict[str, stats.Estimate]:
    """Give the figures of `holdout-jobs submit bootstrap`, bit for bit.

    `table` is a path, a polars or pandas data frame, or a dict of columns. `estimates` has the tables of
    an estimates file, such as `{"recall": {"kind": "ratio", "y": "hits", "x": "events"}}`.
    Bad input raises `services.errors.InputError`.
    """
    # Every process of a run imports this module, and only the one that reads the table needs polars.
    import polars as pl

    from jobs.bootstrap.reduction import expected_columns, reduce_table
    from jobs.formats.tables import Table, read_table

    settings = stats.BootstrapSettings(resamples, seed, method, level)
    question = Question.checked(
        "estimates",
        estimates=definitions_from(estimates, "estimates"),
        cluster=[cluster] if isinstance(cluster, str) else list(cluster),
        strata=strata,
        weight=weight,
        inclusion_probability=inclusion_probability,
        by=[by] if isinstance(by, str) else list(by),
        where=where,
    )
    if isinstance(table, str | PathLike):
        if not Path(table).is_file():
            raise InputError(f"{table}: no such file.")
        rows = read_table(Path(table), str(table), expected_columns(question))
    else:
        frame = table if isinstance(table, pl.LazyFrame) else pl.DataFrame(table, strict=False).lazy()
        rows = Table.of_frame(frame, "table")
    design, estimands, outline = reduce_table(rows, question)
    return outline.annotate(stats.estimate(design, estimands, settings))
