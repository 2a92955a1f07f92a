"""The record of verifications, under `checks/RUN/`.

A key holds the time, the depth and the outcome, so one listing tells where every bundle stands. To keep that
listing short, a check that a later one has repeated moves to `archive/checks/RUN/`. A failure never moves.

The time in a key is the store's, and is later than that of every check before it. Release 0.1.0 wrote its
host's time there, and its keys lack the `s` before their last eight digits.
"""

import re
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import cast

from pydantic import BaseModel

from jobs.evidence.request import Request
from jobs.evidence.verdict import DEPTHS, Depth, Outcome, Verdict
from jobs.evidence.verification import verify_run
from jobs.runtime.clocks import by_the_store
from jobs.runtime.runs import commit_key, receipts
from jobs.runtime.survey import survey
from services.errors import MAX_PROBLEMS_SHOWN, UnreachableError
from services.indexes import read_index, save_index
from services.logging import log
from services.records import CorruptRecordError, create_record, read_record
from services.store import Store, StoreWriteError

ARCHIVE = "archive/"
MOST_REPEATS_LISTED = 2  # for each run
MOST_OPENED = 8

_STAMP = "%Y%m%dT%H%M%S%fZ"
_KEY = re.compile(
    r"checks/(?P<run>[0-9a-f]{64})/(?P<second>\d{8}T\d{6})(?P<fraction>\d{6})Z"
    r"\.(?P<depth>hashes|recompute|rerun)\.(?P<outcome>passed|failed|not-checked)\.(?P<sequenced>s?)\w+"
)


@dataclass(frozen=True)
class Check:
    key: str
    depth: Depth
    outcome: Outcome
    stamp: datetime  # in its key
    stored: datetime  # when the store says that it was written
    is_sequenced: bool  # its stamp is by the store's clock, and later than those before it

    @property
    def place(self) -> datetime:
        """Its place in the order of a run's checks."""
        return self.stamp if self.is_sequenced else by_the_store(self.stamp, self.stored)

    @property
    def time(self) -> datetime:
        """When it was made. This is never in the store's future."""
        return min(self.place, self.stored)

    def stands_for(self, depth: Depth) -> bool:
        """Whether it counts as a check at that depth. A deeper one does, unless it could not be made."""
        is_deeper = DEPTHS.index(self.depth) > DEPTHS.index(depth)
        return self.depth == depth or (is_deeper and self.outcome != "not-checked")

    def clears(self, failure: "Check") -> bool:
        """Whether this is a pass, at least as deep, that surely came later. In doubt, a failure stands."""
        if self.outcome != "passed" or not self.stands_for(failure.depth):
            return False
        if not self.is_sequenced and self.stamp <= failure.stamp:  # copying a store shuffles its own times
            return False
        return self.place > failure.place and self.time >= failure.time


def read_checks(store: Store, run: str | None = None) -> dict[str, list[Check]]:
    """Each run's checks, oldest first, but for those in the archive."""
    found = defaultdict(list)
    for entry in store.entries(f"checks/{run}/" if run else "checks/"):
        match = _KEY.fullmatch(entry.key)
        if match is None:
            continue
        check = Check(
            key=entry.key,
            depth=cast(Depth, match["depth"]),
            outcome=cast(Outcome, match["outcome"]),
            stamp=datetime.fromisoformat(f"{match['second']}.{match['fraction']}Z"),
            stored=entry.modified,
            is_sequenced=bool(match["sequenced"]),
        )
        found[match["run"]].append(check)
    for checks in found.values():
        checks.sort(key=lambda check: check.place)
    return dict(found)


def _checks_of(store: Store, run: str) -> list[Check]:
    return read_checks(store, run).get(run, [])


def standing(checks: list[Check]) -> Check | None:
    """The latest check, except that a failure stands until a check at least as deep passes."""
    newest_first = checks[::-1]
    for check in newest_first:
        if check.outcome == "failed" and not any(other.clears(check) for other in newest_first):
            return check
    return newest_first[0] if checks else None


class _Messages(BaseModel):
    by_key: dict[str, str] = {}


def problem_messages(store: Store, checks: list[Check]) -> dict[str, str]:
    """What each check found, by its key. If they are many, the index `problems` saves opening them again."""
    are_many = len(checks) > MOST_OPENED
    index = read_index(store, "problems", _Messages) if are_many else None
    known = index.by_key if index else {}

    def message_of(key: str) -> str:
        if key in known:
            return known[key]
        with suppress(CorruptRecordError):
            if verdict := read_record(store, key, Verdict):
                return "\n".join(verdict.problems[:MAX_PROBLEMS_SHOWN])
        return f"{key}: cannot be read."

    keys = [check.key for check in checks]
    messages = dict(zip(keys, store.each(message_of, keys), strict=True))
    if are_many and messages != known:
        save_index(store, "problems", _Messages(by_key=messages))
    return messages


def was_published(store: Store, run: str) -> bool:
    """A receipt or a check shows that it was, even if its commit object has vanished since."""
    if store.exists(commit_key(run)) or receipts(store, run):
        return True
    return bool(_checks_of(store, run))


def published_runs(store: Store, depth: Depth) -> list[tuple[str, datetime | None]]:
    """Every run that was ever published, with its last check at this depth or deeper; the stalest first."""
    checks = read_checks(store)
    runs = set(checks)
    for run, row in survey(store).items():
        if row.published:
            runs.add(run)

    last_checks = []
    for run in sorted(runs):
        times = [check.time for check in checks.get(run, []) if check.stands_for(depth)]
        last_checks.append((run, max(times, default=None)))
    never = datetime.min.replace(tzinfo=UTC)
    return sorted(last_checks, key=lambda pair: pair[1] or never)


def check_and_record(store: Store, run: str, request: Request) -> Verdict:
    # A pass is dated from its start, so that a slow one cannot clear a failure that was found meanwhile.
    earlier = []
    stamp = None
    with suppress(UnreachableError):  # the verdict says so
        earlier = _checks_of(store, run)
        stamp = _next_stamp(store, earlier)
    verdict = verify_run(store, run, request)

    has_demands = request.expect or request.key or request.page or request.require_page
    if verdict.outcome != "passed" and has_demands:
        # A reader's own demands say nothing of the store's health, so that is checked by itself.
        plain_request = Request(request.depth, inputs=request.inputs, unattended=True)
        check_and_record(store, run, plain_request)
        return verdict

    try:
        if stamp is None or verdict.outcome == "failed":
            stamp = _next_stamp(store, _checks_of(store, run))
        verdict.time = stamp
        create_record(store, _new_key(run, verdict), verdict)
    except (StoreWriteError, UnreachableError) as error:
        log.warning("check_not_recorded", run=run, error=str(error))
        return verdict
    with suppress(StoreWriteError, UnreachableError):  # the listing only stays longer
        archive_repeats(store, earlier)
    return verdict


def _new_key(run: str, verdict: Verdict) -> str:
    stamp = verdict.time.strftime(_STAMP)
    unique = uuid.uuid4().hex[:8]
    return f"checks/{run}/{stamp}.{verdict.depth}.{verdict.outcome}.s{unique}"


def _next_stamp(store: Store, earlier: list[Check]) -> datetime:
    now = store.now()
    if not earlier:
        return now
    return max(now, earlier[-1].place + timedelta(microseconds=1))


def archive_repeats(store: Store, checks: list[Check]) -> int:
    """Move away those of a run's checks that no longer bear on its standing. Return how many moved."""
    latest = {}
    for check in checks:
        latest[check.depth, check.outcome] = check
    kept = set(latest.values())
    for check in checks:
        if check.outcome == "failed":
            clearing = [other for other in checks if other.clears(check)]
            kept.update([check, *clearing[-1:]])

    repeats = [check.key for check in checks if check not in kept]
    if len(repeats) < MOST_REPEATS_LISTED:
        return 0

    def move(key: str) -> None:
        store.move(key, ARCHIVE + key)

    move(repeats[0])  # alone, so that a store which refuses to delete is asked only once
    store.each(move, repeats[1:])
    return len(repeats)
