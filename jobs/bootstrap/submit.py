"""The options of `submit bootstrap`, and the spec that they make."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.bootstrap.definitions import NamedDefinitions, definitions_from
from jobs.bootstrap.flags import classification_definitions, definitions_of_flag
from jobs.bootstrap.missing_values import missing_values_from
from jobs.bootstrap.row_numbers import row_numbers_from
from jobs.bootstrap.spec import Parameters, Question
from jobs.bootstrap.survey.options import METHODS, Survey
from jobs.bootstrap.totals import COUNTS, TABLE
from jobs.formats.documents import load_toml
from jobs.runtime import Submission
from jobs.stats import DEFAULT_METHOD, BootstrapSettings, Design, Method
from services.errors import InputError

MAX_ESTIMATES_BYTES = 4 << 20


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def submit(
    submission: Submission,
    table: Annotated[Path, typer.Argument(help="CSV, TSV, Parquet, JSON or xlsx, gzipped or not.")],
    estimates: Annotated[Path | None, _option("FILE.toml", "A table for each estimate.")] = None,
    total: Annotated[list[str] | None, _option("Y", "Estimate a weighted total.")] = None,
    mean: Annotated[list[str] | None, _option("Y", "Estimate a weighted mean.")] = None,
    median: Annotated[list[str] | None, _option("Y", "Estimate a weighted median.")] = None,
    quantile: Annotated[list[str] | None, _option("Y,Q", "Estimate a weighted quantile.")] = None,
    ratio: Annotated[list[str] | None, _option("Y,X", "Estimate a ratio of weighted totals.")] = None,
    auroc: Annotated[list[str] | None, _option("SCORE,LABEL", "Estimate a weighted AUROC.")] = None,
    kappa: Annotated[list[str] | None, _option("A,B", "Estimate Cohen's kappa.")] = None,
    difference: Annotated[
        list[str] | None, _option("A,B", "Compare two estimates, or the means of two columns, paired.")
    ] = None,
    where: Annotated[str | None, _option("SQL", "Use only these rows, in every estimate.")] = None,
    missing_value: Annotated[
        list[str] | None, _option("[COL=]CODE", "A code for no value, such as -9, in one column or in all.")
    ] = None,
    cluster: Annotated[
        list[str] | None, _option("COL", "Rows that are resampled together. Default: each row alone.")
    ] = None,
    strata: Annotated[str | None, _option("COL", "Resample clusters within these.")] = None,
    weight: Annotated[str | None, _option("COL", "Each row's weight.")] = None,
    inclusion_probability: Annotated[str | None, _option("COL", "Weigh each row by 1 over this.")] = None,
    by: Annotated[list[str] | None, _option("COL...", "Also estimate within each group.")] = None,
    resamples: Annotated[
        int, typer.Option(help="Raising it reuses those already computed.")
    ] = BootstrapSettings.resamples,
    seed: Annotated[int, typer.Option(help="Decides the resamples.")] = BootstrapSettings.seed,
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="How to make the intervals.")
    ] = DEFAULT_METHOD,
    level: Annotated[float, typer.Option(help="The intervals' confidence level.")] = BootstrapSettings.level,
    label: Annotated[str | None, _option("Y", "Each row's true class, for --prediction.")] = None,
    prediction: Annotated[
        list[str] | None,
        _option("Y", "Estimate its precision, recall, F1 and accuracy, and compare it with the first one."),
    ] = None,
    positive: Annotated[
        list[str] | None, _option("CLASS", "The class that counts as positive. Default: 1.")
    ] = None,
    population_size: Annotated[
        str | None, _option("N|COL", "The population's clusters, or the column with each stratum's.")
    ] = None,
    poststratify: Annotated[
        Path | None, _option("TABLE", "Scale the weights to known counts: a variable's column, and total.")
    ] = None,
    calibrate: Annotated[
        list[str] | None, _option("Y=TOTAL", "Adjust the weights to a known total. 1=N counts the rows.")
    ] = None,
    replicate_weights: Annotated[
        list[str] | None,
        _option("COL...", "Use these in place of resamples. A pattern such as 'rep*' works."),
    ] = None,
    replicate_method: Annotated[str | None, _option("NAME", f"How they were made: {METHODS}.")] = None,
    replicate_scale: Annotated[
        list[float] | None, _option("S...", "Or what multiplies their squared deviations: one, or one each.")
    ] = None,
    replicate_df: Annotated[
        int | None, _option("N", "Their degrees of freedom. Default: their rank less 1.")
    ] = None,
    skip_row: Annotated[
        list[str] | None, _option("N,...", "Rows that are no records, such as units or a total.")
    ] = None,
    keep_row: Annotated[
        list[str] | None, _option("N,...", "Rows that are records, although they seem not to be.")
    ] = None,
) -> Parameters:
    """Weighted estimates from any table, with intervals that respect its clusters.

    Y, X and the like are columns, or SQL expressions over one row. The flags that name an estimate can be
    repeated, and used beside --estimates.
    """
    settings = BootstrapSettings(resamples, seed, method, level)
    if strata:
        Design((2,), (strata,)).check(method)  # a method that takes no strata is refused before any work
    definitions = _read_estimates(estimates) if estimates else []
    flags = {
        "total": total,
        "mean": mean,
        "median": median,
        "quantile": quantile,
        "ratio": ratio,
        "auroc": auroc,
        "kappa": kappa,
        "difference": difference,
    }
    definitions += classification_definitions(label, prediction or [], positive or [])
    for kind, texts in flags.items():
        for text in texts or ():
            definitions += definitions_of_flag(kind, text, dict(definitions))
    survey = Survey.from_options(
        population_size=population_size,
        poststratify=poststratify is not None,
        calibrate=calibrate or [],
        replicate_weights=replicate_weights or [],
        replicate_method=replicate_method,
        replicate_scale=replicate_scale or [],
        replicate_df=replicate_df,
    )
    question = Question.checked(
        str(estimates or "The options"),
        estimates=definitions,
        cluster=cluster or [],
        strata=strata,
        weight=weight,
        inclusion_probability=inclusion_probability,
        by=list(dict.fromkeys(by or ())),
        where=where,
        missing_values=missing_values_from(missing_value),
        survey=survey,
        skip_rows=row_numbers_from(skip_row, "--skip-row"),
        keep_rows=row_numbers_from(keep_row, "--keep-row"),
    )
    submission.inputs.add_file(TABLE, table)
    submission.inputs.take(TABLE)
    if poststratify:
        submission.inputs.add_file(COUNTS, poststratify)
        submission.inputs.take(COUNTS)
    return Parameters(question=question, settings=settings)


def _read_estimates(path: Path) -> NamedDefinitions:
    """The definitions go into the spec, so the file's comments and layout do not change the run."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_ESTIMATES_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_ESTIMATES_BYTES >> 20} MiB for an estimates file.")
    tables = load_toml(path.read_bytes(), str(path))
    return definitions_from(tables, str(path))
