"""Reads what decided a stored run's shards beyond its spec: its stages' versions, and its machines."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue, ValidationError

from jobs.runtime.job import Job
from jobs.runtime.published import Published, RunFile
from jobs.runtime.runs import published_bundle
from jobs.runtime.shards import Result, StagePlan, result_key
from services.errors import JobsError
from services.records import read_record
from services.store import Store

Machines = dict[str, dict[str, str]]  # what `Stage.machine` gave, by the stage's name


@dataclass
class StageFacts:
    versions: dict[str, int] = field(default_factory=dict)
    machines: Machines = field(default_factory=dict)

    def note_machine(self, job: Job[Any], stage_name: str, result: JsonValue) -> None:
        for stage in job.stages:
            if stage.name == stage_name and stage.machine:
                with suppress(ValidationError):  # another release wrote it in another form
                    self.machines[stage_name] = stage.machine(stage.result.model_validate(result))


def read_stage_facts(store: Store, job: Job[Any], run: str) -> StageFacts:
    try:
        bundle = published_bundle(store, run)
        if bundle:  # its shards' results may have been cleaned away, but its bundle stays
            return _of_published(job, Published(bundle).run_file)
        return _of_unfinished(store, job, run)
    except JobsError:
        return StageFacts()


def _of_published(job: Job[Any], run_file: RunFile) -> StageFacts:
    facts = StageFacts()
    for stage in run_file.stages:
        facts.versions[stage.name] = stage.version
    for name, results in run_file.recorded.items():
        if results:
            facts.note_machine(job, name, results[0])
    return facts


def _of_unfinished(store: Store, job: Job[Any], run: str) -> StageFacts:
    """The keys are in the order of the generations, so the latest has the last word."""
    facts = StageFacts()
    asks_machine = {stage.name for stage in job.stages if stage.machine}
    for key in store.keys(f"runs/{run}/"):
        plan = read_record(store, key, StagePlan) if "/stages/" in key else None
        if plan is None:
            continue
        facts.versions[plan.stage] = plan.version
        if plan.stage not in asks_machine or not plan.shards:
            continue
        result = read_record(store, result_key(plan.stage, plan.shards[0]), Result)
        if result:
            facts.note_machine(job, plan.stage, result.value)
    return facts
