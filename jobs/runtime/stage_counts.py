"""Counts how far each stage of a run has got, from the plans and the results in the store."""

from dataclasses import dataclass

from jobs.runtime.generations import Generation
from jobs.runtime.shards import StagePlan, results_prefix
from services.records import read_or_set_aside
from services.store import Store


@dataclass(frozen=True)
class StageCount:
    plan: StagePlan
    missing: list[str]  # the keys of the shards that have no result

    @property
    def done(self) -> int:
        return len(self.plan.shards) - len(self.missing)


def stage_plans(generation: Generation) -> list[StagePlan]:
    """The latest plan at each position. A repair can make a stage be planned anew."""
    store = generation.store
    entries = generation.entries("stages/")
    latest = {}
    for entry in sorted(entries, key=lambda entry: entry.modified):
        plan = read_or_set_aside(store, entry.key, StagePlan)
        if plan:
            latest[plan.position] = plan
    return [latest[position] for position in sorted(latest)]


def count_stages(generation: Generation, *, is_published: bool) -> list[StageCount]:
    """A published run lacks nothing, even if `gc` has since removed its shards' results."""
    counts = []
    for plan in stage_plans(generation):
        missing = [] if is_published else _missing_shards(generation.store, plan)
        counts.append(StageCount(plan, missing))
    return counts


def _missing_shards(store: Store, plan: StagePlan) -> list[str]:
    shard_keys = [shard.key for shard in plan.shards]
    stored = store.present(results_prefix(plan.stage), shard_keys)
    return [key for key in shard_keys if key not in stored]
