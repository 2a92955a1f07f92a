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
CONNECT_SECONDS = 3
MALFORMED_URL = "JOBS_BROKER is not a Redis URL. Percent-encode the password in it."
_ROLL = "jobs:workers"

# By a piece of the server's own text, which is the same inside a script or a transaction.
_REFUSALS = {
    "read only replica": "It is a read-only replica. Promote it, or name the primary",
    "MASTER is down": "It is a replica that has lost its primary. Promote it, or name the primary",
    "used memory > 'maxmemory'": "It is out of memory. Raise its maxmemory",
    "MISCONF": "It cannot write to its disk. Make room there",
    "NOREPLICAS": "It takes no write until its replicas are back",
    "BUSY Redis": "It is busy with another client's script",
}


class WorkerInfo(BaseModel, frozen=True):
    name: str
    host: str
    queues: list[str]
    slots: int
    release: str
    store: str
    gpus: list[str]


def _refusal(error: BaseException) -> str | None:
    """The advice for an answer that means "not now". redis-py has classes for only some of them."""
    if not isinstance(error, redis.ResponseError):
        return None
    for sign, advice in _REFUSALS.items():
        if sign in str(error):
            return advice
    return None


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, redis.AuthenticationError):
        return False
    # While Redis loads its data, its answer is a ConnectionError too.
    return isinstance(error, redis.ConnectionError | redis.TimeoutError)


def _read_roll(client: Any) -> list[WorkerInfo]:
    """The workers whose entries have not expired. The others are struck off."""
    keys = sorted(client.smembers(_ROLL))
    entries = client.mget(keys) if keys else []
    workers = []
    for key, entry in zip(keys, entries, strict=True):
        if entry is None:
            client.srem(_ROLL, key)
        else:
            workers.append(WorkerInfo.model_validate_json(entry))
    return workers


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.url = settings.require_broker()
        self.settings = settings
        try:
            self._client = redis.Redis.from_url(
                self.url,
                decode_responses=True,
                socket_connect_timeout=CONNECT_SECONDS,
                socket_timeout=settings.answer_seconds,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise InputError(MALFORMED_URL) from None
        self.advice = f"The broker {redact(self.url)} cannot be reached. Check JOBS_BROKER."
        self._patience = Patience(settings.patience_seconds, _is_transient, self.advice)
        self._roll: list[WorkerInfo] = []
        self._roll_expires = 0.0

    def call(self, request: Callable[[Any], T]) -> T:
        """Make a request of the Redis client. It may be repeated, so it must be safe to repeat."""
        try:
            return self._patience.call(lambda: self._try(request))
        except redis.RedisError as error:
            raise UnreachableError(f"{self.advice} ({error})") from error

    def _try(self, request: Callable[[Any], T]) -> T:
        try:
            return request(self._client)
        except redis.ResponseError as error:
            advice = _refusal(error)
            if advice is None:
                raise
            # After a failover the address leads to the new primary, but an open connection does not.
            self._client.connection_pool.disconnect(inuse_connections=False)
            raise redis.ConnectionError(advice) from error

    def close(self) -> None:
        self._client.close()

    def take_turn(self, name: str, seconds: float) -> bool:
        """A lock that is never released: of all who ask, one gets it in each period."""
        key = f"jobs:turn:{name}"
        return bool(self.call(lambda client: client.set(key, 1, nx=True, px=int(seconds * 1000))))

    def announce(self, worker: WorkerInfo) -> None:
        key = f"{_ROLL}:{worker.name}"
        lease = int(self.settings.lease_seconds * 1000)

        def request(client: Any) -> None:
            together = client.pipeline()
            together.set(key, worker.model_dump_json(), px=lease)
            together.sadd(_ROLL, key)
            together.execute()

        self.call(request)

    def withdraw(self, name: str) -> None:
        self._client.delete(f"{_ROLL}:{name}")  # one try: a worker on its way out must not wait

    def workers(self) -> list[WorkerInfo]:
        """The live workers, as of at most a second ago."""
        if time.monotonic() >= self._roll_expires:
            self._roll = self.call(_read_roll)
            self._roll_expires = time.monotonic() + min(1.0, self.settings.tick_seconds)
        return self._roll

    def slots(self, queue: str) -> int:
        return sum(worker.slots for worker in self.workers() if queue in worker.queues)

    def depth(self, queue: str) -> int:
        return int(self.call(lambda client: client.llen(queue)))
