"""Finds the nearest earlier run of a job, and compares a submission with it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from jobs.formats.documents import load_json, load_toml
from jobs.runtime.changes.differences import (
    Changes,
    Difference,
    between_settings,
    between_specs,
    between_values,
    of_version,
)
from jobs.runtime.changes.stage_facts import Machines, StageFacts, read_stage_facts
from jobs.runtime.generations import Generation
from jobs.runtime.job import DEVICE, Job
from jobs.runtime.latest import latest_runs
from jobs.runtime.spec import Spec, digests_of
from jobs.runtime.submission import Submission
from jobs.runtime.upgrades import stored_spec
from services.blobs import blob_key
from services.digests import digest_bytes
from services.errors import JobsError
from services.store import Store

MAX_DOCUMENT_BYTES = 16 << 20


class Comparison:
    """A submission beside the nearest earlier run. Make it before the submission is recorded."""

    def __init__(self, job: Job[Any], spec: Spec, submission: Submission, store: Store) -> None:
        self._job = job
        self._spec = spec
        self._submission = submission
        self._store = store
        self._earlier_run = ""
        self._earlier_facts = StageFacts()
        self._differences: list[Difference] = []
        self._compared_stages: set[str] = set()
        with suppress(JobsError):  # if the store is at fault, the run itself says so
            self._compare()

    @property
    def changes(self) -> Changes | None:
        """What has been found so far. None if nothing differs, or if no earlier run is related."""
        if not self._differences:
            return None
        return Changes(self._earlier_run, list(self._differences))

    @property
    def awaits_machines(self) -> bool:
        """Whether the earlier run used a device and a library that this one has not chosen yet."""
        return bool(self._earlier_facts.machines.keys() - self._compared_stages)

    def compare_machines(self, machines: Machines) -> list[Difference]:
        """Add what differs on the machines that this run has chosen so far. Returns only what is new."""
        found = []
        for stage, now in machines.items():
            earlier = self._earlier_facts.machines.get(stage)
            if earlier is None or stage in self._compared_stages:
                continue
            self._compared_stages.add(stage)
            for difference in between_values("library", earlier, now):
                is_device = difference.name == DEVICE
                found.append(replace(difference, kind="device") if is_device else difference)
        self._differences += found
        return found

    def compare_stored_machines(self) -> list[Difference]:
        """The same, for a run that is under way or published."""
        if not self.awaits_machines:
            return []
        facts = read_stage_facts(self._store, self._job, self._spec.id)
        # A run that is resumed keeps its machine, unless it has to begin a new generation.
        if self._earlier_run == self._spec.id and facts.machines == self._earlier_facts.machines:
            return []
        return self.compare_machines(facts.machines)

    def _compare(self) -> None:
        earlier = self._nearest()
        if earlier is None:
            return
        self._earlier_run = earlier.id
        self._earlier_facts = read_stage_facts(self._store, self._job, earlier.id)

        inputs = self._submission.inputs
        for difference in between_specs(self._job, earlier, self._spec):
            if difference.kind == "file" and difference.now:
                difference = replace(difference, path=inputs.where(difference.name))
                self._differences += self._settings_in(difference, earlier) or [difference]
            else:
                self._differences.append(difference)
        self._differences.sort(key=lambda difference: difference.kind == "file")  # there can be thousands
        self._differences += self._stage_versions()

    def _nearest(self) -> Spec | None:
        """Of the latest runs that are related, that with the fewest differences. The later wins a tie."""
        own = self._spec
        store = self._store
        first_try = Generation(store, own.id, 1, own.job)
        if store.exists(first_try.key("start")):
            return own

        runs = latest_runs(store, own.job)  # a few, so that the cost is the same in a store of any age
        specs = store.each(partial(stored_spec, store), runs)
        related = []
        for spec in specs:
            if spec and self._is_related(spec):
                related.append(spec)
        return min(related, key=self._count_differences, default=None)

    def _count_differences(self, other: Spec) -> int:
        return len(between_specs(self._job, other, self._spec))

    def _is_related(self, other: Spec) -> bool:
        """It read some of the same bytes, or it asked the same of files with the same roles."""
        theirs = digests_of(other)
        ours = digests_of(self._spec)
        if set(theirs.values()) & set(ours.values()):
            return True
        differences = between_specs(self._job, other, self._spec)
        has_other_settings = any(difference.kind == "setting" for difference in differences)
        return theirs.keys() == ours.keys() and not has_other_settings

    def _settings_in(self, file: Difference, earlier: Spec) -> list[Difference]:
        """What differs inside a document that sets the run's conditions, such as a protocol."""
        is_condition = file.now in self._submission.conditions.values()
        if not is_condition or not file.earlier or not file.name.endswith((".json", ".toml")):
            return []
        if earlier.inputs[file.name].size > MAX_DOCUMENT_BYTES:
            return []
        stored = self._store.read(blob_key(file.earlier))
        if stored is None or digest_bytes(stored) != file.earlier:
            return []

        load = load_toml if file.name.endswith(".toml") else load_json
        try:
            before = load(stored, file.name)
            now = load(self._submission.inputs.read(file.name, MAX_DOCUMENT_BYTES), file.name)
        except JobsError:
            return []
        if not isinstance(before, dict) or not isinstance(now, dict):
            return []
        return [replace(setting, path=file.path) for setting in between_settings(before, now)]

    def _stage_versions(self) -> list[Difference]:
        """A release can change how one stage works, and then only that stage's shards are not reused."""
        found = []
        for stage in self._job.stages:
            earlier = self._earlier_facts.versions.get(stage.name, stage.version)
            if earlier != stage.version:
                found.append(of_version(f"the {stage.name} stage", earlier, stage.version))
        return found
