"""What `jobs.submit` returns."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from jobs.api.explaining import explain
from jobs.reports.page import render_page
from jobs.runtime import Summary
from jobs.runtime.changes.differences import Changes
from jobs.runtime.dry_run import Forecast
from jobs.runtime.published import PAGE_FILE
from jobs.runtime.spec import short
from services.errors import JobsError


@dataclass(frozen=True)
class DryRun:
    """What a dry run found. `--dry-run --json` prints the same fields."""

    published: bool  # the run is published already, so nothing would run
    stages: list[Forecast]
    complete: bool  # false if later stages are planned from the results of these
    machine_unknown: bool = False  # the device and the library could not be compared with the earlier run's


@dataclass(frozen=True, repr=False)
class Result:
    """A submitted run. It holds all its data, so it outlives the store and can be pickled.

    Unless the run was detached or dry, it is published, and `report` has its figures. Read `unmet_gates`
    before you quote them.
    """

    job: str
    run: str  # the run's id
    state: Literal["published", "detached", "dry-run"]
    bundle: str | None = None  # the bundle's id
    path: Path | None = None  # the bundle's folder: `out`, or else its place in a directory store
    unmet_gates: list[str] = field(default_factory=list)
    dry_run: DryRun | None = None
    changes: Changes | None = None  # what differs from the nearest earlier run, and so why work is repeated
    _summary: Summary | None = None
    _report: bytes | None = None

    @cached_property
    def report(self) -> dict[str, Any]:
        """The job's main result file, parsed."""
        if self._report is None:
            flag = "detach" if self.state == "detached" else "dry_run"
            raise JobsError(f"Run {short(self.run)} has given no report yet. Submit it without {flag}.")
        report: dict[str, Any] = json.loads(self._report)
        return report

    @property
    def page(self) -> Path | None:
        """The report's page, for a browser."""
        return self.path / PAGE_FILE if self.path else None

    def __repr__(self) -> str:
        gates = f", unmet gates: {len(self.unmet_gates)}" if self.unmet_gates else ""
        return f"<Result of {self.job}, run {short(self.run)}: {self.state}{gates}>"

    def __str__(self) -> str:
        """The headline, as `print` shows it."""
        summary = headline(self)
        lines = list(summary.lines)
        if summary.columns:
            lines += ["", *_aligned([summary.columns, *summary.rows])]
        if self.unmet_gates:
            lines += ["", "The evidence gate is not met:", *self.unmet_gates]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        """The headline, as a notebook shows it."""
        context = {"result": self, "summary": headline(self)}
        return render_page("jobs.api:result.html", context)


def headline(result: Result) -> Summary:
    """The lines and the table that sum a result up."""
    run = short(result.run)
    if result.dry_run:
        return _dry_run_headline(result, result.dry_run)
    if result._summary is None:
        return Summary(lines=[f"Run {run} is with the workers. Submit it without detach to wait for it."])
    return result._summary


def _dry_run_headline(result: Result, dry_run: DryRun) -> Summary:
    run = short(result.run)
    if dry_run.published:
        return Summary(lines=[f"Run {run} is published already. Nothing would run."])
    rows = []
    for stage in dry_run.stages:
        would_run = stage.shards - stage.cached
        cells = [stage.stage, stage.queue, stage.shards, stage.cached, would_run]
        rows.append([str(cell) for cell in cells])

    lines = explain(result.changes, result.run) if result.changes else []
    if dry_run.machine_unknown:
        lines.append("The device and the library may differ too. They are known once a model is loaded.")
    return Summary(
        lines=[*lines, f"No problem found. Run {run} would compute:"],
        columns=["stage", "queue", "shards", "cached", "would run"],
        rows=rows,
    )


def _aligned(rows: list[list[str]]) -> list[str]:
    """A table as lines of text, with each column as wide as its widest cell."""
    widths = []
    for column in zip(*rows, strict=False):
        widths.append(max(map(len, column)))
    lines = []
    for row in rows:
        cells = map(str.ljust, row, widths)
        lines.append("  ".join(cells).rstrip())
    return lines
