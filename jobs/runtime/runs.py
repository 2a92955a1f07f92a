"""A run's records in the store.

A run is known by the hash of its spec. Submitting it after a failure or a cancel starts a new
*generation*, which has its own attempts and its own end.

runs/RUN/spec             what to compute
runs/RUN/receipt          that the run was published, where no generation's end says so
runs/RUN/g0001/start      that the first generation began
runs/RUN/g0001/end        how it ended
runs/RUN/g0001/stages/…   the shards that were planned
runs/RUN/g0001/attempts/… the tries that went wrong
active/RUN.1.JOB          the generation was given to the cluster, whose reconciler lists these
commits/RUN               names the bundle; its creation is the moment of publication
"""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from jobs.runtime.spec import Spec, short
from services.bundles.stored import StoredBundle
from services.digests import Digest
from services.errors import InputError, JobsError, MismatchError, error_for
from services.logging import redact
from services.records import create_record, read_or_set_aside, read_record
from services.store import Entry, Store

_RUN_ID = re.compile(r"[0-9a-f]{64}")
_RECORD_KEY = re.compile(r"runs/[0-9a-f]{64}/(spec|receipt|g\d+/[a-z]+(/[0-9a-z-]+)?)")


def now() -> datetime:
    """This host's time. Whatever is ordered or compared across hosts takes `Store.now` instead."""
    return datetime.now(UTC)


class ResubmitError(JobsError):
    """A failure that submitting again mends, so a waiting client does that by itself."""


class Ending(BaseModel, frozen=True):
    """How a generation ended."""

    state: Literal["published", "failed", "cancelled"]
    time: datetime = Field(default_factory=now)
    bundle: Digest | None = None
    exit_code: int = 0
    message: str = ""
    resubmit: bool = False  # submitting again would mend the failure

    @classmethod
    def failure(cls, error: JobsError) -> Self:
        return cls(
            state="failed",
            exit_code=error.exit_code,
            message=redact(str(error)),
            resubmit=isinstance(error, ResubmitError),
        )

    def raise_unless_published(self, run: str) -> None:
        if self.state == "cancelled":
            raise JobsError(f"Run {short(run)} was cancelled. Submitting it again resumes it.")
        if self.state == "failed":
            raise error_for(self.exit_code, self.message)


class Commit(BaseModel, frozen=True):
    """Names the one bundle that a run has published."""

    bundle: Digest
    signature: Digest | None = None  # of the one file that SHA256SUMS cannot list
    time: datetime = Field(default_factory=now)

    def as_ending(self) -> Ending:
        return Ending(state="published", bundle=self.bundle, time=self.time)


def commit_key(run: str) -> str:
    return f"commits/{run}"


def read_commit(store: Store, run: str) -> Commit | None:
    return read_record(store, commit_key(run), Commit)


def published_bundle(store: Store, run: str) -> StoredBundle | None:
    commit = read_commit(store, run)
    if commit is None:
        return None
    return StoredBundle(store, commit.bundle)


def spec_key(run: str) -> str:
    return f"runs/{run}/spec"


def record_spec(store: Store, spec: Spec) -> None:
    key = spec_key(spec.id)
    if read_or_set_aside(store, key, Spec) is None:
        create_record(store, key, spec)


def read_spec(store: Store, run: str) -> Spec:
    spec = read_or_set_aside(store, spec_key(run), Spec)
    if spec is None:
        raise ResubmitError(f"The spec of run {short(run)} is missing or was corrupt. Submit it again.")
    return spec


def is_run_id(name: str) -> bool:
    """People and their tools leave other files in a store, such as `.DS_Store`. Those are passed over."""
    return bool(_RUN_ID.fullmatch(name))


def commit_entries(store: Store) -> dict[str, Entry]:
    """The commit object of each published run."""
    found = {}
    for entry in store.entries("commits/"):
        run = entry.key.removeprefix("commits/")
        if is_run_id(run):
            found[run] = entry
    return found


def recorded_runs(store: Store) -> set[str]:
    """The runs that have a folder of records, in one request for each thousand."""
    return set(filter(is_run_id, store.names("runs/")))


def records_under(store: Store, prefix: str) -> list[Entry]:
    return [entry for entry in store.entries(prefix) if _RECORD_KEY.fullmatch(entry.key)]


def records_of(store: Store, run: str) -> list[Entry]:
    return records_under(store, f"runs/{run}/")


def records_of_each(store: Store, run_ids: list[str]) -> dict[str, list[Entry]]:
    found = {}
    for run, entries in store.entries_by_folder("runs/", run_ids).items():
        found[run] = [entry for entry in entries if _RECORD_KEY.fullmatch(entry.key)]
    return found


def records_by_run(store: Store) -> dict[str, list[Entry]]:
    found = defaultdict(list)
    for entry in records_under(store, "runs/"):
        run = entry.key.split("/")[1]
        found[run].append(entry)
    return dict(found)


def find_run(store: Store, typed: str) -> str:
    """The run whose id starts with what the user typed."""
    prefix = typed.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        raise InputError(f"{typed!r} is not a run id. `holdout-jobs status` lists the runs.")
    matches = list(filter(is_run_id, store.names("commits/", starting=prefix)))
    for run in filter(is_run_id, store.names("runs/", starting=prefix)):
        if run not in matches and records_of(store, run):
            matches.append(run)
    if not matches:
        raise InputError(f"The store {store.url} has no run {prefix}. `holdout-jobs status` lists its runs.")
    if len(matches) > 1:
        raise InputError(f"{prefix} is the start of {len(matches)} run ids. Give more of it.")
    return matches[0]


def receipts(store: Store, run: str) -> set[str]:
    """The bundles that the run's generations recorded as published. They outlive a lost commit."""
    bundles = set()
    for key in store.keys(f"runs/{run}/"):
        if not key.endswith(("/end", "/receipt")):
            continue
        ending = read_or_set_aside(store, key, Ending)
        if ending and ending.bundle:
            bundles.add(ending.bundle)
    return bundles


def is_published(store: Store, run: str) -> bool:
    """Whether the run has a commit. Raises if it once had one, since it must not be published again."""
    recorded = receipts(store, run)  # read first, because a receipt is written after its commit
    commit = read_commit(store, run)
    if commit is None:
        if recorded:
            raise MismatchError(
                f"Run {short(run)} was published as the bundle {min(recorded)}, but {commit_key(run)} "
                "has vanished. A run is never published twice: restore that object, or use another store."
            )
        return False
    if not recorded:  # the reducer died at once after its commit, or a cancel came between
        with suppress(JobsError):  # a full or read-only store still gives its result
            create_record(store, f"runs/{run}/receipt", commit.as_ending())
    return True
