"""The headline table of a warning study, for the terminal and for a paper."""

from collections.abc import Sequence
from itertools import product

from jobs.notes.numbers import percent, with_limits
from jobs.reports.sheet import Sheet
from jobs.warning_study.analysis.keys import FLAGGED_RECALL, Key
from jobs.warning_study.analysis.results import Result, Results
from jobs.warning_study.analysis.standings import is_weak
from jobs.warning_study.protocol.study import Study

FIGURES = {
    "alerts_per_hour": "alerts",
    "event_recall": "recall",
    FLAGGED_RECALL: "recall of flagged",
    "lead_time_mean": "lead",
    "false_alarms_per_hour": "false alarms",
    "precision": "precision",
}
KEY = (
    "In the table, brackets hold 95% intervals. † marks a figure that is descriptive or fragile, and "
    "supports no firm claim. Alerts are counted in full, and have no interval."
)


def headline_table(results: Results, regimes: Sequence[str], study: Study) -> Sheet:
    """A column for each system, and a row for each figure at each primary point."""
    systems = {f"system {system}": system for system in study.systems}  # one may be called "point"
    rows = []
    for regime, point, estimand in product(regimes, study.primary_points, FIGURES):
        row: dict[str, str | None] = {"regime": regime, "point": point.name, "figure": FIGURES[estimand]}
        for column, system in systems.items():
            result = results[Key(estimand, system, regime, point.name)]
            row[column] = _cell(result)
        # Every system's figure has the same clips, and so the same coverage.
        row["coverage"] = None if result.coverage is None else percent(result.coverage, 0)
        rows.append(row)
    return Sheet(list(rows[0]), rows, titles=systems)


def _cell(result: Result) -> str:
    figure = result.figure
    text = with_limits(figure.estimate, figure.ci, result.show)
    if result.key.estimand == "alerts_per_hour" and result.at_floor:
        return f"{text}, its floor"
    if figure.estimate is not None and is_weak(result):
        return f"{text}†"
    return text
