"""Keeps a worker on the roll of live workers for as long as it takes work, and ends it when it does not.

`health`, `status` and the metrics all read that roll.
"""

import os
import socket
from contextlib import suppress
from typing import Any, NoReturn

from celery.worker import state
from redis import RedisError

from services import VERSION
from services.broker import WorkerInfo
from services.logging import log
from worker.app import cluster, settings
from worker.probe import Probe
from worker.supervisor import Supervisor

OFF_THE_ROLL_LEASES = 1
GIVE_UP_LEASES = 6
GIVE_UP_LEAST_SECONDS = 75.0  # Celery waits up to 32 s before it connects again, and 60 s for a new process


class Presence:
    def __init__(self, consumer: Any, gpus: list[str], probe: Probe, supervisor: Supervisor) -> None:
        self._probe = probe
        self._supervisor = supervisor
        self._is_leaving = False
        self.worker = WorkerInfo(
            name=consumer.hostname,
            host=socket.gethostname(),
            queues=[queue.name for queue in consumer.task_consumer.queues],
            slots=consumer.pool.num_processes,
            release=VERSION,
            store=cluster().store.url,
            gpus=gpus,
        )

    def tick(self) -> None:
        if self._is_leaving:  # it finishes its shards, and takes no more
            self.withdraw()
            return
        if self._is_busy():  # it asks for no message until it has a free process
            self._probe.forget()
        else:
            self._probe.send()

        deaf_seconds = self._probe.unanswered * settings.tick_seconds
        if deaf_seconds > max(GIVE_UP_LEASES * settings.lease_seconds, GIVE_UP_LEAST_SECONDS):
            self._give_up(deaf_seconds)
        if deaf_seconds > OFF_THE_ROLL_LEASES * settings.lease_seconds:
            self.withdraw()
        else:
            cluster().broker.announce(self.worker)

    def leave(self) -> None:
        self._is_leaving = True

    def withdraw(self) -> None:
        with suppress(RedisError):
            cluster().broker.withdraw(self.worker.name)

    def _is_busy(self) -> bool:
        """A task whose process was killed, and which Celery still counts, keeps nobody busy."""
        return len(state.active_requests) - self._supervisor.killed_tasks >= self.worker.slots

    def _give_up(self, deaf_seconds: float) -> NoReturn:
        """An orderly shutdown needs the very loop that is stuck. Leases bring the running shards back."""
        log.error("worker_takes_no_work", seconds=deaf_seconds, advice="It exits. Start it again.")
        self.withdraw()
        self._supervisor.kill_all()
        os._exit(1)
