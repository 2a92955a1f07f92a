"""The connection to Redis, and the roll of live workers. Nothing in Redis is needed to get a result."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import redis
from pydantic import BaseModel
from redis.backoff import NoBackoff
from redis.retry import Retry

from services.errors import InputError, UnreachableError
from services.logging import redact
from services.retries import Patience
from services.settings import Settings

T = TypeVar("T")

QUEUES = ("cpu", "gpu", "reduce")
_ROLL = "jobs:workers"


class WorkerInfo(BaseModel, frozen=True):
    name: str
    host: str
    queues: list[str]
    slots: int
    release: str
    store: str
    gpus: list[str]


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, redis.AuthenticationError):
        return False
    return isinstance(error, redis.ConnectionError | redis.TimeoutError)


class Broker:
    def __init__(self, settings: Settings) -> None:
        if settings.broker is None:
            raise InputError("This needs a broker. Set JOBS_BROKER, for example to redis://127.0.0.1:6379/0.")
        self.url = settings.broker
        self.settings = settings
        try:
            self._client = redis.Redis.from_url(
                self.url,
                decode_responses=True,
                socket_connect_timeout=3,
                socket_timeout=10,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise InputError("JOBS_BROKER is not a Redis URL. Percent-encode the password in it.") from None
        self.advice = f"The broker {redact(self.url)} cannot be reached. Check JOBS_BROKER."
        self._patience = Patience(settings.patience_seconds, _is_transient, self.advice)
        self._roll: list[WorkerInfo] = []
        self._roll_expires = 0.0

    def call(self, request: Callable[[Any], T]) -> T:
        """Make a request of the Redis client. It may be repeated, so it must be safe to repeat."""
        try:
            return self._patience.call(lambda: request(self._client))
        except redis.RedisError as error:
            raise UnreachableError(f"{self.advice} ({error})") from error

    def close(self) -> None:
        self._client.close()

    def take_turn(self, name: str, seconds: float) -> bool:
        """A lock that is never released: of all who ask, one gets it in each period."""
        key = f"jobs:turn:{name}"
        return bool(self.call(lambda client: client.set(key, 1, nx=True, px=int(seconds * 1000))))

    def announce(self, worker: WorkerInfo) -> None:
        key, lease = f"{_ROLL}:{worker.name}", int(self.settings.lease_seconds * 1000)
        self.call(
            lambda client: (
                client.pipeline().set(key, worker.model_dump_json(), px=lease).sadd(_ROLL, key).execute()
            )
        )

    def withdraw(self, name: str) -> None:
        self._client.delete(f"{_ROLL}:{name}")  # one try: a worker on its way out must not wait

    def workers(self) -> list[WorkerInfo]:
        """The live workers, as of at most a second ago."""
        if time.monotonic() >= self._roll_expires:
            keys = sorted(self.call(lambda client: client.smembers(_ROLL)))
            values = self.call(lambda client: client.mget(keys)) if keys else []
            if gone := [key for key, value in zip(keys, values, strict=True) if value is None]:
                self.call(lambda client: client.srem(_ROLL, *gone))
            self._roll = [WorkerInfo.model_validate_json(value) for value in values if value]
            self._roll_expires = time.monotonic() + min(1.0, self.settings.tick_seconds)
        return self._roll

    def slots(self, queue: str) -> int:
        return sum(worker.slots for worker in self.workers() if queue in worker.queues)

    def depth(self, queue: str) -> int:
        return int(self.call(lambda client: client.llen(queue)))
