"""How `status` tells a local run that is going from one that was interrupted."""

from datetime import datetime

from pydantic import BaseModel

from jobs.runtime.runs import Generation, now
from services.records import read_or_set_aside


class Pulse(BaseModel, frozen=True):
    """A local pool's sign of life, which `status` reads in place of leases."""

    time: datetime
    lease_seconds: float
    running: int


def running_locally(generation: Generation) -> int | None:
    """How many shards local pools are computing. None if no pool is alive."""
    keys = generation.store.keys(generation.key("pulses/"))
    pulses = [read_or_set_aside(generation.store, key, Pulse) for key in keys]
    alive = [each for each in pulses if each and (now() - each.time).total_seconds() < each.lease_seconds]
    return sum(each.running for each in alive) if alive else None
