"""Keeps a finished stage's results together in one record of the store, while a cluster works on the run.

On Celery the plan is replayed after every stage. Without this, each replay would fetch each earlier result
again. The record is made from results whose checksums were checked, and has a checksum of its own. It is
deleted when the run is published, and whenever a blob is lost. `gc` removes one that is left behind.
"""

from contextlib import suppress

from pydantic import BaseModel

from jobs.runtime.generations import Generation
from jobs.runtime.shards import Result, StagePlan
from services.digests import digest_json
from services.records import create_record, read_or_set_aside
from services.store import StoreWriteError

LEAST_SHARDS = 16  # fewer are read again


class _Gathered(BaseModel, frozen=True):
    results: list[Result]  # in the order of the plan's shards


class Gatherings:
    """Those of one replay."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._store = generation.store
        self._stored: list[str] = []
        self._unsaved: dict[str, list[Result]] = {}

    def _key(self, plan: StagePlan) -> str:
        shard_keys = [shard.key for shard in plan.shards]
        digest = digest_json([self._generation.key("gathered"), shard_keys])
        return f"tmp/{digest[:32]}"

    def read(self, plan: StagePlan) -> list[Result] | None:
        if len(plan.shards) < LEAST_SHARDS:
            return None
        key = self._key(plan)
        gathered = read_or_set_aside(self._store, key, _Gathered)
        if gathered is None:
            return None
        self._stored.append(key)
        return gathered.results

    def drop(self, plan: StagePlan) -> None:
        if len(plan.shards) >= LEAST_SHARDS:
            self._store.delete(self._key(plan))

    def add(self, plan: StagePlan, results: list[Result]) -> None:
        if len(plan.shards) >= LEAST_SHARDS:
            self._unsaved[self._key(plan)] = results

    def save(self) -> None:
        """Call it before leaving the plan. The last stages' results are never needed again."""
        with suppress(StoreWriteError):  # the next replay then reads them one by one
            for key, results in self._unsaved.items():
                create_record(self._store, key, _Gathered(results=results), durable=False)

    def clear(self) -> None:
        with suppress(StoreWriteError):  # a store that refuses to delete can still publish
            for key in self._stored:
                self._store.delete(key)
