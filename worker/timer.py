"""What a worker's main process does on a timer: say that it takes work, watch its shards, and mend runs.

These are threads and not tasks, because a task would wait on a queue behind the very shards it tends.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

from celery import signals

from services.errors import UnreachableError
from services.logging import log
from services.scratch import remove_abandoned
from worker.app import cluster, settings
from worker.presence import Presence
from worker.probe import Probe
from worker.supervisor import Supervisor

POOL_LOOK_SECONDS = 0.5


def _every_tick(action: Callable[[], None]) -> None:
    """The thread lasts as long as the process, so that a worker on its way out still watches its shards."""

    def repeat() -> None:
        while True:
            try:
                action()
            except UnreachableError as error:
                log.warning("timer_skipped", error=str(error))
            except Exception:
                log.exception("timer_failed")
            time.sleep(settings.tick_seconds)

    threading.Thread(target=repeat, daemon=True).start()


def install(gpus: list[str]) -> None:
    probe = Probe()
    probe.listen()

    def on_ready(sender: Any, **_: object) -> None:
        supervisor = Supervisor(sender.pool)
        presence = Presence(sender, gpus, probe, supervisor)

        def on_signal(**_: object) -> None:
            presence.leave()

        def on_exit(**_: object) -> None:
            presence.leave()
            presence.withdraw()
            remove_abandoned()

        signals.worker_shutting_down.connect(on_signal, weak=False)
        signals.worker_shutdown.connect(on_exit, weak=False)
        # Celery frees a killed process's place only when it next looks, which is every five seconds.
        sender.timer.call_repeatedly(POOL_LOOK_SECONDS, sender.pool.maintain_pool)
        _every_tick(presence.tick)
        _every_tick(supervisor.check_shards)
        _every_tick(supervisor.check_processes)
        _every_tick(remove_abandoned)
        _every_tick(cluster().reconcile_all)
        log.info("worker_ready", **presence.worker.model_dump())

    signals.worker_ready.connect(on_ready, weak=False)
