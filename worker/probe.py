"""Finds out whether this worker still takes messages.

A worker can be alive, and in touch with Redis, while its consumer is stuck. So it sends itself a small
message on each tick, which arrives by the same request to Redis as its work does.
"""

import uuid
from typing import Any

from celery import bootsteps
from kombu.entity import Queue
from kombu.exceptions import OperationalError
from redis import RedisError

from services.errors import UnreachableError
from worker.app import app, cluster, settings

KEPT_LEASES = 10  # so a killed worker leaves no queue behind


class Probe:
    def __init__(self) -> None:
        self._name = f"jobs:probe:{uuid.uuid4().hex}"
        self.unanswered = 0  # probes that Redis has taken since one last arrived

    def send(self) -> None:
        name = self._name
        broker = cluster().broker
        self.unanswered += 1  # first, since the answer may come before `publish` returns
        try:
            if not broker.depth(name):
                with app.producer_or_acquire() as producer:
                    producer.publish({}, exchange="", routing_key=name)
                broker.call(lambda client: client.expire(name, round(KEPT_LEASES * settings.lease_seconds)))
        except UnreachableError:
            self.forget()  # while Redis is away, nobody takes messages
            raise
        except (OperationalError, RedisError) as error:
            self.forget()
            raise UnreachableError(f"{broker.advice} ({error})") from error

    def forget(self, *_: object) -> None:
        self.unanswered = 0

    def listen(self) -> None:
        """Call it before the worker starts. Celery repeats the step each time that it connects."""
        probe = self

        class ListenForProbes(bootsteps.StartStopStep):  # type: ignore[misc]
            requires = ("celery.worker.consumer.tasks:Tasks",)

            def start(self, consumer: Any) -> None:
                channel = consumer.task_consumer.channel
                queue = Queue(probe._name, no_declare=True)  # type: ignore[no-untyped-call]
                listener = app.amqp.Consumer(channel, [queue], on_message=probe.forget, no_ack=True)
                listener.consume()

        app.steps["consumer"].add(ListenForProbes)
