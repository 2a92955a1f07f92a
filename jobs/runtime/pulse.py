"""A local run's sign of life, by which `status` tells one that is going from one that was interrupted.

A local run has no leases in Redis. Its submitter writes a small record to the store every second instead.
"""

from datetime import datetime

from pydantic import BaseModel

from jobs.runtime.generations import Generation
from services.records import read_or_set_aside


class Pulse(BaseModel, frozen=True):
    time: datetime  # by its host's clock, so its age is taken from the store instead
    lease_seconds: float  # after this long with no new pulse, the submitter counts as dead
    running: int  # shards


def running_locally(generation: Generation) -> int | None:
    """How many shards local pools are computing. None if no pool is alive."""
    store = generation.store
    counts = []
    for entry in generation.entries("pulses/"):
        age = store.now() - entry.modified
        pulse = read_or_set_aside(store, entry.key, Pulse)
        if pulse and age.total_seconds() < pulse.lease_seconds:
            counts.append(pulse.running)
    if not counts:
        return None
    return sum(counts)
