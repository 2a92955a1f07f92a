"""The append-only record of verifications, under `checks/RUN/`.

A key holds the time, the depth and the outcome, so one listing tells where every bundle stands.
"""

import re
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

from jobs.evidence.request import Request
from jobs.evidence.verdict import DEPTHS, Depth, Outcome, Verdict
from jobs.evidence.verification import verify_run
from jobs.runtime.runs import receipts, run_ids
from services.errors import UnreachableError
from services.logging import log
from services.records import CorruptRecordError, create_record, read_record
from services.store import Store, StoreWriteError

_STAMP = "%Y%m%dT%H%M%S%fZ"
_KEY = re.compile(
    r"checks/([0-9a-f]{64})/(\d{8}T\d{12}Z)\.(hashes|recompute|rerun)\.(passed|failed|not-checked)\.\w+"
)


@dataclass(frozen=True)
class Entry:
    key: str
    time: datetime
    depth: Depth
    outcome: Outcome

    def stands_for(self, depth: Depth) -> bool:
        """A deeper check that could not be made must not put off one that can."""
        is_deeper = DEPTHS.index(self.depth) > DEPTHS.index(depth)
        return self.depth == depth or (is_deeper and self.outcome != "not-checked")

    def problems(self, store: Store) -> list[str]:
        with suppress(CorruptRecordError):
            if verdict := read_record(store, self.key, Verdict):
                return verdict.problems
        return [f"{self.key}: cannot be read."]


def read_checks(store: Store, run: str | None = None) -> dict[str, list[Entry]]:
    """Each run's checks, oldest first."""
    found = defaultdict(list)
    for key in store.keys(f"checks/{run}/" if run else "checks/"):
        if match := _KEY.fullmatch(key):
            time = datetime.strptime(match[2], _STAMP).replace(tzinfo=UTC)
            found[match[1]].append(Entry(key, time, cast(Depth, match[3]), cast(Outcome, match[4])))
    return dict(found)


def standing(entries: list[Entry]) -> Entry | None:
    """The latest check, except that a failure stands until a check at least as deep passes."""
    deepest_pass = -1
    for entry in reversed(entries):
        if entry.outcome == "passed":
            deepest_pass = max(deepest_pass, DEPTHS.index(entry.depth))
        elif entry.outcome == "failed" and DEPTHS.index(entry.depth) > deepest_pass:
            return entry
    return entries[-1] if entries else None


def was_published(store: Store, run: str) -> bool:
    return store.exists(f"commits/{run}") or bool(receipts(store, run) or read_checks(store, run))


def published_runs(store: Store, depth: Depth) -> list[tuple[str, datetime | None]]:
    """Every run that was ever published, with its last check at this depth or deeper; the stalest first."""
    checks = read_checks(store)
    known = {*checks, *(key.removeprefix("commits/") for key in store.keys("commits/"))}
    known |= {run for run in run_ids(store) if run not in known and receipts(store, run)}
    last = {
        run: max((each.time for each in checks.get(run, []) if each.stands_for(depth)), default=None)
        for run in sorted(known)
    }
    return sorted(last.items(), key=lambda item: item[1].timestamp() if item[1] else 0)


def check_and_record(store: Store, run: str, request: Request) -> Verdict:
    verdict = verify_run(store, run, request)
    if verdict.outcome != "passed" and (
        request.expect or request.key or request.page or request.require_page
    ):
        # A reader's own demands say nothing of the store's health, so that is checked by itself.
        check_and_record(store, run, Request(request.depth, inputs=request.inputs, unattended=True))
        return verdict
    key = f"checks/{run}/{verdict.time:{_STAMP}}.{verdict.depth}.{verdict.outcome}.{uuid.uuid4().hex[:8]}"
    try:
        create_record(store, key, verdict)
    except (StoreWriteError, UnreachableError) as error:
        log.warning("check_not_recorded", run=run, error=str(error))
    return verdict
