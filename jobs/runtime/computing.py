"""Computes the shards of a message and stores their results, for both engines."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from jobs.runtime.job import Stage, Steps
from jobs.runtime.pipeline import pipeline, queue_length
from jobs.runtime.shards import Fault, Result, Shard, result_key
from services.blobs import Blobs
from services.log_context import log_context
from services.logging import log
from services.memory import Memory
from services.records import create_record
from services.store import Store

QUICK_SECONDS = 0.1  # such a shard costs little more than asking a bucket whether it has a result


@dataclass
class _Passing:
    """A shard on its way through the pipeline."""

    shard: Shard
    arguments: BaseModel
    value: Any = None  # what the last step gave
    seconds: float = 0

    def take_step(self, step: Callable[..., Any], *more: object) -> None:
        started = time.perf_counter()
        self.value = step(self.arguments, *more)
        self.seconds += time.perf_counter() - started


class Computer:
    """One for each process. From message to message it remembers the blobs that it has read and decoded."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._memory = Memory()
        self._is_remote = store.local_path("results") is None
        self._quick_stage: str | None = None  # that of the last shard, if it was new and quick

    def compute(self, stage: Stage[Any, Any], shards: Sequence[Shard]) -> Generator[Fault | None, None, None]:
        """Yield None as each shard has its result, in order. The first fault ends the message.

        A repeat is harmless.
        """
        finished = 0
        with log_context(stage=stage.name), Blobs(self._store, self._memory) as blobs:
            try:
                for _ in self._store_results(stage, shards, blobs):
                    finished += 1
                    yield None
            except Exception as error:
                fault = Fault.of(error)
                self._quick_stage = None
                log.info("shard_failed", shard=shards[finished].key, kind=fault.kind, error=fault.message)
                yield fault

    def _store_results(self, stage: Stage[Any, Any], shards: Sequence[Shard], blobs: Blobs) -> Iterator[None]:
        if len(shards) > 1:
            self._quick_stage = None  # a message of one shard is sent only if that lacks a result
            if stage.steps:
                arguments = [stage.arguments.model_validate(shard.arguments) for shard in shards]
                if length := queue_length(max(map(stage.steps.size, arguments))):
                    passing = list(map(_Passing, shards, arguments))
                    yield from self._side_by_side(stage.name, stage.steps, passing, blobs, length)
                    return
        is_partly_done = False
        for shard in shards:
            # Missing results come in runs. So after one, a bucket is not asked before a quick shard,
            # unless this message has been worked on before.
            is_worth_asking = is_partly_done or not self._is_remote or self._quick_stage != stage.name
            if is_worth_asking and self._store.exists(result_key(stage.name, shard)):
                is_partly_done = True
            else:
                with log_context(shard=shard.key):
                    self._alone(stage, shard, blobs)
            yield None

    def _alone(self, stage: Stage[Any, Any], shard: Shard, blobs: Blobs) -> None:
        blobs.written.clear()
        passing = _Passing(shard, stage.arguments.model_validate(shard.arguments))
        passing.take_step(stage.compute, blobs)
        is_new = self._record(stage.name, passing, blobs)
        self._quick_stage = stage.name if is_new and passing.seconds < QUICK_SECONDS else None

    def _side_by_side(
        self, stage: str, steps: Steps[Any, Any], shards: list[_Passing], blobs: Blobs, length: int
    ) -> Iterator[None]:
        """A shard that has a result already goes through the steps as None."""

        def fetch(passing: _Passing) -> _Passing | None:
            if self._store.exists(result_key(stage, passing.shard)):
                return None
            with Blobs(self._store, self._memory) as own_blobs:
                passing.take_step(steps.fetch, own_blobs)
            return passing

        def work(passing: _Passing | None) -> _Passing | None:
            if passing:
                passing.take_step(steps.work, passing.value, blobs)
            return passing

        def finish(passing: _Passing | None) -> None:
            if passing:
                with log_context(shard=passing.shard.key), Blobs(self._store, self._memory) as own_blobs:
                    passing.take_step(steps.finish, passing.value, own_blobs)
                    self._record(stage, passing, own_blobs)

        return pipeline(shards, fetch, work, finish, length)

    def _record(self, stage: str, passing: _Passing, blobs: Blobs) -> bool:
        """Store the result, and say whether it is the first."""
        value = passing.value.model_dump(mode="json")
        result = Result(value=value, blobs=blobs.written, seconds=passing.seconds)
        # A result that a power cut loses is only computed again, so it need not wait for the disk.
        is_new = create_record(self._store, result_key(stage, passing.shard), result, durable=False)
        log.info("shard_computed", seconds=round(result.seconds, 3))
        return is_new
