"""Stops a shard that has run for too long, or whose run has ended.

It watches from the worker's main process, since a shard that hangs in native code heeds no signal but a
kill. Celery then replaces the killed process.
"""

import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from celery.worker import state

from jobs.runtime.cluster.dispatch import Dispatcher
from jobs.runtime.runs import Generation
from jobs.runtime.shards import Fault
from services.board import Ticket
from services.logging import log
from services.queue import WORK_TASK
from worker.app import cluster, settings


@dataclass
class _Watch:
    """What earlier ticks saw of one running task."""

    position: int | None
    since: float  # when it reached that shard, by this process's own clock
    has_run_ended: bool = False
    is_stopped: bool = False


class Supervisor:
    def __init__(self) -> None:
        self._watches: dict[str, _Watch] = {}
        self.stopped_tasks = 0

    def tick(self) -> None:
        tasks = [task for task in state.active_requests.copy() if task.type == WORK_TASK]
        running = {task.id for task in tasks}
        self._watches = {name: watch for name, watch in self._watches.items() if name in running}
        self.stopped_tasks = sum(watch.is_stopped for watch in self._watches.values())
        for task in tasks:
            self._check(task)

    def _check(self, task: Any) -> None:
        message = task.kwargs
        generation = Generation(cluster().store, message["run"], message["generation"], message["job"])
        dispatcher = Dispatcher(cluster(), generation)
        ticket = Ticket.parse(message["ticket"])
        position = dispatcher.board.position_of(ticket)

        watch = self._watches.setdefault(task.id, _Watch(position, time.monotonic()))
        if watch.is_stopped:
            return
        if position is not None and position != watch.position:
            watch.position = position
            watch.since = time.monotonic()

        if watch.has_run_ended:  # it has had a tick to finish by itself, which keeps its model loaded
            _stop(task, watch, "its run has ended")
        elif time.monotonic() - watch.since > settings.shard_seconds:
            _stop(task, watch, "it ran past the time limit")
            if position is not None:
                dispatcher.settle(ticket, position, Fault.timeout(settings.shard_seconds))
        elif dispatcher.board.glance().ending:
            watch.has_run_ended = True


def _stop(task: Any, watch: _Watch, reason: str) -> None:
    watch.is_stopped = True
    if task not in state.active_requests:  # it has just finished, and its process may have other work
        return
    log.warning("shard_stopped", run=task.kwargs["run"], ticket=task.kwargs["ticket"], reason=reason)
    with suppress(ProcessLookupError):
        os.kill(task.worker_pid, signal.SIGKILL)
