"""A stand-in for the local pool, for the tests of a job. The tests of the runtime use the real one."""

from jobs.runtime.computing import Computer
from services.store import open_store


class InlinePool:
    """Computes each shard in the calling process, and stores its result as a child would."""

    size = 1
    running = 0

    def __init__(self, settings, run, size, quiet):
        self._computer = Computer(open_store(settings))
        self._stage = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._stage = None

    def feed(self, stage, batches, processes):
        self._stage = stage

    def collect(self, batches, timeout):
        shards = batches.popleft()
        for shard in shards:
            (fault,) = self._computer.compute(self._stage, [shard])
            yield shard, fault
