"""What the terminal shows when a run ends."""

from jobs.bootstrap.report.results import Results, reading, shown
from jobs.notes.filling import some
from jobs.notes.numbers import count
from jobs.runtime import Summary

MAX_WARNINGS = 12
KEYS_NAMED = 3


def summary(results: Results) -> Summary:
    lines = results.description()
    warnings = _warnings(results)
    if warnings:
        lines += ["", *warnings]

    columns = ["name", "estimate", results.interval_name, "method"]
    columns += ["rows", "clusters", "effective n", "reading"]
    rows = []
    for key, estimate in results.estimates.items():
        point, interval = shown(estimate)
        sizes = [estimate.rows, estimate.clusters, estimate.effective_sample_size]
        method = results.interval_method(estimate) or ""
        rows.append([key, point, interval, method, *map(count, sizes), reading(estimate)])
    return Summary(lines=lines, columns=columns, rows=rows)


def _warnings(results: Results) -> list[str]:
    """Each warning once, after the results that have it."""
    lines = []
    for warning, keys in results.keys_by_warning().items():
        lines.append(f"{some(keys, KEYS_NAMED)}: {warning}")

    surplus = len(lines) - MAX_WARNINGS
    if surplus > 1:
        lines[MAX_WARNINGS:] = [f"The report has {surplus} more warnings."]
    return lines
