"""Works out which blobs, shard results and bundles the runs in a store need, so that `gc` keeps them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from jobs.runtime.generations import ACTIVE
from jobs.runtime.published import Published
from jobs.runtime.runs import Ending, commit_entries, published_bundle, records_by_run, spec_key
from jobs.runtime.shards import Result, StagePlan, result_key
from jobs.runtime.spec import Spec
from services.blobs import CLAIMS, blob_key
from services.records import CorruptRecordError, read_record
from services.store import Entry, Store

PRESUMED_DEAD_AFTER = timedelta(hours=24)  # a process that is silent for less may only be asleep
WINDING_DOWN = timedelta(minutes=10)  # shards may still be running for this long after a cancel or a failure

_DIGEST = re.compile(r"[0-9a-f]{64}")


class Needs:
    """What is needed only ever grows: each `update` takes in the records that are new."""

    def __init__(self, store: Store, keep_shards: bool) -> None:
        self._store = store
        self._keep_shards = keep_shards
        self._committed: set[str] = set()
        self._seen_records: set[str] = set()
        self._awaited_results: set[str] = set()  # planned, and not yet stored
        self._working_since: datetime | None = None  # when the oldest run that is at work began
        self._keys: set[str] = set()
        self.bundles: set[str] = set()

    def includes(self, entry: Entry) -> bool:
        kind, name, *_ = entry.key.split("/")
        if kind == "bundles":
            return name in self.bundles
        if kind in ("blobs", "claims") and self._may_be_in_use(entry):
            return True
        return entry.key in self._keys

    def _may_be_in_use(self, entry: Entry) -> bool:
        """Whether a run that is still at work could have written it."""
        return self._working_since is not None and entry.modified >= self._working_since

    def update(self) -> None:
        # The order matters. A run that is seen to have ended has stored the results that are read below.
        store = self._store
        claims = store.entries(CLAIMS)
        commits = commit_entries(store)
        records = records_by_run(store)
        self._note_work(records, set(commits))
        self._add_claims(claims)

        for run in commits.keys() - self._committed:
            self._add_commit(run)
        self._committed.update(commits)
        for run, entries in records.items():
            for entry in entries:
                if entry.key not in self._seen_records:
                    self._add_record(entry.key, is_published=run in commits)
                    self._seen_records.add(entry.key)
        self._add_arrived_results()

    def _note_work(self, records: dict[str, list[Entry]], committed: set[str]) -> None:
        now = self._store.now()
        with_workers = {name.partition(".")[0] for name in self._store.names(ACTIVE)}
        for run, entries in records.items():
            if run in committed:
                continue
            if run in with_workers or _may_be_working(entries, now):
                began = _work_began(entries, now)
                self._working_since = min(began, self._working_since or began)

    def _add_claims(self, claims: list[Entry]) -> None:
        for claim in claims:
            if self._may_be_in_use(claim):
                self._add_blobs(_DIGEST.findall(claim.key))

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
        elif key.endswith(("/end", "/receipt")):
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
        for shard in plan.shards:
            key = result_key(plan.stage, shard)
            if key not in self._keys:
                self._keys.add(key)
                self._awaited_results.add(key)

    def _add_arrived_results(self) -> None:
        names_by_folder = defaultdict(list)
        for key in self._awaited_results:
            folder, _, name = key.rpartition("/")
            names_by_folder[f"{folder}/"].append(name)
        for folder, names in names_by_folder.items():
            arrived = [folder + name for name in self._store.present(folder, names)]
            self._add_blobs_of(arrived)
            self._awaited_results.difference_update(arrived)

    def keep_results(self, keys: list[str]) -> None:
        """Keep these results too, and their blobs: a result without them is of no use."""
        unread = [key for key in keys if key not in self._keys]
        self._keys.update(unread)
        self._add_blobs_of(unread)

    def _add_blobs_of(self, result_keys: list[str]) -> None:
        for digests in self._store.each(self._blobs_of_result, result_keys):
            self._add_blobs(digests)

    def _blobs_of_result(self, key: str) -> list[str]:
        with suppress(CorruptRecordError):
            if result := read_record(self._store, key, Result):
                return result.blobs
        return []

    def _add_blobs(self, digests: Iterable[str]) -> None:
        for digest in digests:
            self._keys.add(blob_key(digest))


def _may_be_working(records: list[Entry], now: datetime) -> bool:
    """Whether an unpublished run that no worker has may have shards running, to judge by its records."""
    newest = max(records, key=lambda entry: entry.modified)
    silence = now - newest.modified
    if newest.key.endswith("/end"):
        return silence < WINDING_DOWN
    return silence < PRESUMED_DEAD_AFTER


def _work_began(records: list[Entry], now: datetime) -> datetime:
    """The start of the oldest generation that may have shards running. A cancelled one's outlive its end."""
    times = {entry.key: entry.modified for entry in records}
    starts = []
    for key, started in times.items():
        if not key.endswith("/start"):
            continue
        ended = times.get(key.removesuffix("start") + "end")
        if ended is None or now - ended < WINDING_DOWN:
            starts.append(started)
    return min(starts, default=now)
