"""Stops a shard that has run for too long or whose run has ended, and kills a process that is suspended.

It watches from the worker's main process, since a shard that hangs in native code heeds no signal but a
kill. Celery then replaces the killed process.
"""

import os
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from celery.worker import state

from jobs.runtime.cluster.dispatch import Dispatcher
from jobs.runtime.generations import Generation
from jobs.runtime.shards import Fault
from services.board import Ticket
from services.logging import log
from services.queue import WORK_TASK
from services.signals import is_stopped
from worker.app import cluster, settings


@dataclass
class _Watch:
    """What earlier ticks saw of one running task."""

    position: int | None
    since: float  # when it reached that shard, by this process's own clock
    has_run_ended: bool = False
    is_killed: bool = False


class Supervisor:
    def __init__(self, pool: Any) -> None:
        self._pool = pool
        self._watches: dict[str, _Watch] = {}
        self._suspended_ticks: Counter[int] = Counter()  # by process id
        self.killed_tasks = 0  # that Celery still counts as running

    def check_processes(self) -> None:
        """Kill a process that has been suspended for a lease. Celery would keep its place for ever.

        It counts ticks and not time, so a worker that was suspended as a whole loses nothing.
        """
        ticks: Counter[int] = Counter()
        for pid in self._processes():
            if is_stopped(pid):
                ticks[pid] = self._suspended_ticks[pid] + 1
        self._suspended_ticks = ticks
        for pid, count in ticks.items():
            if count * settings.tick_seconds > settings.lease_seconds:
                log.warning("suspended_process_killed", pid=pid)
                self._kill(pid)

    def check_shards(self) -> None:
        tasks = [task for task in state.active_requests.copy() if task.type == WORK_TASK]
        running = {task.id for task in tasks}
        self._watches = {name: watch for name, watch in self._watches.items() if name in running}
        self.killed_tasks = sum(watch.is_killed for watch in self._watches.values())
        for task in tasks:
            self._check(task)

    def kill_all(self) -> None:
        for pid in self._processes():
            self._kill(pid)

    def _check(self, task: Any) -> None:
        message = task.kwargs
        generation = Generation(cluster().store, message["run"], message["generation"], message["job"])
        dispatcher = Dispatcher(cluster(), generation)
        ticket = Ticket.parse(message["ticket"])
        position = dispatcher.board.position_of(ticket)

        watch = self._watches.setdefault(task.id, _Watch(position, time.monotonic()))
        if watch.is_killed:
            return
        if position is not None and position != watch.position:
            watch.position = position
            watch.since = time.monotonic()

        if watch.has_run_ended:  # it has had a tick to finish by itself, which keeps its model loaded
            self._stop(task, watch, "its run has ended")
        elif time.monotonic() - watch.since > settings.shard_seconds:
            was_running = self._stop(task, watch, "it ran past the time limit")
            if was_running and position is not None:
                dispatcher.settle(ticket, position, Fault.timeout(settings.shard_seconds))
        elif position is None:
            # A closed board lists no ticket. Redis may also have been wiped since, so the store is asked.
            watch.has_run_ended = bool(dispatcher.board.glance().ending or generation.ending())

    def _stop(self, task: Any, watch: _Watch, reason: str) -> bool:
        watch.is_killed = True
        if task not in state.active_requests:  # it has just finished, and its process may have other work
            return False
        log.warning("shard_stopped", run=task.kwargs["run"], ticket=task.kwargs["ticket"], reason=reason)
        self._kill(task.worker_pid)
        return True

    def _processes(self) -> list[int]:
        try:
            pids = self._pool.info["processes"]
        except AttributeError:  # the worker is on its way out, and its pool has gone
            return []
        return [pid for pid in pids if pid]  # one that is starting has no id yet

    def _kill(self, pid: int) -> None:
        if pid in self._processes():  # the id of a process that has died may be a stranger's by now
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
