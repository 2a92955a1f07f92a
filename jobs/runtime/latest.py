"""The last few runs of each job, in one request however old the store is.

The index `latest-JOB` is only a hint, for explaining why work is repeated. It is not checked against a
listing, so it may lack a run that raced with another, or that release 0.1.0 has added since.
"""

from pydantic import BaseModel

from jobs.runtime.ledger import look_key
from jobs.runtime.ledger_index import Ledger
from services.indexes import read_index, save_index
from services.store import Store

KEPT = 8


class _Latest(BaseModel, frozen=True):
    runs: list[str]


def latest_runs(store: Store, job: str) -> list[str]:
    """The ids of the job's most recently submitted runs, newest first. This writes nothing."""
    index = read_index(store, f"latest-{job}", _Latest)
    if index:
        return index.runs
    return _from_ledger(Ledger(store), job)


def note_submission(store: Store, job: str, run: str) -> None:
    others = [other for other in latest_runs(store, job) if other != run]
    save_index(store, f"latest-{job}", _Latest(runs=[run, *others][:KEPT]))


def rebuild_latest(store: Store, ledger: Ledger) -> None:
    jobs = {outline.job for outline in ledger.outlines.values()}
    for job in sorted(jobs):
        if runs := _from_ledger(ledger, job):
            save_index(store, f"latest-{job}", _Latest(runs=runs))


def _from_ledger(ledger: Ledger, job: str) -> list[str]:
    run_prefix = look_key("run", "")
    dated = []
    for key, outline in ledger.outlines.items():
        if outline.job == job and key.startswith(run_prefix):
            dated.append((outline.time, key.removeprefix(run_prefix)))
    dated.sort(reverse=True)
    return [run for _, run in dated[:KEPT]]
