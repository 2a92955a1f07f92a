"""A shard's key, its stored result, and computing one. Both engines go through here."""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import structlog
from pydantic import BaseModel, JsonValue

from jobs.runtime.job import Queue, Stage, UnsuitableWorkerError
from jobs.runtime.runs import Attempt, ResubmitError
from services.blobs import Blobs, LostBlobError
from services.digests import Digest, digest_bytes, digest_json
from services.errors import JobsError, UnreachableError, error_for
from services.logging import log, redact
from services.records import create_record
from services.store import Store


class Shard(BaseModel, frozen=True):
    key: Digest
    label: str
    arguments: dict[str, JsonValue]


class StagePlan(BaseModel, frozen=True):
    """The shards of one stage of one run. Messages refer to it, so they need carry no data."""

    position: int
    stage: str
    version: int
    queue: Queue
    shards: list[Shard]

    @classmethod
    def of(cls, position: int, stage: Stage[Any, Any], arguments: Sequence[BaseModel], scope: str) -> Self:
        """`scope` tells generations apart, for the stages whose results must not be shared."""
        shards = []
        for index, each in enumerate(arguments, start=1):
            plain = each.model_dump(mode="json")
            key = digest_json([stage.name, stage.version, scope if stage.once_per_run else None, plain])
            detail = f" ({stage.label(each)})" if stage.label else ""
            shards.append(Shard(key=key, label=f"Shard {index} of {stage.name}{detail}", arguments=plain))
        return cls(
            position=position, stage=stage.name, version=stage.version, queue=stage.queue, shards=shards
        )

    @cached_property
    def name(self) -> str:
        keys = "".join(shard.key for shard in self.shards)
        return f"{self.position:03}-{digest_bytes(keys.encode())[:16]}"


class Result(BaseModel, frozen=True):
    value: JsonValue
    blobs: list[Digest]  # those that the shard wrote
    seconds: float


def results_prefix(stage: str) -> str:
    return f"results/{stage}/"


def result_key(stage: str, shard: Shard) -> str:
    return results_prefix(stage) + shard.key


@dataclass(frozen=True)
class Fault:
    """Why a shard gave no result, in a form that can cross from one process to another."""

    kind: Literal["refused", "crashed", "lost_blob", "unsuitable", "unreachable"]
    message: str
    exit_code: int = 1
    traceback: str = ""
    resubmit: bool = False

    @classmethod
    def of(cls, error: Exception) -> Self:
        message, trace = redact(str(error)), redact("".join(traceback.format_exception(error)))
        if isinstance(error, LostBlobError):
            return cls("lost_blob", message)
        if isinstance(error, UnsuitableWorkerError):
            return cls("unsuitable", message)
        if isinstance(error, UnreachableError):
            return cls("unreachable", message, error.exit_code)
        if isinstance(error, JobsError):
            return cls("refused", message, error.exit_code, trace, resubmit=isinstance(error, ResubmitError))
        return cls("crashed", f"{type(error).__name__}: {message}", traceback=trace)

    def attempt(self, label: str) -> Attempt:
        return Attempt(shard=label, error=self.message, traceback=self.traceback)

    def error(self) -> JobsError:
        return ResubmitError(self.message) if self.resubmit else error_for(self.exit_code, self.message)


def compute_shard(store: Store, blobs: Blobs, stage: Stage[Any, Any], shard: Shard) -> Fault | None:
    """Compute a shard and store its result, unless it has one. A repeat is harmless."""
    key = result_key(stage.name, shard)
    with structlog.contextvars.bound_contextvars(stage=stage.name, shard=shard.key):
        try:
            if store.exists(key):
                return None
            blobs.written.clear()
            started = time.perf_counter()
            value = stage.compute(stage.arguments.model_validate(shard.arguments), blobs)
            seconds = time.perf_counter() - started
            result = Result(value=value.model_dump(mode="json"), blobs=blobs.written, seconds=seconds)
            create_record(store, key, result, durable=False)
        except Exception as error:
            fault = Fault.of(error)
            log.info("shard_failed", kind=fault.kind, error=fault.message)
            return fault
        log.info("shard_computed", seconds=round(seconds, 3))
        return None
