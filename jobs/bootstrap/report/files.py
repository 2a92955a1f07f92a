"""Writes results.json and results.csv."""

from dataclasses import asdict

from jobs.bootstrap.report.results import Results
from jobs.bootstrap.totals import Line
from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import codes_cell, joined, with_codes


def results_json(results: Results) -> bytes:
    question = results.question
    design: dict[str, object] = {
        "rows": results.outline.rows,
        "clusters": results.design.clusters,
        "strata": len(results.design.strata) or None,
        "columns": {
            "cluster": question.cluster,
            "strata": question.strata,
            "weight": question.weight,
            "inclusion_probability": question.inclusion_probability,
            "by": question.by,
        },
        "where": question.where,
        "missing_values": question.missing_values,
        "survey": _survey_entry(results),
    }
    for field, numbers in (("skip_rows", question.skip_rows), ("keep_rows", question.keep_rows)):
        if numbers:
            design[field] = numbers
    estimates = {line.key: _json_entry(results, line) for line in results.outline.lines}
    document = {"format": 1, **asdict(results.settings), "design": design, "estimates": estimates}
    if results.outline.replicates:
        document["resamples"] = len(results.outline.replicates)
    return dump_json(document)


def _survey_entry(results: Results) -> dict[str, object] | None:
    survey = results.question.survey
    if survey is None:
        return None
    replicates = None
    if survey.replicate_weights and results.design.replicates:
        replicates = {
            "columns": results.outline.replicates,
            "method": survey.replicate_weights.method,
            "scales": results.design.replicates.scales.tolist(),
            "degrees_of_freedom": results.design.replicates.freedom,
        }
    return {
        "population_size": survey.population_size,
        "population_clusters": sum(results.design.populations) or None,
        "poststratify": results.outline.poststrata,
        "calibrate": {known.y: known.total for known in survey.calibrate},
        "replicate_weights": replicates,
    }


def _json_entry(results: Results, line: Line) -> dict[str, object]:
    estimate = results.estimates[line.key]
    entry = estimate.as_json() | with_codes("warnings", estimate.warnings)
    definition = results.definitions[line.name]
    entry["definition"] = definition.model_dump(exclude_none=True)
    if line.group:
        entry["name"] = line.name
        entry["by"] = dict(zip(results.question.by, line.group, strict=True))
    return entry


def results_csv(results: Results) -> bytes:
    rows = [_csv_row(results, line) for line in results.outline.lines]
    columns = list(rows[0])
    return write_csv(columns, [list(row.values()) for row in rows])


def _csv_row(results: Results, line: Line) -> dict[str, object]:
    definition = results.definitions[line.name]
    row: dict[str, object] = {"name": line.key, "kind": definition.kind}
    by = results.question.by
    values = line.group or [None] * len(by)
    for column, value in zip(by, values, strict=True):
        row[f"by_{column}"] = value

    estimate = results.estimates[line.key]
    low, high = estimate.ci or (None, None)
    return row | {
        "estimate": estimate.estimate,
        "se": estimate.se,
        "ci_low": low,
        "ci_high": high,
        "rows": estimate.rows,
        "clusters": estimate.clusters,
        "effective_sample_size": estimate.effective_sample_size,
        "degrees_of_freedom": estimate.degrees_of_freedom,
        "undefined_resamples": estimate.undefined_resamples,
        "descriptive": estimate.descriptive,
        "verdict": estimate.verdict,
        "warnings": joined(estimate.warnings),
        "warning_codes": codes_cell(estimate.warnings),
        "interval_method": results.interval_method(estimate),
    }
