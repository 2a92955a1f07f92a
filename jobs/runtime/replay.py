"""Answers a plan's calls with the shard results in the store.

Where results are missing, it calls the engine. The local engine computes them and returns. The Celery
engine leaves the plan by an exception, and the plan is replayed once the workers have stored them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import JsonValue

from jobs.runtime.gathering import Gatherings
from jobs.runtime.generations import Attempt, Generation
from jobs.runtime.job import A, R, Run, Stage
from jobs.runtime.published import StageTiming
from jobs.runtime.shards import Result, Shard, StagePlan, result_key, results_prefix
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
    `gatherings` are for an engine that replays the plan.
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
        gatherings: Gatherings | None,
    ) -> None:
        super().__init__(spec, blobs)
        self.generation = generation
        self._store = generation.store
        self._compute = compute
        self._max_attempts = max_attempts
        self._audit = audit
        self._gatherings = gatherings
        self._recorded_plans = set(generation.keys("stages/"))
        self.timings: list[StageTiming] = []
        self.recorded: dict[str, list[JsonValue]] = {}
        self.remembered: dict[str, str] = {}

    def remember(self, name: str, value: str) -> str:
        return self.remembered.setdefault(name, value)

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        order = range(len(arguments))
        return self.map_in_order(stage, arguments, order, per_message=per_message, one_process=one_process)

    def map_in_order(
        self,
        stage: Stage[A, R],
        arguments: Sequence[A],
        order: Sequence[int],
        *,
        per_message: int = 1,
        one_process: bool = False,
    ) -> list[R]:
        position = len(self.timings)
        plan = StagePlan.of(position, stage, arguments, scope=self.generation.key(""))
        plan = plan.model_copy(update={"shards": [plan.shards[index] for index in order]})
        is_new = self._record_plan(plan)

        planned = self._read_gathered(plan, is_new)
        if planned is None:
            whole_stage = Work(stage, plan, list(range(len(order))), max(1, per_message), one_process)
            planned = self._load_or_compute(whole_stage, is_new)
            if self._gatherings:
                self._gatherings.add(plan, planned)

        by_index = dict(zip(order, planned, strict=True))
        results = [by_index[index] for index in range(len(arguments))]
        self._note_for_run_file(stage, results)
        return [stage.result.model_validate(result.value) for result in results]

    def _record_plan(self, plan: StagePlan) -> bool:
        """Store the list of the stage's shards, which workers, `status` and `gc` read. Say if it is new."""
        key = self.generation.key(f"stages/{plan.name}")
        is_new = key not in self._recorded_plans
        if is_new:
            create_record(self._store, key, plan)
        wait_for_gc(self._store)  # it may be deleting old results that this plan has just made wanted
        return is_new

    def _read_gathered(self, plan: StagePlan, is_new: bool) -> list[Result] | None:
        if self._gatherings is None:
            return None
        if self._audit:
            self._gatherings.drop(plan)
            return None
        return None if is_new else self._gatherings.read(plan)

    def _load_or_compute(self, work: Work, is_new: bool) -> list[Result]:
        """The results in the order of the plan."""
        plan = work.plan

        def load(index: int) -> Result | None:
            return self._load(plan.stage, plan.shards[index])

        to_load = work.missing
        if is_new:  # it may well have no results at all
            keys = [shard.key for shard in plan.shards]
            absent = self._store.surely_absent(results_prefix(plan.stage), keys)
            to_load = [index for index in to_load if keys[index] not in absent]

        found = {}
        while True:
            for index, result in zip(to_load, self._store.each(load, to_load), strict=True):
                if result:
                    found[index] = result
            to_load = [index for index in work.missing if index not in found]
            if not to_load:
                return [found[index] for index in work.missing]
            if self._gatherings:
                self._gatherings.save()
            self._compute(replace(work, missing=to_load))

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
