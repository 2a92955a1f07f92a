"""A bundle's headline table and the words that must go with it, from the summary that every job writes."""

import re
from dataclasses import dataclass

from jobs.paper.methods import methods_paragraph
from jobs.paper.opening import OpenBundle
from jobs.runtime import Summary
from services.errors import MismatchError

# A summary with no table may set its figures out in lines: `  Recall    0.81 (0.74 to 0.88)`.
_FIGURE_LINE = re.compile(r"  (?P<name>\S.*\S|\S)  +(?P<value>\S+( \S+)*)")
_MAX_FIGURE_LINE = 1000
MATCHES = (
    "“Matches” means that the interval of a difference holds zero. That does not show that the two sides "
    "are equal."
)


@dataclass(frozen=True)
class Headline:
    job: str
    bundle: str
    columns: list[str]  # none, for a job that publishes no table
    rows: list[list[str]]
    methods: str
    notes: list[str]  # what the figures rest on, and every caution that the job puts beside them


def headline_of(bundle: OpenBundle) -> Headline:
    run_file = bundle.run_file
    summary = tabulated(run_file.summary)
    if any(len(row) != len(summary.columns) for row in summary.rows):
        raise MismatchError(f"{bundle.where}, run.json, summary: its rows do not fit its columns.")

    notes = [f"The evidence gate is not met: {gate}" for gate in run_file.unmet_gates]
    notes += [line.strip() for line in summary.lines if line.strip()]
    if _has_unexplained_matches(summary):
        notes.append(MATCHES)
    return Headline(
        run_file.spec.job, bundle.id, summary.columns, summary.rows, methods_paragraph(bundle), notes
    )


def _has_unexplained_matches(summary: Summary) -> bool:
    """A paper's reader would take the bare verdict for `equal`."""
    texts = list(summary.lines)
    for row in summary.rows:
        texts += row
    text = " ".join(texts)
    return re.search(r"\bmatches\b", text) is not None and "“matches”" not in text


def tabulated(summary: Summary) -> Summary:
    if summary.columns:
        return summary
    lines = []
    rows = []
    for line in summary.lines:
        found = _FIGURE_LINE.fullmatch(line) if len(line) <= _MAX_FIGURE_LINE else None
        if found:
            rows.append([found["name"], found["value"]])
        else:
            lines.append(line)
    columns = ["Figure", "Estimate (interval)"] if rows else []
    return Summary(lines=lines, columns=columns, rows=rows)
