"""`status`: all runs, or the stages of one."""

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.api.progress import progress_display
from jobs.cli.options import JsonFlag
from jobs.cli.outcome import raise_unmet_gates
from jobs.cli.terminal import say, show, show_json, show_table
from jobs.evidence.checks import Check, problem_messages, read_checks, standing
from jobs.runtime.cluster import connect
from jobs.runtime.generations import Generation
from jobs.runtime.history import read_history
from jobs.runtime.ledger import EarlierLook
from jobs.runtime.published import require_published
from jobs.runtime.runs import find_run
from jobs.runtime.spec import short
from jobs.runtime.status import RunStatus, run_status
from jobs.runtime.survey import survey
from services.errors import InputError, JobsError, UnreachableError
from services.settings import load_settings
from services.store import Store, open_store

if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster

POLL_SECONDS = 0.5
STAGE_COLUMNS = ["stage", "queue", "shards", "done", "running", "stalled", "failed"]


def command(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, or the start of it.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the run, and exit as it did.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show all runs, or the stages of one."""
    if wait and run is None:
        raise InputError("--wait needs a run. `holdout-jobs status` lists them.")
    settings = load_settings()
    store = open_store(settings)
    with ExitStack() as stack:
        cluster = None
        outage = None
        if settings.broker:
            try:
                cluster = stack.enter_context(connect(settings, store))
            except UnreachableError as error:
                outage = error  # it is raised last, because the store still knows what is done
        if run is None:
            _report_all(store, cluster, outage, as_json)
            return
        run = find_run(store, run)
        if wait:
            _wait(store, run, cluster)
        status = _report_one(store, run, cluster, outage, as_json)
    if wait:
        _exit_as_the_run_did(store, status)


def _report_all(
    store: Store, cluster: "Cluster | None", outage: UnreachableError | None, as_json: bool
) -> None:
    statuses = [row.status for row in survey(store, cluster).values()]
    statuses.sort(key=_submission_time)
    _add_verifications(statuses, store, read_checks(store))
    for status in statuses:
        _add_outage(status, outage)
    if as_json:
        show_json(statuses)
    else:
        _show_all(statuses, store)
    if outage:
        raise outage


def _report_one(
    store: Store, run: str, cluster: "Cluster | None", outage: UnreachableError | None, as_json: bool
) -> RunStatus:
    status = run_status(store, run, cluster, with_stages=True)
    _add_verifications([status], store, read_checks(store, run))
    _add_outage(status, outage)
    status.other_looks = read_history(store, run).earlier_looks
    if as_json:
        show_json(status)
    else:
        _show_one(status)
    if outage and status.state == "unknown":
        raise outage
    return status


def _submission_time(status: RunStatus) -> float:
    return status.submitted.timestamp() if status.submitted else 0


def _wait(store: Store, run: str, cluster: "Cluster | None") -> None:
    generation = Generation.latest(store, run)
    if cluster and generation and generation.is_with_workers():
        from jobs.runtime.cluster.dispatch import Dispatcher
        from jobs.runtime.cluster.waiting import wait_for

        with progress_display(say) as watch:
            wait_for(Dispatcher(cluster, generation), watch)
    while run_status(store, run, cluster).state == "running":  # a local pool, in another process
        time.sleep(POLL_SECONDS)


def _exit_as_the_run_did(store: Store, status: RunStatus) -> None:
    run = status.run
    generation = Generation.latest(store, run)
    ending = generation.ending() if generation else None
    if ending is None:
        raise JobsError(f"Run {short(run)} has not finished. {status.message}")
    ending.raise_unless_published(run)
    published = require_published(store, run)
    raise_unmet_gates(published.run_file.unmet_gates)


def _add_verifications(statuses: list[RunStatus], store: Store, checks: dict[str, list[Check]]) -> None:
    troubled = []
    for status in statuses:
        check = standing(checks.get(status.run, []))
        if check is None:
            continue
        status.verification = check.outcome
        status.verified = check.time
        if check.outcome != "passed":
            troubled.append((status, check))

    messages = problem_messages(store, [check for _, check in troubled])
    for status, check in troubled:
        status.message = messages[check.key]


def _add_outage(status: RunStatus, outage: UnreachableError | None) -> None:
    if outage and status.state == "unknown":
        status.message = "It was given to workers, and the broker cannot be reached."


def _verification(status: RunStatus) -> str:
    if status.verified is None:
        return ""
    return f"{status.verification} {status.verified:%Y-%m-%d %H:%M}"


def _show_all(statuses: list[RunStatus], store: Store) -> None:
    if not statuses:
        show(f"The store {store.url} has no runs.")
        return
    rows = []
    for status in statuses:
        submitted = f"{status.submitted:%Y-%m-%d %H:%M}" if status.submitted else ""
        first_line = status.message.partition("\n")[0]
        row = [short(status.run), status.job, status.state, submitted, _verification(status), first_line]
        rows.append(row)
    show_table(["run", "job", "state", "submitted (UTC)", "verification", "note"], rows)


def _look_label(look: EarlierLook) -> str:
    if look.differs_only_in_version:
        return f"{short(look.id)} (the same inputs and options, under another method version)"
    return short(look.id)


def _show_one(status: RunStatus) -> None:
    show(f"Run {status.run}")
    show(f"{status.job}, generation {status.generation}: {status.state}")
    if status.message:
        show(status.message)
    if status.bundle:
        show(f"Bundle: {status.bundle}")
    if status.verified:
        show(f"Verification: {_verification(status)} UTC")
    if status.other_looks:
        looks = ", ".join(map(_look_label, status.other_looks))
        show(f"Other looks at its items, before or since: {looks}")
    if status.stages:
        rows = []
        for stage in status.stages:
            rows.append([getattr(stage, column) for column in STAGE_COLUMNS])
        show()
        show_table(STAGE_COLUMNS, rows)
