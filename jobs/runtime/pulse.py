"""A local run's sign of life, by which `status` tells one that is going from one that was interrupted.

A local run has no leases in Redis. Its submitter writes a small record to the store every second instead.
"""

from datetime import datetime

from pydantic import BaseModel

from jobs.runtime.runs import Generation, now
from services.records import read_or_set_aside


class Pulse(BaseModel, frozen=True):
    time: datetime
    lease_seconds: float  # after this long with no new pulse, the submitter counts as dead
    running: int  # shards

    @property
    def is_fresh(self) -> bool:
        age = now() - self.time
        return age.total_seconds() < self.lease_seconds


def running_locally(generation: Generation) -> int | None:
    """How many shards local pools are computing. None if no pool is alive."""
    store = generation.store
    counts = []
    for key in generation.keys("pulses/"):
        pulse = read_or_set_aside(store, key, Pulse)
        if pulse and pulse.is_fresh:
            counts.append(pulse.running)
    if not counts:
        return None
    return sum(counts)
