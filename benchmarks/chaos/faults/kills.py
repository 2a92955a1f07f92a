"""Processes and servers that are killed."""

import signal

from benchmarks.chaos import trial as why
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import (
    a_pool_process,
    a_submitter,
    a_worker,
    certain,
    for_a_while,
    send_signal,
    set_trap,
)

REDUCER_TRAPS = [
    "kill-after@runs+*+stages+*",
    "kill-before@bundles+*",
    "kill-after@bundles+*+sum.json",
    "kill-before@commits+*",
    "kill-after@commits+*",
]


@fault(3, excuses=(why.ATTEMPTS_SPENT,))
def kill_pool_process(round):
    """SIGKILL of a pool process."""
    pid = a_pool_process(round)
    if pid is None:
        return None
    send_signal([pid], signal.SIGKILL)
    return certain


def _end_worker(round, number):
    worker = a_worker(round)
    if worker is None:
        return None
    round.arena.told_to_end.add(worker.process.pid)
    round.must_end.add(worker.process.pid)
    worker.process.send_signal(number)
    return certain


@fault(1.5, "redis", (why.ATTEMPTS_SPENT,))
def kill_worker(round):
    """SIGKILL of a worker."""
    return _end_worker(round, signal.SIGKILL)


@fault(1, "redis")
def terminate_worker(round):
    """SIGTERM or SIGHUP to a worker."""
    return _end_worker(round, round.choices.choice([signal.SIGTERM, signal.SIGHUP]))


@fault(2, excuses=(why.KILLED, why.ATTEMPTS_SPENT))
def kill_reducer(round):
    """SIGKILL of the reducer at a chosen write."""
    return set_trap(round, round.choices.choice(REDUCER_TRAPS))


@fault(2, excuses=(why.KILLED,))
def kill_submitter(round):
    """SIGKILL or SIGTERM to a submitter."""
    submitter = a_submitter(round)
    if submitter is None:
        return None
    submitter.process.send_signal(round.choices.choice([signal.SIGKILL, signal.SIGTERM]))
    return certain


def _restart(round, name, leases):
    server = getattr(round.arena, name)
    if name in round.lasting:
        return None
    server.kill()
    for_a_while(round, name, server.start, leases)
    return certain


@fault(2, "redis", (why.SERVER_AWAY,))
def restart_redis(round):
    """Redis killed, and started again empty."""
    return _restart(round, "redis", leases=1.5)


@fault(1, "minio", (why.SERVER_AWAY,))
def restart_minio(round):
    """MinIO killed, and started again."""
    return _restart(round, "minio", leases=3.5)
