"""What a worker's main process does on a timer: say that it is alive, and reconcile the runs.

These are threads and not tasks, because a task would wait on a queue behind the very shards it tends.
"""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import signals
from redis import RedisError

from services import VERSION
from services.broker import WorkerInfo
from services.errors import UnreachableError
from services.logging import log
from worker.app import cluster, settings


def _every_tick(action: Callable[[], None], stop: threading.Event) -> None:
    def repeat() -> None:
        while not stop.is_set():
            try:
                action()
            except UnreachableError as error:
                log.warning("timer_skipped", error=str(error))
            except Exception:
                log.exception("timer_failed")
            stop.wait(settings.tick_seconds)

    threading.Thread(target=repeat, daemon=True).start()


def install(gpus: list[str]) -> None:
    stop = threading.Event()

    def on_ready(sender: Any, **_: object) -> None:
        worker = WorkerInfo(
            name=sender.hostname,
            host=socket.gethostname(),
            queues=[queue.name for queue in sender.task_consumer.queues],
            slots=sender.pool.num_processes,
            release=VERSION,
            store=cluster().store.url,
            gpus=gpus,
        )
        log.info("worker_ready", **worker.model_dump())
        _every_tick(lambda: cluster().broker.announce(worker), stop)
        _every_tick(cluster().reconcile_all, stop)

    def on_shutdown(sender: Any, **_: object) -> None:
        stop.set()
        with suppress(RedisError):
            cluster().broker.withdraw(sender.hostname)

    signals.worker_ready.connect(on_ready, weak=False)
    signals.worker_shutdown.connect(on_shutdown, weak=False)
