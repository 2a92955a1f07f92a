"""The Celery application and its tasks. They are thin: the work is in `jobs.runtime.cluster`."""

import logging
import os
from functools import cache
from typing import Any

from billiard.util import get_logger
from celery import bootsteps, signals
from celery.utils.log import current_process_index

from jobs.runtime.cluster.dispatch import Cluster
from jobs.runtime.cluster.work import handle
from jobs.runtime.generations import Generation
from services.board import Ticket
from services.celery_app import celery_app
from services.errors import JobsError
from services.logging import configure_logging
from services.queue import WORK_TASK
from services.settings import load_settings
from services.store import open_store

GPUS_VARIABLE = "HOLDOUT_WORKER_GPUS"  # how a worker tells its processes which GPUs to share out

settings = load_settings()
app = celery_app(settings)
app.conf.update(
    imports=["worker.reverify"],
    # A late acknowledgement brings a dead worker's task back only after the visibility timeout, and runs
    # a longer task again and again. So acknowledge early, and leave recovery to leases.
    task_acks_late=False,
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    worker_pool_start_method="spawn",  # forking after a torch operation hangs
    worker_proc_alive_timeout=60,
    worker_lost_wait=0.5,  # Celery keeps a killed process's place this long, for a result that nobody reads
    # It cancels only unacknowledged tasks, so none of ours. Left off, it warns at every lost connection.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_enable_prefetch_count_reduction=False,  # nothing is prefetched
    worker_send_task_events=True,  # for Flower
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,  # such as a replica that has not been promoted yet
)


class _LeaveMessagesToLeases(bootsteps.StartStopStep):  # type: ignore[misc]
    """On a broken connection kombu tries to put messages back, fails, and dumps them in a file in TMPDIR."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        consumer.task_consumer.channel.do_restore = False


app.steps["consumer"].add(_LeaveMessagesToLeases)


@cache
def cluster() -> Cluster:
    """This process's connections, opened on first use."""
    return Cluster(settings, open_store(settings))


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _set_up_logging(loglevel: int | None = None, **_: object) -> None:
    configure_logging(loglevel or logging.WARNING, as_json=True)
    logging.getLogger("jobs").setLevel(logging.INFO)  # Celery's own lines at this level only repeat ours
    get_logger().propagate = True  # or else the pool reports a killed process in plain text


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _take_one_gpu(**_: object) -> None:
    if gpus := os.environ.get(GPUS_VARIABLE):
        devices = gpus.split(",")
        os.environ["CUDA_VISIBLE_DEVICES"] = devices[(current_process_index(base=0) or 0) % len(devices)]


@app.task(name=WORK_TASK, throws=(JobsError,))  # type: ignore[untyped-decorator]
def work(job: str, run: str, generation: int, ticket: str) -> None:
    fault = handle(cluster(), Generation(cluster().store, run, generation, job), Ticket.parse(ticket))
    if fault and fault.kind in ("refused", "crashed"):
        raise JobsError(fault.message)  # it is settled already; this only marks the task as failed in Flower
