"""`status`: all runs, or the stages of one."""

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import JsonFlag
from jobs.cli.outcome import raise_unless_published, require_published
from jobs.cli.progress import progress_display
from jobs.cli.terminal import show, show_json, show_table
from jobs.evidence.checks import Entry, read_checks, standing
from jobs.runtime.cluster import connect
from jobs.runtime.history import read_history
from jobs.runtime.runs import Generation, find_run, run_ids
from jobs.runtime.spec import short
from jobs.runtime.status import RunStatus, run_status
from services.errors import MAX_PROBLEMS_SHOWN, GateError, InputError, JobsError, UnreachableError
from services.settings import load_settings
from services.store import Store, open_store

if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster


def _wait(store: Store, run: str, cluster: "Cluster | None") -> None:
    generation = Generation.latest(store, run)
    if cluster and generation and store.exists(generation.active_key):
        from jobs.runtime.cluster.dispatch import Dispatcher
        from jobs.runtime.cluster.waiting import wait_for

        with progress_display() as watch:
            wait_for(Dispatcher(cluster, generation), watch)
    while run_status(store, run, cluster).state == "running":  # a local pool, in another process
        time.sleep(0.5)


def _exit_as_the_run_did(store: Store, status: RunStatus) -> None:
    generation = Generation.latest(store, status.run)
    ending = generation.ending() if generation else None
    if ending is None:
        raise JobsError(f"Run {short(status.run)} has not finished. {status.message}")
    raise_unless_published(status.run, ending)
    if reasons := require_published(store, status.run).run_file.unmet_gates:
        raise GateError("\n".join(["The report is published, but its evidence gate is not met:", *reasons]))


def _add_verification(status: RunStatus, store: Store, checks: dict[str, list[Entry]]) -> None:
    if last := standing(checks.get(status.run, [])):
        status.verification, status.verified = last.outcome, last.time
        if last.outcome != "passed":
            status.message = "\n".join(last.problems(store)[:MAX_PROBLEMS_SHOWN])


def _verification(status: RunStatus) -> str:
    return f"{status.verification} {status.verified:%Y-%m-%d %H:%M}" if status.verified else ""


def _show_all(statuses: list[RunStatus], store: Store) -> None:
    if not statuses:
        show(f"The store {store.url} has no runs.")
        return
    rows = []
    for each in statuses:
        submitted = f"{each.submitted:%Y-%m-%d %H:%M}" if each.submitted else ""
        note = each.message.partition("\n")[0]
        rows.append((short(each.run), each.job, each.state, submitted, _verification(each), note))
    show_table(["run", "job", "state", "submitted (UTC)", "verification", "note"], rows)


def _show_one(status: RunStatus) -> None:
    show(f"Run {status.run}\n{status.job}, generation {status.generation}: {status.state}")
    if status.message:
        show(status.message)
    if status.bundle:
        show(f"Bundle: {status.bundle}")
    if status.verified:
        show(f"Verification: {_verification(status)} UTC")
    if status.other_looks:
        looks = ", ".join(short(look.id) for look in status.other_looks)
        show(f"Other looks at its items, before or since: {looks}")
    if status.stages:
        columns = ["stage", "queue", "shards", "done", "running", "stalled", "failed"]
        show()
        show_table(columns, [[getattr(stage, column) for column in columns] for stage in status.stages])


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
    cluster, outage = None, None
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(connect(settings, store)) if settings.broker else None
        except UnreachableError as error:
            outage = error  # the store still knows what is done
        if run is None:
            statuses = store.each(lambda each: run_status(store, each, cluster), run_ids(store))
            statuses.sort(key=lambda each: each.submitted.timestamp() if each.submitted else 0)
        else:
            run = find_run(store, run)
            if wait:
                _wait(store, run, cluster)
            statuses = [run_status(store, run, cluster, with_stages=True)]
    checks = read_checks(store, run)
    for each in statuses:
        _add_verification(each, store, checks)
        if outage and each.state == "unknown":
            each.message = "It was given to workers, and the broker cannot be reached."
    if run is None:
        show_json(statuses) if as_json else _show_all(statuses, store)
    else:
        statuses[0].other_looks = read_history(store, run).earlier_looks
        show_json(statuses[0]) if as_json else _show_one(statuses[0])
    if outage and (run is None or statuses[0].state == "unknown"):
        raise outage
    if wait:
        _exit_as_the_run_did(store, statuses[0])
