"""Scheduled re-verification.

Beat asks for a sweep. The sweep lists the bundles that are due, the stalest first, and starts a chain in
which each check sends the next. So checks take turns with shards on the `cpu` queue, and never flood it.
"""

from datetime import timedelta
from typing import Any

from jobs.evidence.checks import check_and_record, published_runs
from jobs.evidence.request import Request
from services.errors import JobsError, MismatchError, UnreachableError
from services.logging import log
from worker.app import app, cluster, settings

SWEEP_TASK, VERIFY_TASK = "jobs.sweep", "jobs.verify"
DUE_LIST = "jobs:due-for-verification"
DUE_AFTER = 0.5  # of the interval. The rest is left for the sweep, the queue and the check itself.

sweep_seconds = min(settings.verify_seconds / 8, 300)
app.conf.beat_schedule = {
    "re-verify": {"task": SWEEP_TASK, "schedule": sweep_seconds, "options": {"expires": 2 * sweep_seconds}}
}


def _send_next() -> None:
    broker = cluster().broker
    while run := broker.call(lambda client: client.lpop(DUE_LIST)):
        # A check that is still running has left no record yet, and so looks due.
        if broker.take_turn(f"verify:{run}", settings.verify_seconds * DUE_AFTER / 2):
            app.send_task(VERIFY_TASK, kwargs={"run": run}, queue="cpu")
            return


@app.task(name=SWEEP_TASK, throws=(JobsError,), time_limit=settings.shard_seconds)  # type: ignore[untyped-decorator]
def sweep() -> None:
    try:
        due = _due_runs()
    except UnreachableError as error:
        log.warning("bundles_not_checked", error=str(error))
        return
    if not due:
        return

    def replace_list(client: Any) -> None:
        pipeline = client.pipeline()
        pipeline.delete(DUE_LIST)
        pipeline.rpush(DUE_LIST, *due)
        pipeline.execute()

    cluster().broker.call(replace_list)
    if not cluster().queues.holds_task("cpu", VERIFY_TASK):
        _send_next()


def _due_runs() -> list[str]:
    store = cluster().store
    stale = store.now() - timedelta(seconds=settings.verify_seconds * DUE_AFTER)
    due = []
    for run, checked in published_runs(store, settings.verify_depth):
        if checked is None or checked < stale:
            due.append(run)
    return due


@app.task(name=VERIFY_TASK, throws=(JobsError,), time_limit=settings.shard_seconds)  # type: ignore[untyped-decorator]
def verify(run: str) -> str:
    try:
        verdict = check_and_record(
            cluster().store, run, Request(depth=settings.verify_depth, unattended=True)
        )
    finally:
        _send_next()
    tell = log.info if verdict.outcome == "passed" else log.error
    tell(
        "bundle_checked", run=run, outcome=verdict.outcome, depth=verdict.depth, problems=verdict.problems[:5]
    )
    if verdict.outcome == "failed":
        raise MismatchError(verdict.problems[0])  # so that Flower shows a failed task
    return verdict.outcome
