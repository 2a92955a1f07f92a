"""A run for a verifier: every shard is computed here and now, except those that need a model."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, JsonValue

from jobs.evidence.verdict import CannotCheckError
from jobs.runtime.job import A, R, Rerun, Run, Stage
from jobs.runtime.published import RUN_FILE, RunFile
from services.blobs import Blobs
from services.digests import digest_bytes
from services.errors import InputError, MismatchError


def _through_json(value: BaseModel, kind: type[R]) -> R:
    as_json = value.model_dump(mode="json")
    return kind.model_validate(as_json)


class FreshRun(Run):
    """`sums` has the hashes of the bundle's files. With `rerun`, the models are run again too."""

    def __init__(
        self,
        run_file: RunFile,
        sums: Mapping[str, str],
        blobs: Blobs,
        *,
        rerun: bool,
        trust_model: bool = False,
    ) -> None:
        super().__init__(run_file.spec, blobs)
        self._run_file = run_file
        self._sums = sums
        self.reruns_models = rerun
        self._trusts_model = trust_model
        self.computed_shards = 0
        self.reruns: list[Rerun] = []
        # What the plan has taken from run.json so far.
        self.recorded: dict[str, list[JsonValue]] = {}
        self.remembered: dict[str, str] = {}

    @property
    def recorded_shards(self) -> int:
        return sum(len(results) for results in self.recorded.values())

    def remember(self, name: str, value: str) -> str:
        recorded = self._run_file.remembered.get(name, value)
        return self.remembered.setdefault(name, recorded)

    def cite(self, name: str, content: bytes) -> str:
        return self._sums.get(name) or digest_bytes(content)

    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        # Through JSON, as on a worker, so that a shard sees exactly what it saw there.
        arguments = [_through_json(each, stage.arguments) for each in arguments]
        is_computed = self.reruns_models or not stage.recorded
        if is_computed and stage.runs_user_code and not self._trusts_model:
            raise CannotCheckError(
                "A model of this run is a program, and --rerun would run its code with all your rights. "
                "If you trust whoever made it, add --trust-model. --recompute runs no model."
            )
        if not stage.recorded:
            return [self._compute(stage, each) for each in arguments]
        results = self._take_recorded(stage, len(arguments))
        if self.reruns_models:
            self._repeat(stage, arguments, results)
        return results

    def _compute(self, stage: Stage[A, R], arguments: A) -> R:
        self.computed_shards += 1
        result = stage.compute(arguments, self.blobs)
        return _through_json(result, stage.result)

    def _take_recorded(self, stage: Stage[A, R], count: int) -> list[R]:
        """The stage's next results in run.json. A plan may call one stage several times."""
        published = self._run_file.recorded.get(stage.name, [])
        taken = self.recorded.setdefault(stage.name, [])
        left = published[len(taken) :]
        if len(left) < count:
            raise MismatchError(f"{RUN_FILE}, recorded.{stage.name}: has too few results.")
        results = []
        for value in left[:count]:
            result = stage.result.model_validate(value)
            results.append(result)
            taken.append(result.model_dump(mode="json", exclude_unset=True))
        return results

    def _repeat(self, stage: Stage[A, R], arguments: Sequence[A], results: Sequence[R]) -> None:
        if stage.rerun is None:
            return
        try:
            for shard, recorded in zip(arguments, results, strict=True):
                repeated = stage.rerun(shard, recorded, self.blobs)
                self.reruns.append(repeated)
        except InputError as error:
            raise CannotCheckError(str(error)) from error
