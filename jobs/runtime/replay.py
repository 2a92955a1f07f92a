"""Driving a plan from the results in the store. An engine supplies only the computing of missing shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from jobs.runtime.job import A, R, Run, Stage
from jobs.runtime.published import StageTiming
from jobs.runtime.runs import Attempt, Generation
from jobs.runtime.shards import Result, Shard, StagePlan, result_key
from jobs.runtime.spec import Spec
from services.blobs import Blobs, LostBlobError
from services.records import CorruptRecordError, create_record, read_record


@dataclass(frozen=True)
class Work:
    """The part of a stage that has no results yet."""

    stage: Stage[Any, Any]
    plan: StagePlan
    missing: list[int]
    per_message: int
    one_process: bool


class StoredRun(Run):
    """With `audit`, it also hashes the blobs behind each result, and drops a result that has lost one."""

    def __init__(
        self,
        generation: Generation,
        spec: Spec,
        blobs: Blobs,
        compute: Callable[[Work], None],
        *,
        max_attempts: int,
        audit: bool,
    ) -> None:
        super().__init__(spec, blobs)
        self.generation = generation
        self._store = generation.store
        self._compute = compute
        self._max_attempts = max_attempts
        self._audit = audit
        self._recorded_plans = set(self._store.keys(generation.key("stages/")))
        self.timings: list[StageTiming] = []
        self.recorded: dict[str, list[JsonValue]] = {}
        self.remembered: dict[str, str] = {}

    def remember(self, name: str, value: str) -> str:
        return self.remembered.setdefault(name, value)

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        plan = StagePlan.of(len(self.timings), stage, arguments, scope=self.generation.key(""))
        plan_key = self.generation.key(f"stages/{plan.name}")
        if plan_key not in self._recorded_plans:
            create_record(self._store, plan_key, plan)

        found: dict[int, Result] = {}
        missing = list(range(len(plan.shards)))
        while True:
            loaded = self._store.each(lambda index: self._load(stage.name, plan.shards[index]), missing)
            found |= {index: result for index, result in zip(missing, loaded, strict=True) if result}
            missing = [index for index in missing if index not in found]
            if not missing:
                break
            self._compute(Work(stage, plan, missing, max(1, per_message), one_process))

        results = [found[index] for index in range(len(plan.shards))]
        seconds = round(sum(result.seconds for result in results), 3)
        self.timings.append(
            StageTiming(name=stage.name, version=stage.version, shards=len(results), shard_seconds=seconds)
        )
        if stage.recorded:
            self.recorded.setdefault(stage.name, []).extend(result.value for result in results)
        return [stage.result.model_validate(result.value) for result in results]

    def _load(self, stage: str, shard: Shard) -> Result | None:
        key = result_key(stage, shard)
        try:
            result = read_record(self._store, key, Result)
        except CorruptRecordError as error:
            self._store.set_aside(key)
            attempt = Attempt(shard=shard.label, error=f"{error} It was set aside.")
            self.generation.count_attempt(shard.key, attempt, self._max_attempts)
            return None
        if result and self._audit:
            # No short cut at the first lost blob: each corrupt one must be out of the way of its rewrite.
            soundness = [self.is_sound(digest) for digest in result.blobs]
            if not all(soundness):
                self._store.delete(key)
                return None
        return result

    def is_sound(self, digest: str) -> bool:
        """Hash a blob. A corrupt one is set aside."""
        try:
            self.blobs.check(digest)
        except LostBlobError:
            return False
        return True
