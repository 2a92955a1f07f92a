"""Finds and removes the objects in a store that no run and no bundle needs.

Only shard results, blobs, unpublished bundles and passing files can be garbage. A run's records, its
commit, the ledger and the checks never are. Safety does not rest on the grace period:

- A run records its spec and its plans before it uses what they name. `services/store/notices.py` settles
  the race between that and a deletion.
- A shard writes its blobs before its result. So a blob stays if it was written, or claimed, since the
  oldest run that is still at work began.
- A bundle is uploaded before its commit. So it stays until its run can no longer commit it.
"""

import math
import random
import re
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from jobs.runtime.generations import Generation
from jobs.runtime.needs import PRESUMED_DEAD_AFTER, Needs
from jobs.runtime.published import RUN_FILE, RunFile
from jobs.runtime.runs import read_commit
from services.blobs import CLAIMS
from services.names import is_relative_path
from services.store import Entry, Store, notices
from services.store.base import THREADS

NOTICE_SECONDS = 10  # at least. A run waits no longer than a notice lasts, even if `gc` is killed.
UNDO_BYTES = 32 << 20  # a blob up to this size is held in memory while it is deleted

# Any other file under these prefixes is somebody else's, and is left alone.
_RESULT = re.compile(r"results/[^/]+/[0-9a-f]{64}")
_BLOB = re.compile(r"blobs/[0-9a-f]{2}/[0-9a-f]{64}")
_BUNDLE_FILE = re.compile(r"bundles/([0-9a-f]{64})/.+")
_CLAIM = re.compile(r"claims/[0-9a-f]{64}\.[0-9a-f]{8}")
_STAGED = re.compile(r"tmp/(probe-)?[0-9a-f]{32}")


class Garbage:
    """The unneeded objects that are older than `grace`, by the store's clock.

    With `keep_shards`, the shard results of published runs count as needed, since a later run may reuse them.
    """

    def __init__(self, store: Store, grace: timedelta, *, keep_shards: bool) -> None:
        self._store = store
        self._grace = grace
        self._now = store.now()
        self._needs = Needs(store, keep_shards)
        self.entries = self._find()

    def _is_old(self, entry: Entry) -> bool:
        return not self._grace or self._now - entry.modified > self._grace

    def _is_abandoned(self, entry: Entry) -> bool:
        """A file that a live process is still writing looks just like one that a dead process left."""
        return self._is_old(entry) and self._now - entry.modified > PRESUMED_DEAD_AFTER

    def _list(self, prefix: str, form: re.Pattern[str]) -> list[Entry]:
        entries = []
        for entry in self._store.entries(prefix):
            if is_relative_path(entry.key) and form.fullmatch(entry.key):
                entries.append(entry)
        return entries

    def _find(self) -> list[Entry]:
        # Objects are listed before needs are read, so whatever is written meanwhile is safe.
        blobs = self._list("blobs/", _BLOB)
        results = self._list("results/", _RESULT)
        claims = self._list(CLAIMS, _CLAIM)
        bundle_files = self._list("bundles/", _BUNDLE_FILE)
        passing = self._list("tmp/", _STAGED) + self._list(notices.PREFIX, notices.KEY)

        needs = self._needs
        needs.update()
        needs.keep_results([entry.key for entry in results if not self._is_old(entry)])

        # Results go before their blobs, so that an interrupted collection leaves no result without them.
        candidates = list(filter(self._is_old, results + blobs + claims))
        candidates += filter(self._is_abandoned, passing)
        candidates += self._unpublished(bundle_files)
        return [entry for entry in candidates if not needs.includes(entry)]

    def _unpublished(self, bundle_files: list[Entry]) -> list[Entry]:
        files_by_bundle = defaultdict(list)
        for entry in bundle_files:
            bundle = entry.key.split("/")[1]
            files_by_bundle[bundle].append(entry)

        unpublished = []
        for bundle, files in files_by_bundle.items():
            newest = max(files, key=_modified)
            if bundle in self._needs.bundles or not self._is_old(newest):
                continue
            if self._will_never_be_published(bundle, self._is_abandoned(newest)):
                unpublished += files
        return unpublished

    def _will_never_be_published(self, bundle: str, is_abandoned: bool) -> bool:
        """Whether a bundle that no record names lost a race to publish, or was left by a dead reducer."""
        store = self._store
        content = store.read(f"bundles/{bundle}/{RUN_FILE}")
        try:
            run = RunFile.model_validate_json(content or b"").run
        except ValueError:
            return is_abandoned
        if commit := read_commit(store, run):
            return commit.bundle != bundle
        generation = Generation.latest(store, run)
        if generation and not generation.ending():  # its reducer may only be asleep
            return False
        # Only what was published is ever checked, so a check means that the commit was lost.
        return is_abandoned and not store.keys(f"checks/{run}/")

    def remove(self) -> Iterator[Entry]:
        """Delete in short rounds, each under a notice, and yield what went."""
        left = deque(self.entries)
        seconds = NOTICE_SECONDS
        while left:
            notice = notices.Notice(self._store, seconds)
            try:
                is_posted = notice.post()
                has_rival = bool(notices.standing_notices(self._store) - {notice.key})
                if not has_rival:
                    started = time.monotonic()
                    self._needs.update()
                    # Leave the next round time to delete, however long a large store takes to read.
                    seconds = max(NOTICE_SECONDS, math.ceil(6 * (time.monotonic() - started)))
                    yield from self._remove_some(left, notice, is_posted)
            finally:
                notice.take_down()
            if has_rival:  # two at once could delete a blob twice, and a shard may write it in between
                notices.wait_for_gc(self._store)
                time.sleep(random.uniform(0, 0.5))

    def _remove_some(self, left: deque[Entry], notice: notices.Notice, is_posted: bool) -> Iterator[Entry]:
        delete = partial(self._delete, notice)
        while left and notice.share_used < 0.5:
            batch = [left.popleft() for _ in range(min(THREADS, len(left)))]
            batch = [entry for entry in batch if not self._needs.includes(entry)]
            outcomes = self._store.each(delete, batch)
            removed = [entry for entry, is_gone in zip(batch, outcomes, strict=True) if is_gone]
            yield from removed
            if removed and not is_posted:  # a full store took no run either, but now it may have room
                return

    def _delete(self, notice: notices.Notice, entry: Entry) -> bool:
        store = self._store
        content = None
        if _BLOB.fullmatch(entry.key):
            current = store.entry(entry.key)
            if current is None or current.modified > entry.modified:  # it was written again
                return False
            if entry.size <= UNDO_BYTES:
                content = store.read(entry.key)
        if notice.share_used > 0.8:
            return False
        store.delete(entry.key)
        if content is not None and notice.share_used > 0.8:
            # This process was held up for so long that a run may have stopped waiting, and taken the blob.
            store.create(entry.key, content)
            return False
        return True


def _modified(entry: Entry) -> datetime:
    return entry.modified
