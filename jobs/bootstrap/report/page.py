"""Draws the figures of report.html, and gathers what its template shows."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from markupsafe import Markup

from jobs.bootstrap.report.results import Results, reading, shown
from jobs.reports.answer import plain_verdict
from jobs.reports.figures import ForestRow, distribution, forest_plot
from jobs.stats import Estimate

MAX_DISTRIBUTIONS = 300
ROWS_ON_FIRST_SCREEN = 4
MANY_LINES_AN_ESTIMATE = 5  # with more, each estimate gets a forest plot of its own


def page_context(results: Results) -> dict[str, object]:
    estimates = results.estimates
    with_interval = [key for key, estimate in estimates.items() if estimate.ci]
    distributions = {}
    for key in with_interval[:MAX_DISTRIBUTIONS]:
        estimate = estimates[key]
        distributions[key] = distribution(estimate.resampled, estimate.estimate, estimate.ci)

    figures = {}
    methods = {}
    readings = {}
    for key, estimate in estimates.items():
        figures[key] = shown(estimate)
        methods[key] = results.interval_method(estimate)
        readings[key] = reading(estimate).replace("matches", plain_verdict("matches"))

    return {
        "description": results.description(),
        "question": results.question,
        "has_replicates": bool(results.outline.replicates),
        "interval_name": results.interval_name,
        "estimates": estimates,
        "shown": figures,
        "methods": methods,
        "readings": readings,
        "warnings": results.keys_by_warning(),
        "forests": _forests(results),
        "distributions": distributions,
        "undrawn": len(with_interval) - len(distributions),
    }


def first_forest(results: Results) -> Markup:
    """The first figure of the whole table, and the next few that can share its axis."""
    names = list(results.definitions)
    axis = _axis(results, names[0])
    alike = [name for name in names if _axis(results, name) == axis]
    return forest_of(results, alike[:ROWS_ON_FIRST_SCREEN], "Each figure")


def forest_of(results: Results, names: Sequence[str], subject: str) -> Markup:
    estimates = {name: results.estimates[name] for name in names}
    return _forest(estimates, f"{subject}, with its {results.interval_name}")


def _forests(results: Results) -> list[Markup]:
    lines = results.outline.lines
    has_many_groups = len(lines) > MANY_LINES_AN_ESTIMATE * len(results.definitions)
    panels: dict[Hashable, dict[str, Estimate]] = defaultdict(dict)
    for line in lines:
        panel = line.name if has_many_groups else _axis(results, line.name)
        panels[panel][line.key] = results.estimates[line.key]
    return [_forest(estimates) for estimates in panels.values()]


def _axis(results: Results, name: str) -> tuple[str, int]:
    """Figures share an axis only if they are of one sort and size: a total would flatten a recall."""
    kind = results.definitions[name].kind
    sort = kind if kind in ("total", "difference") else "level"
    size = abs(results.estimates[name].estimate or 0)
    decade = math.ceil(math.log10(max(size, 1)))
    return sort, decade


def _forest(estimates: Mapping[str, Estimate], label: str = "") -> Markup:
    rows = []
    reference = None
    for key, estimate in estimates.items():
        verdict = plain_verdict(estimate.verdict)
        if estimate.descriptive and estimate.verdict in ("above", "below"):
            verdict += " (no firm claim)"
        rows.append(ForestRow(key, estimate.estimate, estimate.ci, estimate.descriptive, verdict))
        if estimate.is_difference:
            reference = 0
    return forest_plot(rows, label=label, reference=reference)
