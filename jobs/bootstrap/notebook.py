"""The bootstrap job as one function call, with no store or broker."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs import stats
from jobs.bootstrap.definitions import definitions_from
from jobs.bootstrap.missing_values import Codes, missing_values_from
from jobs.bootstrap.row_numbers import RowNumbers, row_numbers_from
from jobs.bootstrap.spec import Question
from jobs.bootstrap.survey.options import Survey
from services.errors import InputError

if TYPE_CHECKING:
    from jobs.formats.tables import Table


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
    skip_row: RowNumbers | None = None,
    keep_row: RowNumbers | None = None,
    resamples: int = stats.BootstrapSettings.resamples,
    seed: int = stats.BootstrapSettings.seed,
    method: stats.Method = stats.DEFAULT_METHOD,
    level: float = stats.BootstrapSettings.level,
    population_size: int | str | None = None,
    poststratify: Any = None,
    calibrate: Mapping[str, float] | None = None,
    replicate_weights: str | Sequence[str] = (),
    replicate_method: str | None = None,
    replicate_scale: float | Sequence[float] = (),
    replicate_df: int | None = None,
) -> dict[str, Estimate]:
    """Give the figures of `holdout-jobs submit bootstrap`, bit for bit.

    `table` is a path, a polars or pandas data frame, or a dict of columns. `estimates` has the tables of
    an estimates file, such as `{"recall": {"kind": "ratio", "y": "hits", "x": "events"}}`.
    `missing_value` is a code such as -9, a list of codes, or a dict of either by column.
    `skip_row` and `keep_row` take rows' numbers as messages give them. A frame's first row is 1.
    `poststratify` is a table in any of the same forms, and `calibrate` a dict of totals by column.
    Bad input raises `services.errors.InputError`.
    """
    # Every process of a run imports this module, and only the one that reads the table needs polars.
    from jobs.bootstrap.reduction import expected_columns, reduce_table
    from jobs.bootstrap.survey.poststrata import TOTAL

    settings = stats.BootstrapSettings(resamples, seed, method, level)
    survey = Survey.from_options(
        population_size=population_size,
        poststratify=poststratify is not None,
        calibrate=calibrate or {},
        replicate_weights=_as_list(replicate_weights),
        replicate_method=replicate_method,
        replicate_scale=[replicate_scale]
        if isinstance(replicate_scale, int | float)
        else list(replicate_scale),
        replicate_df=replicate_df,
    )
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
        survey=survey,
        skip_rows=row_numbers_from(skip_row, "--skip-row"),
        keep_rows=row_numbers_from(keep_row, "--keep-row"),
    )

    rows = _read(table, "table", expected_columns(question))
    counts = None if poststratify is None else _read(poststratify, "poststratify", [TOTAL])
    design, estimands, outline = reduce_table(rows, question, counts)
    results = stats.estimate(design, estimands, settings)
    annotated = outline.annotate(results)
    return {name: _with_plain_text(result) for name, result in annotated.items()}


def _read(table: Any, name: str, expected: Collection[str]) -> "Table":
    from jobs.formats.tables.frames import table_in_memory
    from jobs.formats.tables.reading import read_every_row, read_table

    if not isinstance(table, str | PathLike):
        return table_in_memory(table, name, expected)
    if not Path(table).is_file():
        raise InputError(f"{table}: no such file.")
    read = read_every_row if name == "table" else read_table
    return read(Path(table), str(table), expected)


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
