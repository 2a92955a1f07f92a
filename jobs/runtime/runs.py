"""A run's records in the store.

runs/RUN/spec             what to compute
runs/RUN/receipt          that the run was published, where no generation's end says so
runs/RUN/g0001/start      one generation: a submission, with its own attempts and its own end
runs/RUN/g0001/end
runs/RUN/g0001/stages/…   the shards that were planned
runs/RUN/g0001/attempts/…
active/RUN.1.JOB          the generation was given to the cluster, whose reconciler lists these
commits/RUN               names the bundle; its creation is the moment of publication
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from jobs.runtime.spec import Spec, short
from services.bundles.stored import StoredBundle
from services.digests import Digest
from services.errors import InputError, JobsError, MismatchError
from services.logging import log, redact
from services.records import create_record, read_or_set_aside, read_record
from services.store import Store

ACTIVE = "active/"


def now() -> datetime:
    return datetime.now(UTC)


class ResubmitError(JobsError):
    """A failure that submitting again mends, so a waiting client does that by itself."""


class Start(BaseModel, frozen=True):
    job: str
    time: datetime = Field(default_factory=now)


class Ending(BaseModel, frozen=True):
    state: Literal["published", "failed", "cancelled"]
    time: datetime = Field(default_factory=now)
    bundle: Digest | None = None
    exit_code: int = 0
    message: str = ""
    resubmit: bool = False

    @classmethod
    def failure(cls, error: JobsError) -> Self:
        resubmit = isinstance(error, ResubmitError)
        return cls(state="failed", exit_code=error.exit_code, message=redact(str(error)), resubmit=resubmit)


class Commit(BaseModel, frozen=True):
    bundle: Digest
    signature: Digest | None = None  # of the one file that SHA256SUMS cannot list
    time: datetime = Field(default_factory=now)


class Attempt(BaseModel, frozen=True):
    """One try that went wrong."""

    shard: str  # as messages name it
    error: str
    traceback: str = ""
    time: datetime = Field(default_factory=now)


def commit_key(run: str) -> str:
    return f"commits/{run}"


def read_commit(store: Store, run: str) -> Commit | None:
    return read_record(store, commit_key(run), Commit)


def published_bundle(store: Store, run: str) -> StoredBundle | None:
    commit = read_commit(store, run)
    return StoredBundle(store, commit.bundle) if commit else None


def record_spec(store: Store, spec: Spec) -> None:
    key = f"runs/{spec.id}/spec"
    if read_or_set_aside(store, key, Spec) is None:
        create_record(store, key, spec)


def read_spec(store: Store, run: str) -> Spec:
    spec = read_or_set_aside(store, f"runs/{run}/spec", Spec)
    if spec is None:
        raise ResubmitError(f"The spec of run {short(run)} is missing or was corrupt. Submit it again.")
    return spec


def run_ids(store: Store) -> list[str]:
    names = {key.split("/")[1] for key in [*store.keys("runs/"), *store.keys("commits/")]}
    return sorted(name for name in names if re.fullmatch(r"[0-9a-f]{64}", name))


def find_run(store: Store, typed: str) -> str:
    """The run whose id starts with what the user typed."""
    prefix = typed.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        raise InputError(f"{typed!r} is not a run id. `holdout-jobs status` lists the runs.")
    matches = [run for run in run_ids(store) if run.startswith(prefix)]
    if not matches:
        raise InputError(f"The store {store.url} has no run {prefix}. `holdout-jobs status` lists its runs.")
    if len(matches) > 1:
        raise InputError(f"{prefix} is the start of {len(matches)} run ids. Give more of it.")
    return matches[0]


def _read_start(store: Store, run: str, key: str) -> Start:
    """A corrupt one is written again, with today's time, or its generation would drop out of sight."""
    if start := read_or_set_aside(store, key, Start):
        return start
    start = Start(job=read_spec(store, run).job)
    create_record(store, key, start)
    return start


@dataclass(frozen=True)
class Generation:
    """Attempts and cancellation belong to a generation. Results do not, so the next one reuses them."""

    store: Store
    run: str
    number: int
    job: str

    @classmethod
    def all(cls, store: Store, run: str) -> list[Self]:
        found = []
        for key in store.keys(f"runs/{run}/"):
            match = re.fullmatch(rf"runs/{run}/g(\d+)/start", key)
            if match:
                found.append(cls(store, run, int(match[1]), _read_start(store, run, key).job))
        return found

    @classmethod
    def latest(cls, store: Store, run: str) -> Self | None:
        return max(cls.all(store, run), key=lambda generation: generation.number, default=None)

    @classmethod
    def open(cls, store: Store, spec: Spec) -> Self:
        """Join the generation that is under way, or start the next one."""
        latest = cls.latest(store, spec.id)
        generation = cls(store, spec.id, latest.number if latest else 1, spec.job)
        while generation.recorded_ending():
            generation = cls(store, spec.id, generation.number + 1, spec.job)
        create_record(store, generation.key("start"), Start(job=spec.job))
        return generation

    def key(self, name: str) -> str:
        return f"runs/{self.run}/g{self.number:04}/{name}"

    @property
    def active_key(self) -> str:
        return f"{ACTIVE}{self.run}.{self.number}.{self.job}"

    def started(self) -> datetime:
        return _read_start(self.store, self.run, self.key("start")).time

    def recorded_ending(self) -> Ending | None:
        return read_or_set_aside(self.store, self.key("end"), Ending)

    def ending(self) -> Ending | None:
        """How the run ended, if it has. A commit beats a cancel."""
        if commit := read_commit(self.store, self.run):
            return Ending(state="published", bundle=commit.bundle, time=commit.time)
        return self.recorded_ending()

    def end(self, ending: Ending) -> None:
        if create_record(self.store, self.key("end"), ending):
            log.info("run_ended", run=self.run, state=ending.state, message=ending.message)

    def record_attempt(self, shard_key: str, attempt: Attempt) -> int:
        number = 1
        while not create_record(self.store, self.key(f"attempts/{shard_key}-{number}"), attempt):
            number += 1
        log.info("attempt_failed", run=self.run, shard=attempt.shard, attempt=number, error=attempt.error)
        return number

    def count_attempt(self, shard_key: str, attempt: Attempt, cap: int) -> None:
        """Record a try that may be repeated, and fail the run if it was the last one allowed."""
        if (number := self.record_attempt(shard_key, attempt)) >= cap:
            times = f" {number} times. The last time" if number > 1 else ""
            raise JobsError(
                f"{attempt.shard} failed{times}: {attempt.error}\n"
                f"Finished shards are kept. `holdout-jobs logs {short(self.run)}` shows each attempt."
            )

    def attempts(self) -> list[tuple[str, Attempt]]:
        """Each attempt with its shard's key, oldest first."""
        found = []
        for key in self.store.keys(self.key("attempts/")):
            if attempt := read_or_set_aside(self.store, key, Attempt):
                found.append((key.rpartition("/")[2].rpartition("-")[0], attempt))
        return sorted(found, key=lambda each: each[1].time)


def receipts(store: Store, run: str) -> set[str]:
    """The bundles that the run's generations recorded as published. They outlive a lost commit."""
    keys = [key for key in store.keys(f"runs/{run}/") if key.endswith(("/end", "/receipt"))]
    endings = (read_or_set_aside(store, key, Ending) for key in keys)
    return {ending.bundle for ending in endings if ending and ending.bundle}


def is_published(store: Store, run: str) -> bool:
    """Asked before any submission. A run that has lost its commit is refused."""
    recorded = receipts(store, run)  # read first, because a receipt is written after its commit
    commit = read_commit(store, run)
    if recorded and commit is None:
        raise MismatchError(
            f"Run {short(run)} was published as the bundle {min(recorded)}, but {commit_key(run)} "
            "has vanished. A run is never published twice: restore that object, or use another store."
        )
    if commit and not recorded:  # the reducer died at once after its commit, or a cancel came between
        with suppress(JobsError):  # a full or read-only store still gives its result
            ending = Ending(state="published", bundle=commit.bundle, time=commit.time)
            create_record(store, f"runs/{run}/receipt", ending)
    return commit is not None
