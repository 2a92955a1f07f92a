"""Works out which shards of a run are cached and which would be computed, without writing to the store."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from jobs.runtime.changes.stage_facts import Machines
from jobs.runtime.job import A, Job, R, Run, Stage
from jobs.runtime.shards import Result, StagePlan, result_key
from jobs.runtime.spec import Spec
from jobs.runtime.submission import Submission
from services.blobs import Blobs, LostBlobError, ScratchBlobs
from services.errors import Problems
from services.records import CorruptRecordError, read_record
from services.scratch import scratch_folder
from services.store import Store


@dataclass(frozen=True)
class Forecast:
    """One stage of the run."""

    stage: str
    queue: str
    shards: int
    cached: int


def dry_run(
    job: Job[Any], spec: Spec, submission: Submission, store: Store, *, is_local: bool
) -> tuple[list[Forecast], bool, Machines]:
    """The stages that can be foreseen, whether those are all of them, and the machines that they chose."""
    input_files = submission.inputs.paths_by_digest()
    with scratch_folder("dry-run") as scratch:
        blobs = ScratchBlobs(scratch, input_files, fallback=store)
        run = _DryRun(spec, blobs, store, is_local)
        try:
            job.report(run)
        except (_NeedsResultsError, LostBlobError):
            return run.forecasts, False, run.machines
    return run.forecasts, True, run.machines


class _NeedsResultsError(Exception):
    """The rest of the plan depends on shards that a dry run does not compute."""


class _DryRun(Run):
    """Follows the plan through cached stages, and computes only the stages that check the input."""

    def __init__(self, spec: Spec, blobs: Blobs, store: Store, is_local: bool) -> None:
        super().__init__(spec, blobs)
        self._store = store
        self._is_local = is_local
        self.forecasts: list[Forecast] = []
        self.machines: Machines = {}

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        plan = StagePlan.of(0, stage, arguments, scope="dry run")
        keys = [result_key(stage.name, shard) for shard in plan.shards]
        stored = self._store.each(self._read_result, keys)
        missing = stored.count(None)
        forecast = Forecast(
            stage=stage.name,
            queue=stage.queue,
            shards=len(keys),
            cached=len(keys) - missing,
        )
        self.forecasts.append(forecast)
        if missing and not self._may_compute(stage):
            raise _NeedsResultsError

        results = []
        problems = Problems()
        for shard_arguments, cached in zip(arguments, stored, strict=True):
            with problems.collect():
                if cached:
                    result = stage.result.model_validate(cached.value)
                else:
                    result = stage.compute(shard_arguments, self.blobs)
                results.append(result)
        problems.raise_any()
        if stage.machine and results:
            self.machines[stage.name] = stage.machine(results[0])
        return results

    def _may_compute(self, stage: Stage[Any, Any]) -> bool:
        if not stage.checks_input:
            return False
        # What the gpu queue would find can only be found here if this machine is the one that runs it.
        return self._is_local or stage.queue == "cpu"

    def _read_result(self, key: str) -> Result | None:
        with suppress(CorruptRecordError):
            return read_record(self._store, key, Result)
        return None
