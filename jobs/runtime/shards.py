"""Names shards, their results and their faults, for both engines.

A shard's key is the hash of its stage's name and version and of its own arguments. So any run that plans
the same shard finds its result.
"""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, JsonValue

from jobs.runtime.generations import Attempt
from jobs.runtime.job import Queue, Stage, UnsuitableWorkerError
from jobs.runtime.runs import ResubmitError
from services.blobs import LostBlobError
from services.digests import Digest, digest_bytes, digest_json
from services.errors import JobsError, UnreachableError, error_for
from services.logging import redact
from services.scratch import ScratchFullError, is_disk_full


class Shard(BaseModel, frozen=True):
    key: Digest
    label: str  # what messages call it
    arguments: dict[str, JsonValue]


class StagePlan(BaseModel, frozen=True):
    """The shards of one stage of one run. Messages refer to it, so they need carry no data."""

    position: int  # among the run's stages, from 0
    stage: str
    version: int
    queue: Queue
    shards: list[Shard]

    @classmethod
    def of(cls, position: int, stage: Stage[Any, Any], arguments: Sequence[BaseModel], scope: str) -> Self:
        """Plan one shard for each of `arguments`.

        `scope` tells generations apart. It enters the keys of a stage whose results must not be shared.
        """
        key_scope = scope if stage.once_per_run else None
        shards = []
        for number, shard_arguments in enumerate(arguments, start=1):
            as_json = shard_arguments.model_dump(mode="json")
            key = digest_json([stage.name, stage.version, key_scope, as_json])
            label = f"Shard {number} of {stage.name}"
            if stage.label:
                label += f" ({stage.label(shard_arguments)})"
            shards.append(Shard(key=key, label=label, arguments=as_json))
        return cls(
            position=position,
            stage=stage.name,
            version=stage.version,
            queue=stage.queue,
            shards=shards,
        )

    @cached_property
    def name(self) -> str:
        """The plan's name in the store. A stage that is planned anew with other shards gets another."""
        keys = "".join(shard.key for shard in self.shards)
        digest = digest_bytes(keys.encode())
        return f"{self.position:03}-{digest[:16]}"


class Result(BaseModel, frozen=True):
    """The record of a computed shard. It is written once."""

    value: JsonValue
    blobs: list[Digest]  # those that the shard wrote
    seconds: float


def results_prefix(stage: str) -> str:
    return f"results/{stage}/"


def result_key(stage: str, shard: Shard) -> str:
    return results_prefix(stage) + shard.key


@dataclass(frozen=True)
class Fault:
    """Why a shard gave no result, in a form that can cross from one process to another.

    Its kind decides what follows:

    refused       the shard found bad input or a full disk, so the run fails at once
    crashed       a bug, or a dead process: the shard is tried again, up to a limit
    lost_blob     a blob is missing or corrupt: the shard that made it is computed again
    unsuitable    this worker must not compute it; no attempt is counted
    unreachable   the store or the broker is away; no attempt is counted
    """

    kind: Literal["refused", "crashed", "lost_blob", "unsuitable", "unreachable"]
    message: str
    exit_code: int = 1
    traceback: str = ""
    resubmit: bool = False

    @classmethod
    def of(cls, error: Exception) -> Self:
        if is_disk_full(error):  # the store names its own faults, and work writes nowhere else
            return cls("refused", str(ScratchFullError()))
        message = redact(str(error))
        if isinstance(error, LostBlobError):
            return cls("lost_blob", message)
        if isinstance(error, UnsuitableWorkerError):
            return cls("unsuitable", message)
        if isinstance(error, UnreachableError):
            return cls("unreachable", message, error.exit_code)

        trace_lines = traceback.format_exception(error)
        trace = redact("".join(trace_lines))
        if isinstance(error, JobsError):
            resubmit = isinstance(error, ResubmitError)
            return cls("refused", message, error.exit_code, trace, resubmit)
        return cls("crashed", f"{type(error).__name__}: {message}", traceback=trace)

    @classmethod
    def timeout(cls, seconds: float) -> Self:
        advice = "If it needs longer, raise JOBS_SHARD_SECONDS."
        return cls("crashed", f"it ran for over {seconds:,.0f} s, and was stopped. {advice}")

    def attempt(self, label: str) -> Attempt:
        return Attempt(shard=label, error=self.message, traceback=self.traceback)

    def error(self) -> JobsError:
        if self.resubmit:
            return ResubmitError(self.message)
        return error_for(self.exit_code, self.message)
