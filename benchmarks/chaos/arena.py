"""One installation under test. Its processes reach Redis and S3 through links that can be broken."""

import time
from collections import Counter
from dataclasses import dataclass

import psutil

from tests.support.rig import Rig

LEASE = 4
SHARD_SECONDS = 20
MAX_ATTEMPTS = 5  # the default


@dataclass(frozen=True)
class Layout:
    name: str
    share: float  # of all the faults
    s3: bool
    workers: tuple[tuple[str, ...], ...] = ()  # the arguments of each; with none, runs use the local pool


_CPU = ("cpu", "--concurrency=2")
_REDUCE = ("reduce", "--concurrency=1")
_SOLE = ("cpu", "--queues=cpu,reduce", "--concurrency=2")

LAYOUTS = [
    Layout("three workers, S3", 0.25, s3=True, workers=(_CPU, _CPU, _REDUCE)),
    Layout("one worker, S3", 0.22, s3=True, workers=(_SOLE,)),
    Layout("two workers, directory", 0.28, s3=False, workers=(_SOLE, _SOLE)),
    Layout("local pool, S3", 0.13, s3=True),
    Layout("local pool, directory", 0.12, s3=False),
]


class Arena(Rig):
    def __init__(self, folder, layout):
        super().__init__(
            folder,
            s3=layout.s3,
            redis=bool(layout.workers),
            JOBS_LEASE_SECONDS=LEASE,
            JOBS_SHARD_SECONDS=SHARD_SECONDS,
            JOBS_MAX_ATTEMPTS=MAX_ATTEMPTS,
        )
        self.layout = layout
        self.told_to_end = set()  # the ids of the workers that a fault has signalled
        self.exits = Counter()  # of workers that ended by themselves, by exit code
        self._mends = []

    def open(self):
        """Start the workers. `self.jobs` and `self.store` keep their direct way to the servers."""
        through_links = {}
        if self.redis:
            self.redis_link = self.link_to(self.redis)
            through_links["JOBS_BROKER"] = self.redis.url_at(self.redis_link.port)
        if self.minio:
            self.store_link = self.link_to(self.minio)
            through_links["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{self.store_link.port}"
        self.submitter = self.jobs.using(**through_links)
        for arguments in self.layout.workers:
            self.launch(*arguments, **through_links)
        for worker in self.workers:
            worker.wait_ready()

    def mend_after(self, seconds, mend):
        """End a fault that lasts a while. Other faults strike meanwhile."""
        self._mends.append((time.monotonic() + seconds, mend))

    @property
    def is_mended(self):
        return not self._mends

    def tend(self):
        for due, mend in list(self._mends):
            if time.monotonic() >= due:
                self._mends.remove((due, mend))
                mend()
        for worker in self.workers:
            code = worker.process.poll()
            if code is None:
                continue
            if worker.process.pid not in self.told_to_end:
                self.exits[code] += 1
            worker.kill()  # whatever is left of its group, as a container's end would
            worker.launch()

    def is_up(self, server):
        """Whether the benchmark itself can use a server now. One that this arena lacks is no obstacle."""
        if server is None:
            return True
        return server.process is not None and not is_suspended(server.process.pid)

    def workers_off_the_roll(self):
        """The workers that `health` would fail."""
        if not self.redis:
            return []
        with self.redis.client() as client:
            roll = " ".join(client.keys("jobs:workers:*"))
        return [worker for worker in self.workers if f"-{worker.process.pid}@" not in roll]


def is_suspended(pid):
    return _status(pid) == psutil.STATUS_STOPPED


def is_alive(pid):
    return _status(pid) not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


def _status(pid):
    try:
        return psutil.Process(pid).status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
