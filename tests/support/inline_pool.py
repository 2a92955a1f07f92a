"""A stand-in for the local pool, for the tests of a job. The tests of the runtime use the real one."""

from jobs.runtime.shards import compute_shard
from services.blobs import Blobs
from services.store import open_store


class InlinePool:
    """Computes each shard in the calling process, and stores its result as a child would."""

    size = 1
    running = 0

    def __init__(self, settings, run, size, quiet):
        self._store = open_store(settings)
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
        with Blobs(self._store) as blobs:
            for shard in batches.popleft():
                yield shard, compute_shard(self._store, blobs, self._stage, shard)
