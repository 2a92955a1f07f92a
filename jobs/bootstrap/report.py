"""The results as JSON, CSV, a table for the terminal, and a page."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import asdict
from functools import partial

from markupsafe import Markup

from jobs.bootstrap.spec import Definition, Line, Outline, Parameters, Question
from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import Note, codes_cell, joined, with_codes
from jobs.notes.numbers import number
from jobs.reports.figures import ForestRow, distribution, forest_plot
from jobs.runtime import Report, Summary
from jobs.stats import Design, Estimate

MAX_DISTRIBUTIONS = 300
MAX_WARNINGS_IN_TERMINAL = 12
FIGURES = ("rows", "clusters", "effective_sample_size", "degrees_of_freedom", "undefined_resamples")


def make_report(
    parameters: Parameters, design: Design, outline: Outline, estimates: Mapping[str, Estimate]
) -> Report:
    question, definitions = parameters.question, dict(parameters.question.estimates)
    warnings = _by_warning(estimates)
    results = {
        "format": 1,
        **asdict(parameters.settings),
        "design": {
            "rows": outline.rows,
            "clusters": design.clusters,
            "strata": len(design.strata) or None,
            "columns": question.model_dump(exclude={"estimates", "where"}),
            "where": question.where,
        },
        "estimates": {
            line.key: estimates[line.key].as_json()
            | with_codes("warnings", estimates[line.key].warnings)
            | _identity(line, question, definitions[line.name])
            for line in outline.lines
        },
    }
    description = _describe(parameters, design, outline)
    drawn = [(key, each) for key, each in estimates.items() if each.ci]
    context = {
        "description": description,
        "question": question,
        "settings": parameters.settings,
        "interval_name": _interval_name(parameters),
        "estimates": estimates,
        "shown": {key: _shown(each) for key, each in estimates.items()},
        "warnings": warnings,
        "forests": _forests(outline, definitions, estimates),
        "distributions": {
            key: distribution(each.resampled, each.estimate, each.ci)
            for key, each in drawn[:MAX_DISTRIBUTIONS]
        },
        "undrawn": len(drawn[MAX_DISTRIBUTIONS:]),
    }
    files = {"results.json": dump_json(results), "results.csv": _csv(outline, question, estimates)}
    return Report(
        "results.json",
        _summary(parameters, description, estimates),
        "jobs.bootstrap:bootstrap.html",
        context,
        files,
    )


def _identity(line: Line, question: Question, definition: Definition) -> dict[str, object]:
    group = {"name": line.name, "by": dict(zip(question.by, line.group, strict=True))} if line.group else {}
    return {"definition": definition.model_dump(exclude_none=True), **group}


def _csv(outline: Outline, question: Question, estimates: Mapping[str, Estimate]) -> bytes:
    kinds = {name: definition.kind for name, definition in question.estimates}
    columns = ["name", "kind", *(f"by_{name}" for name in question.by), "estimate", "se", "ci_low", "ci_high"]
    rows = []
    for line in outline.lines:
        each = estimates[line.key]
        row: list[object] = [line.key, kinds[line.name], *(line.group or [None] * len(question.by))]
        row += [
            each.estimate,
            each.se,
            *(each.ci or (None, None)),
            *(getattr(each, name) for name in FIGURES),
        ]
        rows.append([*row, each.descriptive, each.verdict, joined(each.warnings), codes_cell(each.warnings)])
    return write_csv([*columns, *FIGURES, "descriptive", "verdict", "warnings", "warning_codes"], rows)


def _describe(parameters: Parameters, design: Design, outline: Outline) -> list[str]:
    question, settings = parameters.question, parameters.settings
    rows = f"{outline.rows:,} rows, each its own cluster"
    if question.cluster:
        rows = f"{outline.rows:,} rows in {design.clusters:,} clusters ({', '.join(question.cluster)})"
    strata = f" within {len(design.strata):,} strata ({question.strata})" if question.strata else ""
    weights = "unweighted"
    if question.weight or question.inclusion_probability:
        weights = f"weighted by {question.weight or f'1 / {question.inclusion_probability}'}"
    where = f" Only rows where {question.where}." if question.where else ""
    method = "Rao-Wu bootstrap with t intervals" if settings.method == "rao-wu" else "Percentile bootstrap"
    return [
        f"{rows}{strata}, {weights}.{where}",
        f"{method}: {settings.resamples:,} resamples, seed {settings.seed}.",
    ]


def _interval_name(parameters: Parameters) -> str:
    return f"{100 * parameters.settings.level:g}% interval"


def _digits(estimate: Estimate) -> int:
    """Enough significant digits to tell the interval's ends apart."""
    if not estimate.ci or estimate.ci[0] == estimate.ci[1]:
        return 4
    low, high = estimate.ci
    return min(15, max(4, math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))) + 2))


def _shown(estimate: Estimate) -> tuple[str, str]:
    show = partial(number, digits=_digits(estimate))
    interval = f"[{show(estimate.ci[0])}, {show(estimate.ci[1])}]" if estimate.ci else "none"
    return show(estimate.estimate), interval


def _by_warning(estimates: Mapping[str, Estimate]) -> dict[Note, list[str]]:
    keys = defaultdict(list)
    for key, estimate in estimates.items():
        for warning in estimate.warnings:
            keys[warning].append(key)
    return dict(keys)


def _summary(parameters: Parameters, description: list[str], estimates: Mapping[str, Estimate]) -> Summary:
    warnings = [
        f"{', '.join(keys[:3])}{f' and {len(keys) - 3} more' if len(keys) > 3 else ''}: {warning}"
        for warning, keys in _by_warning(estimates).items()
    ]
    if (more := len(warnings) - MAX_WARNINGS_IN_TERMINAL) > 1:
        warnings[MAX_WARNINGS_IN_TERMINAL:] = [f"The report has {more} more warnings."]
    rows = []
    for key, each in estimates.items():
        sizes = [f"{size:,.0f}" for size in (each.rows, each.clusters, each.effective_sample_size)]
        reading = ", ".join(filter(None, [each.verdict, "descriptive" if each.descriptive else None]))
        rows.append([key, *_shown(each), *sizes, reading])
    columns = ["name", "estimate", _interval_name(parameters), "rows", "clusters", "effective n", "reading"]
    return Summary(lines=description + (["", *warnings] if warnings else []), columns=columns, rows=rows)


def _forests(
    outline: Outline, definitions: Mapping[str, Definition], estimates: Mapping[str, Estimate]
) -> list[Markup]:
    """Figures share an axis only if they are of one sort and size: a total would flatten a recall."""
    panels: dict[Hashable, list[str]] = defaultdict(list)
    has_many_groups = len(outline.lines) > 5 * len(definitions)
    for line in outline.lines:
        kind, overall = definitions[line.name].kind, estimates[line.name]
        decade = math.ceil(math.log10(max(abs(overall.estimate or 0), 1)))
        sort = kind if kind in ("total", "difference") else "level"
        panels[line.name if has_many_groups else (sort, decade)].append(line.key)
    return [_forest({key: estimates[key] for key in keys}) for keys in panels.values()]


def _forest(estimates: Mapping[str, Estimate]) -> Markup:
    rows = [
        ForestRow(key, one.estimate, one.ci, one.descriptive, one.verdict or "")
        for key, one in estimates.items()
    ]
    reference = 0 if any(one.is_difference for one in estimates.values()) else None
    digits = max(map(_digits, estimates.values()))
    return forest_plot(rows, reference=reference, show=partial(number, digits=digits))
