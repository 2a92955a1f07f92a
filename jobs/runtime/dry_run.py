"""A dry run: what is cached and what would run, found without writing to the store."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs.runtime.job import A, Job, R, Run, Stage
from jobs.runtime.shards import Result, Shard, StagePlan, result_key
from jobs.runtime.spec import Spec
from jobs.runtime.submission import Submission
from services.blobs import Blobs, LostBlobError, ScratchBlobs
from services.errors import Problems
from services.records import CorruptRecordError, read_record
from services.store import Store


@dataclass(frozen=True)
class Forecast:
    stage: str
    queue: str
    shards: int
    cached: int


class _NeedsResultsError(Exception):
    """The rest of the plan depends on shards that a dry run does not compute."""


class _DryRun(Run):
    def __init__(self, spec: Spec, blobs: Blobs, store: Store, is_local: bool) -> None:
        super().__init__(spec, blobs)
        self._store = store
        self._is_local = is_local
        self.forecasts: list[Forecast] = []

    def _load(self, stage: str, shard: Shard) -> Result | None:
        with suppress(CorruptRecordError):
            return read_record(self._store, result_key(stage, shard), Result)
        return None

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        shards = StagePlan.of(0, stage, arguments, scope="dry run").shards
        stored = self._store.each(lambda shard: self._load(stage.name, shard), shards)
        self.forecasts.append(Forecast(stage.name, stage.queue, len(shards), sum(map(bool, stored))))
        # What the gpu queue would find can only be found here if this machine is the one that runs it.
        may_compute = stage.checks_input and (self._is_local or stage.queue == "cpu")
        if not all(stored) and not may_compute:
            raise _NeedsResultsError
        results, problems = [], Problems()
        for each, result in zip(arguments, stored, strict=True):
            with problems.collect():
                results.append(
                    stage.result.model_validate(result.value) if result else stage.compute(each, self.blobs)
                )
        problems.raise_any()
        return results


def dry_run(
    job: Job[Any], spec: Spec, submission: Submission, store: Store, *, is_local: bool
) -> tuple[list[Forecast], bool]:
    """The stages that can be foreseen, and whether those are all of them."""
    files = {each.sha256: submission.inputs.location(name) for name, each in spec.inputs.items()}
    with tempfile.TemporaryDirectory(prefix="holdout-dry-run-") as scratch:
        run = _DryRun(spec, ScratchBlobs(Path(scratch), files, fallback=store), store, is_local)
        try:
            job.report(run)
        except (_NeedsResultsError, LostBlobError):
            return run.forecasts, False
    return run.forecasts, True
