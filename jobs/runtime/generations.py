"""A generation is one try at a whole run. It records its start, its failed attempts and its end.

`jobs.runtime.runs` shows where those records lie in the store.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from jobs.runtime.runs import Ending, now, read_commit, read_spec, records_under
from jobs.runtime.spec import Spec, short
from services.errors import JobsError
from services.logging import log
from services.records import create_record, read_or_set_aside
from services.store import Entry, Store

ACTIVE = "active/"

# The reducer's failed attempts are recorded like a shard's, under this key and label.
REDUCER_KEY = "reduce"
REDUCER_LABEL = "The reducer"


class Start(BaseModel, frozen=True):
    """That a generation began."""

    job: str
    time: datetime = Field(default_factory=now)


class Attempt(BaseModel, frozen=True):
    """One try that went wrong."""

    shard: str  # as messages name it
    error: str
    traceback: str = ""
    time: datetime = Field(default_factory=now)


def _read_start(store: Store, run: str, key: str) -> Start:
    start = read_or_set_aside(store, key, Start)
    if start is None:
        # It was corrupt. Write it again, with today's time, or its generation would drop out of sight.
        spec = read_spec(store, run)
        start = Start(job=spec.job, time=store.now())
        create_record(store, key, start)
    return start


@dataclass(frozen=True)
class Generation:
    """One try at a whole run.

    Failed attempts and a cancel belong to a generation. Shard results do not, so the next one reuses them.
    """

    store: Store
    run: str
    number: int
    job: str

    @classmethod
    def all(cls, store: Store, run: str) -> list[Self]:
        start_key = re.compile(rf"runs/{run}/g(\d+)/start")
        generations = []
        for key in store.keys(f"runs/{run}/"):
            if match := start_key.fullmatch(key):
                number = int(match[1])
                start = _read_start(store, run, key)
                generations.append(cls(store, run, number, start.job))
        return generations

    @classmethod
    def latest(cls, store: Store, run: str) -> Self | None:
        generations = cls.all(store, run)
        if not generations:
            return None
        return max(generations, key=lambda generation: generation.number)

    @classmethod
    def open(cls, store: Store, spec: Spec) -> Self:
        """Join the generation that is under way, or start the next one."""
        latest = cls.latest(store, spec.id)
        number = latest.number if latest else 1
        generation = cls(store, spec.id, number, spec.job)
        while generation.recorded_ending():
            generation = replace(generation, number=generation.number + 1)
        start = Start(job=spec.job, time=store.now())
        create_record(store, generation.key("start"), start)
        return generation

    def key(self, name: str) -> str:
        """The store's key for one of this generation's records."""
        return f"runs/{self.run}/g{self.number:04}/{name}"

    def entries(self, prefix: str) -> list[Entry]:
        """This generation's records whose names start with `prefix`."""
        return records_under(self.store, self.key(prefix))

    def keys(self, prefix: str) -> list[str]:
        return [entry.key for entry in self.entries(prefix)]

    @property
    def active_key(self) -> str:
        return f"{ACTIVE}{self.run}.{self.number}.{self.job}"

    def is_with_workers(self) -> bool:
        """Whether it was given to the cluster, which has not closed it yet."""
        return self.store.exists(self.active_key)

    def started(self) -> datetime:
        start = _read_start(self.store, self.run, self.key("start"))
        return start.time

    def recorded_ending(self) -> Ending | None:
        return read_or_set_aside(self.store, self.key("end"), Ending)

    def ending(self) -> Ending | None:
        """How the run ended, if it has. A commit beats a cancel."""
        if commit := read_commit(self.store, self.run):
            return commit.as_ending()
        return self.recorded_ending()

    def end(self, ending: Ending) -> None:
        """Record the ending, unless the generation has one already."""
        is_first = create_record(self.store, self.key("end"), ending)
        if is_first:
            log.info("run_ended", run=self.run, state=ending.state, message=ending.message)

    def record_attempt(self, shard_key: str, attempt: Attempt) -> int:
        """Record a try that went wrong, and return how many the shard has now had."""
        attempt = attempt.model_copy(update={"time": self.store.now()})
        number = 0
        is_recorded = False
        while not is_recorded:  # a key is created only once, so no two processes get the same number
            number += 1
            key = self.key(f"attempts/{shard_key}-{number}")
            is_recorded = create_record(self.store, key, attempt)
        log.info(
            "attempt_failed",
            run=self.run,
            shard=attempt.shard,
            attempt=number,
            error=attempt.error,
        )
        return number

    def count_attempt(self, shard_key: str, attempt: Attempt, cap: int) -> None:
        """Record a try that may be repeated, and fail the run if it was the last one allowed."""
        number = self.record_attempt(shard_key, attempt)
        if number < cap:
            return
        times = f" {number} times. The last time" if number > 1 else ""
        raise JobsError(
            f"{attempt.shard} failed{times}: {attempt.error}\n"
            f"Finished shards are kept. `holdout-jobs logs {short(self.run)}` shows each attempt."
        )

    def attempts(self) -> list[tuple[str, Attempt]]:
        """Each attempt with its shard's key, oldest first."""
        listed = []
        for entry in self.entries("attempts/"):
            name = entry.key.rpartition("/")[2]
            shard_key, _, number = name.rpartition("-")
            if number.isdigit():
                listed.append((entry.modified, int(number), shard_key, entry.key))

        found = []
        for _, _, shard_key, key in sorted(listed):
            if attempt := read_or_set_aside(self.store, key, Attempt):
                found.append((shard_key, attempt))
        return found
