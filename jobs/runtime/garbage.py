"""Finding the objects that no run and no bundle needs. Records, commits and the ledger are never garbage."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby

from jobs.runtime.published import RUN_FILE, Published, RunFile
from jobs.runtime.runs import Ending, now, published_bundle, read_commit
from jobs.runtime.shards import Result, StagePlan, result_key
from jobs.runtime.spec import Spec
from services.blobs import blob_key
from services.records import CorruptRecordError, read_record
from services.store import Entry, Store

# A file that a live process is still writing looks just like one that a dead process left.
HALF_WRITTEN_GRACE = timedelta(hours=24)


@dataclass
class _Needs:
    store: Store
    keep_shards: bool  # those of published runs, which only a later run could reuse
    keys: set[str] = field(default_factory=set)
    bundles: set[str] = field(default_factory=set)
    _seen: set[str] = field(default_factory=set)

    def update(self) -> None:
        """Take in the commits and the records that are new since the last call."""
        committed = {key.removeprefix("commits/") for key in self.store.keys("commits/")}
        for run in committed - self._seen:
            if bundle := published_bundle(self.store, run):  # a corrupt commit stops everything, as it must
                self.bundles.add(bundle.id)
                if not self.store.exists(f"runs/{run}/spec"):
                    self._add_inputs(Published(bundle).run_file.spec)
        records = set(self.store.keys("runs/")) - self._seen
        for key in records:
            self._add_record(key, is_published=key.split("/")[1] in committed)
        self._seen |= committed | records

    def _add_inputs(self, spec: Spec) -> None:
        self.keys |= {blob_key(each.sha256) for each in spec.inputs.values()}

    def _add_record(self, key: str, is_published: bool) -> None:
        if key.endswith("/spec") and (spec := read_record(self.store, key, Spec)):
            self._add_inputs(spec)
        elif key.endswith("/end") and (ending := read_record(self.store, key, Ending)):
            self.bundles.add(ending.bundle or "")  # evidence, even if its commit has vanished
        elif "/stages/" in key and (self.keep_shards or not is_published):
            with suppress(CorruptRecordError):  # its shards would be planned and computed again
                if plan := read_record(self.store, key, StagePlan):
                    self._add_stage(plan)

    def _add_stage(self, plan: StagePlan) -> None:
        results = [result_key(plan.stage, shard) for shard in plan.shards]
        self.keys |= {*results, *map(blob_key, re.findall(r"[0-9a-f]{64}", plan.model_dump_json()))}
        for blobs in self.store.each(self._blobs_of, results):
            self.keys |= set(map(blob_key, blobs))

    def _blobs_of(self, key: str) -> list[str]:
        with suppress(CorruptRecordError):
            if result := read_record(self.store, key, Result):
                return result.blobs
        return []


def _was_never_published(store: Store, bundle: str, is_abandoned: bool) -> bool:
    """For a bundle that no record names. Its run went to a rival, or its reducer is long dead."""
    try:
        run = RunFile.model_validate_json(store.read(f"bundles/{bundle}/{RUN_FILE}") or b"").run
    except ValueError:
        return is_abandoned
    if commit := read_commit(store, run):
        return commit.bundle != bundle
    return is_abandoned and not store.keys(f"checks/{run}/")  # only what was published is ever checked


def find_garbage(store: Store, grace: timedelta, *, keep_shards: bool) -> list[Entry]:
    """Candidates are listed before needs are read, so whatever is written meanwhile is safe."""
    old, abandoned = now() - grace, now() - max(grace, HALF_WRITTEN_GRACE)
    # Results come before their blobs, so that an interrupted collection leaves no result without them.
    loose = [
        entry for prefix in ("results/", "blobs/") for entry in store.entries(prefix) if entry.modified < old
    ]
    bundle_files = store.entries("bundles/")
    garbage = [entry for entry in store.entries("tmp/") if entry.modified < abandoned]

    needs = _Needs(store, keep_shards)
    needs.update()
    for bundle, group in groupby(bundle_files, key=lambda entry: entry.key.split("/")[1]):
        files = list(group)
        newest = max(entry.modified for entry in files)
        if (
            bundle not in needs.bundles
            and newest < old
            and _was_never_published(store, bundle, is_abandoned=newest < abandoned)
        ):
            garbage += files
    needs.update()  # a run that was submitted during the long first pass may reuse an old blob
    return garbage + [entry for entry in loose if entry.key not in needs.keys]
