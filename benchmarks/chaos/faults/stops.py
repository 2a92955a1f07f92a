"""Processes that are stopped, or that hang."""

import signal

import psutil

from benchmarks.chaos import trial as why
from benchmarks.chaos.arena import is_suspended
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import (
    a_pool_process,
    a_submitter,
    a_worker,
    certain,
    for_a_while,
    pick,
    send_signal,
)


@fault(2.5, excuses=(why.ATTEMPTS_SPENT,))
def suspend_pool_process(round):
    """SIGSTOP of a pool process, for good."""
    pid = a_pool_process(round)
    if pid is None:
        return None
    send_signal([pid], signal.SIGSTOP)
    round.suspended.add(pid)
    return certain


def _suspend(round, pid, name):
    """A process, and half the time its children too."""
    if name in round.lasting:
        return None
    pids = [pid]
    if round.choices.random() < 0.5:
        pids += [child.pid for child in psutil.Process(pid).children() if not is_suspended(child.pid)]
    send_signal(pids, signal.SIGSTOP)
    for_a_while(round, name, lambda: send_signal(pids, signal.SIGCONT), leases=2.5)
    return certain


@fault(2.5, "redis", (why.ATTEMPTS_SPENT,))
def suspend_worker(round):
    """SIGSTOP of a worker, for a while."""
    worker = a_worker(round)
    return worker and _suspend(round, worker.process.pid, worker)


@fault(1.5)
def suspend_submitter(round):
    """SIGSTOP of a submitter, for a while."""
    submitter = a_submitter(round)
    return submitter and _suspend(round, submitter.process.pid, submitter.process.pid)


@fault(1.5, excuses=(why.SERVER_AWAY,))
def suspend_server(round):
    """SIGSTOP of Redis or MinIO, for a while."""
    servers = [name for name in ("redis", "minio") if getattr(round.arena, name)]
    name = pick(round, [name for name in servers if name not in round.lasting])
    return name and _suspend(round, getattr(round.arena, name).process.pid, name)


@fault(2, excuses=(why.ATTEMPTS_SPENT,))
def hang_shard(round):
    """A shard hangs."""
    notes = round.arena.notes
    if (notes.folder / "hang").exists():
        return None
    hung_before = len(list(notes.folder.glob("hung-*")))
    notes.order("hang")
    return lambda: len(list(notes.folder.glob("hung-*"))) > hung_before
