"""The bootstrap job as one function call, with no store or broker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from jobs import stats
from jobs.bootstrap.definitions import definitions_from
from jobs.bootstrap.missing_values import Codes, missing_values_from
from jobs.bootstrap.spec import Question
from services.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate(stats.Estimate):
    warning_codes: tuple[dict[str, Any], ...]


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
    missing_value: Codes | Mapping[str, Codes] | None = None,
    resamples: int = stats.BootstrapSettings.resamples,
    seed: int = stats.BootstrapSettings.seed,
    method: stats.Method = stats.DEFAULT_METHOD,
    level: float = stats.BootstrapSettings.level,
) -> dict[str, Estimate]:
    """Give the figures of `holdout-jobs submit bootstrap`, bit for bit.

    `table` is a path, a polars or pandas data frame, or a dict of columns. `estimates` has the tables of
    an estimates file, such as `{"recall": {"kind": "ratio", "y": "hits", "x": "events"}}`.
    `missing_value` is a code such as -9, a list of codes, or a dict of either by column.
    Bad input raises `services.errors.InputError`.
    """
    # Every process of a run imports this module, and only the one that reads the table needs polars.
    from jobs.bootstrap.reduction import expected_columns, reduce_table
    from jobs.formats.tables import read_table
    from jobs.formats.tables.frames import table_in_memory

    settings = stats.BootstrapSettings(resamples, seed, method, level)
    question = Question.checked(
        "estimates",
        estimates=definitions_from(estimates, "estimates"),
        cluster=_as_list(cluster),
        strata=strata,
        weight=weight,
        inclusion_probability=inclusion_probability,
        by=_as_list(by),
        where=where,
        missing_values=missing_values_from(missing_value),
    )

    expected = expected_columns(question)
    if not isinstance(table, str | PathLike):
        rows = table_in_memory(table, "table", expected)
    elif Path(table).is_file():
        rows = read_table(Path(table), str(table), expected)
    else:
        raise InputError(f"{table}: no such file.")

    design, estimands, outline = reduce_table(rows, question)
    results = stats.estimate(design, estimands, settings)
    annotated = outline.annotate(results)
    return {name: _with_plain_text(result) for name, result in annotated.items()}


def _with_plain_text(result: stats.Estimate) -> Estimate:
    """Callers get warnings of the type `str` itself, since a strict serialiser refuses a subclass."""
    sentences: Any = tuple(str(warning) for warning in result.warnings)
    codes = tuple(warning.as_code() for warning in result.warnings)
    fields: dict[str, Any] = vars(result) | {"warnings": sentences, "warning_codes": codes}
    return Estimate(**fields)


def _as_list(names: str | Sequence[str]) -> list[str]:
    if isinstance(names, str):
        return [names]
    return list(names)
