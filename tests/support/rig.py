"""A cluster that a test may break: its own Redis, MinIO and workers, a short lease, and the toy job."""

import itertools
import uuid
from unittest import mock

import psutil

from jobs.registry import JOBS
from jobs.runtime.runs import published_bundle
from services.settings import Settings
from services.store import open_store
from tests.support import toy
from tests.support.link import Link
from tests.support.program import WITH_TEST_HOOKS, Program, clean_environment
from tests.support.servers import Minio, Redis, Worker, free_port, wait_until

LEASE = 2
BOTH_QUEUES = ("cpu", "--queues=cpu,reduce", "--concurrency=1")  # a worker that does everything


class Rig:
    def __init__(self, folder, *, s3=True, redis=True, **settings):
        self.folder, self._uses_s3, self._uses_redis, self._settings = folder, s3, redis, settings
        self._numbers = itertools.count()
        self.workers, self._processes, self._clients = [], [], []
        self.notes = toy.Notes(folder / "notes")
        self.traps = toy.Notes(folder / "traps")
        self.scratch = folder / "tmp"
        self.scratch.mkdir(exist_ok=True)

    def __enter__(self):
        try:
            self.redis = self._own(Redis(self.folder / "redis")).start() if self._uses_redis else None
            self.minio = self._own(Minio(self.folder / "minio")).start() if self._uses_s3 else None
        except BaseException:
            self.__exit__()
            raise
        store = self.minio.settings() if self.minio else {"JOBS_STORE": self.folder / "store"}
        hooks = {
            "PYTHONPATH": WITH_TEST_HOOKS,
            "TEST_NOTES": self.notes.folder,
            "TEST_TRAPS": self.traps.folder,
            "TMPDIR": self.scratch,
        }
        ours = {"JOBS_LEASE_SECONDS": LEASE, "JOBS_MAX_ATTEMPTS": 3, "JOBS_METRICS_PORT": free_port()}
        self.environment = clean_environment(
            **(self.redis.settings() if self.redis else {}), **store, **hooks | ours | self._settings
        )
        self.jobs = Program(self.folder, self.environment)
        with mock.patch.dict("os.environ", self.environment, clear=True):
            self.store = open_store(Settings(store=self.environment["JOBS_STORE"]))
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.kill()
            client.__exit__(None, None, None)
        for process in reversed(self._processes):
            process.kill()
        if hasattr(self, "store"):
            self.store.close()

    def _own(self, process):
        self._processes.append(process)
        return process

    def link_to(self, server):
        return self._own(Link(server.port))

    def launch(self, role, *arguments, **settings):
        folder = self.folder / f"{role}-{next(self._numbers)}"
        environment = self.environment | {name: str(value) for name, value in settings.items()}
        self.workers.append(self._own(Worker(role, folder, environment, *arguments)).launch())
        return self.workers[-1]

    def staff(self, **processes):
        """Have exactly one worker of each given role running, with that many processes."""
        wanted = {(role, f"--concurrency={count}") for role, count in processes.items()}
        for worker in self.workers:
            duty = tuple(worker.command[3:])
            is_ordinary = (
                worker.process and worker.process.poll() is None and worker.environment == self.environment
            )
            wanted.remove(duty) if is_ordinary and duty in wanted else worker.kill()
        self.workers = [worker for worker in self.workers if worker.process]
        for worker in [self.launch(*duty) for duty in sorted(wanted)]:
            worker.wait_ready()
        return {worker.command[3]: worker for worker in self.workers}

    def worker_of(self, pid):
        parent = psutil.Process(pid).ppid()
        return next(worker for worker in self.workers if worker.process and worker.process.pid == parent)

    def end_lease(self, run, ticket):
        """Spare a test the wait for a dead process's lease."""
        with self.redis.client() as redis:
            redis.delete(f"jobs:run:{run.id}:1:hold:{ticket}")

    def reset(self):
        for notes in (self.notes, self.traps):
            for path in notes.folder.iterdir():
                path.unlink()

    def new_run(self, *options, count=6):
        return ToyRun(self, count, options)


class ToyRun:
    """A run of the toy job whose salt no other run has."""

    def __init__(self, rig, count, options):
        self._rig, self.count, self.salt = rig, count, uuid.uuid4().hex.encode()
        (rig.folder / self.salt.decode()).write_bytes(self.salt)
        self.command = ("submit", "toy", self.salt.decode(), f"--count={count}", *options)
        self.id = toy.run_id(self.salt, count, options)

    def start(self, *options, jobs=None):
        self._rig._clients.append((jobs or self._rig.jobs).start(*self.command, *options))
        return self._rig._clients[-1]

    def submit(self, *options, code=0, jobs=None):
        """A submitter that only waits for workers needs no process of its own."""
        if self._rig.redis and jobs is None:
            return self.submit_here(*options, code=code)
        return Program.finish(self.start(*options, jobs=jobs), code)

    def submit_here(self, *options, code=0):
        """In this process, where no trap is set. With no broker, the shards run here too."""
        with mock.patch.dict(JOBS, toy=toy.ENTRY):
            return self._rig.jobs.here(*self.command, *options, code=code)

    def detach(self):
        return self.submit_here("--detach")

    def wait(self, code=0):
        """Follow a detached run to its end. Unlike `submit`, this would not start it again."""
        with mock.patch.dict(JOBS, toy=toy.ENTRY):
            return self._rig.jobs.here("status", self.id, "--wait", code=code)

    def hold_at(self, shard):
        """Hand the run to the workers, and return the id of the process that is then stuck in `shard`."""
        self._rig.notes.order(f"hold-{shard}")
        self.detach()
        return wait_until(lambda: self._rig.notes.starts(shard), f"shard {shard}")[0][1]

    def status(self):
        return self._rig.jobs.here("status", self.id, "--json").json()

    def bundle(self):
        return published_bundle(self._rig.store, self.id)

    def is_right(self):
        """Whether the run is published whole, with the bytes of an undisturbed run."""
        bundle, expected = self.bundle(), toy.expected_files(self.salt, self.count)
        if (
            bundle is None
            or bundle.check().faults
            or set(bundle.sums) != {*expected, "run.json", "report.html"}
        ):
            return False
        return all(bundle.read(name) == data for name, data in expected.items())
