"""Finds the objects in a store that no run and no bundle needs, for `gc` to remove.

Only shard results, blobs, unpublished bundles and half-written files can be garbage. A run's records,
its commit and the ledger never are.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from jobs.runtime.published import RUN_FILE, Published, RunFile
from jobs.runtime.runs import Ending, now, published_bundle, read_commit, spec_key
from jobs.runtime.shards import Result, StagePlan, result_key
from jobs.runtime.spec import Spec
from services.blobs import blob_key
from services.records import CorruptRecordError, read_record
from services.store import Entry, Store

# A file that a live process is still writing looks just like one that a dead process left.
HALF_WRITTEN_GRACE = timedelta(hours=24)

_DIGEST = re.compile(r"[0-9a-f]{64}")


def find_garbage(store: Store, grace: timedelta, *, keep_shards: bool) -> list[Entry]:
    """The unneeded objects that are older than `grace`.

    With `keep_shards`, the shard results of published runs count as needed, since a later run may reuse them.
    """
    old = now() - grace
    abandoned = now() - max(grace, HALF_WRITTEN_GRACE)

    # Candidates are listed before needs are read, so whatever is written meanwhile is safe.
    # Results come before their blobs, so that an interrupted collection leaves no result without them.
    candidates = _older_than(store, "results/", old) + _older_than(store, "blobs/", old)
    bundles = _files_by_bundle(store)
    garbage = _older_than(store, "tmp/", abandoned)

    needs = _Needs(store, keep_shards)
    needs.update()
    for bundle, files in bundles.items():
        newest = max(entry.modified for entry in files)
        if bundle in needs.bundles or newest >= old:
            continue
        if _was_never_published(store, bundle, is_abandoned=newest < abandoned):
            garbage += files

    needs.update()  # a run that was submitted during the long first pass may reuse an old blob
    for entry in candidates:
        if entry.key not in needs.keys:
            garbage.append(entry)
    return garbage


def _older_than(store: Store, prefix: str, time: datetime) -> list[Entry]:
    entries = store.entries(prefix)
    return [entry for entry in entries if entry.modified < time]


def _files_by_bundle(store: Store) -> dict[str, list[Entry]]:
    files = defaultdict(list)
    for entry in store.entries("bundles/"):
        bundle = entry.key.split("/")[1]
        files[bundle].append(entry)
    return files


def _was_never_published(store: Store, bundle: str, is_abandoned: bool) -> bool:
    """Whether a bundle that no record names lost a race to publish, or was left by a dead reducer."""
    content = store.read(f"bundles/{bundle}/{RUN_FILE}")
    try:
        run = RunFile.model_validate_json(content or b"").run
    except ValueError:
        return is_abandoned
    if commit := read_commit(store, run):
        return commit.bundle != bundle
    # Only what was published is ever checked, so a check means that the commit was lost.
    return is_abandoned and not store.keys(f"checks/{run}/")


class _Needs:
    """The objects and bundles that the store's runs refer to."""

    def __init__(self, store: Store, keep_shards: bool) -> None:
        self._store = store
        self._keep_shards = keep_shards
        self._seen_commits: set[str] = set()
        self._seen_records: set[str] = set()
        self.keys: set[str] = set()
        self.bundles: set[str] = set()

    def update(self) -> None:
        """Take in the commits and the records that are new since the last call."""
        committed = set()
        for key in self._store.keys("commits/"):
            committed.add(key.removeprefix("commits/"))
        for run in committed - self._seen_commits:
            self._add_commit(run)
        self._seen_commits |= committed

        records = set(self._store.keys("runs/"))
        for key in records - self._seen_records:
            run = key.split("/")[1]
            self._add_record(key, is_published=run in committed)
        self._seen_records |= records

    def _add_commit(self, run: str) -> None:
        # A corrupt commit raises, and so stops the collection: nobody can tell which bundle it named.
        bundle = published_bundle(self._store, run)
        if bundle is None:
            return
        self.bundles.add(bundle.id)
        if not self._store.exists(spec_key(run)):
            self._add_inputs(Published(bundle).run_file.spec)

    def _add_record(self, key: str, is_published: bool) -> None:
        store = self._store
        if key.endswith("/spec"):
            if spec := read_record(store, key, Spec):
                self._add_inputs(spec)
        elif key.endswith("/end"):
            ending = read_record(store, key, Ending)
            if ending and ending.bundle:
                self.bundles.add(ending.bundle)  # it is evidence, even if its commit has vanished
        elif "/stages/" in key:
            if is_published and not self._keep_shards:
                return
            with suppress(CorruptRecordError):  # its shards would be planned and computed again
                if plan := read_record(store, key, StagePlan):
                    self._add_stage(plan)

    def _add_inputs(self, spec: Spec) -> None:
        self._add_blobs(file.sha256 for file in spec.inputs.values())

    def _add_stage(self, plan: StagePlan) -> None:
        # Only the job knows which arguments name blobs, so keep whatever looks like a digest.
        self._add_blobs(_DIGEST.findall(plan.model_dump_json()))

        result_keys = [result_key(plan.stage, shard) for shard in plan.shards]
        self.keys.update(result_keys)
        for digests in self._store.each(self._blobs_of_result, result_keys):
            self._add_blobs(digests)

    def _blobs_of_result(self, key: str) -> list[str]:
        with suppress(CorruptRecordError):
            if result := read_record(self._store, key, Result):
                return result.blobs
        return []

    def _add_blobs(self, digests: Iterable[str]) -> None:
        for digest in digests:
            self.keys.add(blob_key(digest))
