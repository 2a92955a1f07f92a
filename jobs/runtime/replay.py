"""Answers a plan's calls with the shard results in the store.

Where results are missing, it calls the engine. The local engine computes them and returns. The Celery
engine leaves the plan by an exception, and the plan is replayed once the workers have stored them.
"""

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
from services.store.notices import wait_for_gc


@dataclass(frozen=True)
class Work:
    """The part of a stage that has no results yet."""

    stage: Stage[Any, Any]
    plan: StagePlan
    missing: list[int]  # positions in `plan.shards`
    per_message: int
    one_process: bool


class StoredRun(Run):
    """The run as the reducer sees it. It also gathers what `run.json` says about the stages.

    With `audit`, it hashes the blobs behind each result, and drops a result that has lost one.
    """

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
        self._recorded_plans = set(generation.keys("stages/"))
        self.timings: list[StageTiming] = []
        self.recorded: dict[str, list[JsonValue]] = {}
        self.remembered: dict[str, str] = {}

    def remember(self, name: str, value: str) -> str:
        return self.remembered.setdefault(name, value)

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        plan = self._record_plan(stage, arguments)

        def load(index: int) -> Result | None:
            return self._load(stage.name, plan.shards[index])

        found = {}
        missing = list(range(len(plan.shards)))
        while True:
            loaded = self._store.each(load, missing)
            for index, result in zip(missing, loaded, strict=True):
                if result:
                    found[index] = result
            missing = [index for index in missing if index not in found]
            if not missing:
                break
            work = Work(stage, plan, missing, max(1, per_message), one_process)
            self._compute(work)

        results = [found[index] for index in sorted(found)]
        self._note_for_run_file(stage, results)
        return [stage.result.model_validate(result.value) for result in results]

    def _record_plan(self, stage: Stage[A, R], arguments: Sequence[A]) -> StagePlan:
        """Store the list of the stage's shards, which workers, `status` and `gc` read."""
        generation = self.generation
        position = len(self.timings)
        plan = StagePlan.of(position, stage, arguments, scope=generation.key(""))
        key = generation.key(f"stages/{plan.name}")
        if key not in self._recorded_plans:
            create_record(self._store, key, plan)
        wait_for_gc(self._store)  # it may be deleting old results that this plan has just made wanted
        return plan

    def _note_for_run_file(self, stage: Stage[Any, Any], results: list[Result]) -> None:
        seconds = sum(result.seconds for result in results)
        timing = StageTiming(
            name=stage.name,
            version=stage.version,
            shards=len(results),
            shard_seconds=round(seconds, 3),
        )
        self.timings.append(timing)
        if stage.recorded:
            values = self.recorded.setdefault(stage.name, [])
            values.extend(result.value for result in results)

    def _load(self, stage: str, shard: Shard) -> Result | None:
        """The shard's result. None if it must be computed, whether for the first time or again."""
        store = self._store
        key = result_key(stage, shard)
        try:
            result = read_record(store, key, Result)
        except CorruptRecordError as error:
            store.set_aside(key)
            attempt = Attempt(shard=shard.label, error=f"{error} It was set aside.")
            self.generation.count_attempt(shard.key, attempt, self._max_attempts)
            return None
        if result and self._audit:
            # Check them all, even after one has failed: a corrupt blob that stays would block its rewrite.
            soundness = [self.is_sound(digest) for digest in result.blobs]
            if not all(soundness):
                store.delete(key)
                return None
        return result

    def is_sound(self, digest: str) -> bool:
        """Hash a blob. A corrupt one is set aside."""
        try:
            self.blobs.check(digest)
        except LostBlobError:
            return False
        return True
