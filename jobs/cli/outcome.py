"""Prints what came of `submit`: a report's headline, a dry run's forecast, or a detached run's id."""

from jobs.api.order import Order
from jobs.api.result import DryRun, Result, headline
from jobs.api.running import Outcome
from jobs.cli.terminal import say, show, show_bytes, show_json, show_table
from jobs.runtime import Submission
from jobs.runtime.published import PAGE_FILE
from jobs.runtime.spec import short
from services.errors import GateError


def show_outcome(order: Order, outcome: Outcome) -> None:
    result = outcome.result
    if result.dry_run:
        _show_dry_run(result, result.dry_run, outcome.submission.as_json)
    elif result.state == "detached":
        _show_detached(result, order, outcome.submission)
    else:
        _show_published(outcome)
        raise_unmet_gates(result.unmet_gates)


def raise_unmet_gates(reasons: list[str]) -> None:
    """A command exits 4 for a published report whose gate is not met."""
    if reasons:
        lines = ["The report is published, but its evidence gate is not met:", *reasons]
        raise GateError("\n".join(lines))


def _show_dry_run(result: Result, dry_run: DryRun, as_json: bool) -> None:
    if as_json:
        show_json({"run": result.run, **vars(dry_run), "changes": result.changes})
        return
    summary = headline(result)
    show("\n".join(summary.lines))
    if summary.columns:
        show_table(summary.columns, summary.rows)
    if not dry_run.complete:
        show("Any later stages are planned from these results.")


def _show_detached(result: Result, order: Order, submission: Submission) -> None:
    if submission.as_json:
        show_json({"run": result.run})
    else:
        show(result.run)
    run = short(result.run)
    say(f"Follow it with `holdout-jobs status {run} --wait`.")
    if order.shared.out or submission.out:
        say(f"No copy is written while detached. Get one with `holdout-jobs fetch {run} DIR`.")


def _show_published(outcome: Outcome) -> None:
    result = outcome.result
    if outcome.output is None:
        _show_headline(result)
    else:
        show_bytes(outcome.output)

    # Where a program may be reading standard output, the rest goes to standard error.
    tell = show if outcome.output is None else say
    tell(f"Bundle: {result.bundle}")
    out = outcome.submission.out
    page = out / PAGE_FILE if out else result.page  # as short as the user typed it
    if page:
        tell(f"Report: {page}")
    else:
        run = short(result.run)
        tell(f"Get the report: `holdout-jobs fetch {run} report-{run}`")


def _show_headline(result: Result) -> None:
    summary = headline(result)
    show("\n".join(["", *summary.lines, ""]))
    if summary.columns:
        show_table(summary.columns, summary.rows)
        show()
