"""Sending Celery messages. Tasks go by name, and carry only references to what is in the store."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kombu.exceptions import OperationalError
from redis import RedisError

from services.board import Ticket
from services.broker import Broker
from services.celery_app import celery_app
from services.logging import log

WORK_TASK = "jobs.work"
SEND_TRIES = 2  # the second has a new connection. A message that arrives twice is dropped.

Address = tuple[str, int, str]  # a message's run, generation and ticket


class Queues:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._app = celery_app(broker.settings)

    def close(self) -> None:
        self._app.close()

    def send(self, job: str, run: str, generation: int, ticket: Ticket) -> None:
        summary = f"run {run}"
        if ticket.stop:
            summary += f", shards {ticket.start + 1} to {ticket.stop}"
        for _ in range(SEND_TRIES):
            try:
                self._app.send_task(
                    WORK_TASK,
                    kwargs={"job": job, "run": run, "generation": generation, "ticket": str(ticket)},
                    queue=ticket.queue,
                    shadow=f"{job}.{ticket.stage}",  # the name that Flower shows
                    kwargsrepr=summary,
                    headers={"ticket": [run, generation, str(ticket)]},
                )
            except (OperationalError, RedisError) as error:
                reason = str(error)
            else:
                return
        # Its marker will expire, and the reconciler will send it again.
        log.warning("message_not_sent", run=run, ticket=str(ticket), error=reason)

    def _headers(self, queue: str) -> Iterator[dict[str, Any]]:
        """Those of each message on the queue. Windows keep a queue short enough to read."""
        for message in self._broker.call(lambda client: client.lrange(queue, 0, -1)):
            with suppress(ValueError, LookupError, TypeError):  # not one of Celery's
                yield dict(json.loads(message)["headers"])

    def holds_task(self, queue: str, task: str) -> bool:
        return any(headers.get("task") == task for headers in self._headers(queue))

    def queued(self, queue: str) -> set[Address]:
        return {tuple(headers["ticket"]) for headers in self._headers(queue) if "ticket" in headers}
