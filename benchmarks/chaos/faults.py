"""Every kind of fault.

Each is a function of the round. It returns None if it finds nothing to hit. Otherwise it returns its
*proof*: a function that says, once the runs have ended, whether the fault really struck.
"""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.chaos import trial as why
from benchmarks.chaos.arena import LEASE, is_alive, is_suspended
from jobs.runtime.generations import Generation
from services.blobs import blob_key
from services.digests import digest_bytes
from tests.support.link import s3_error

HOUR = 3600
REDIS_COMMANDS = [b"BRPOP", b"EVALSHA", b"LPUSH", b"MULTI", b"PUBLISH", b"SMEMBERS", b"LLEN", b"\nSET\r"]
STORE_REQUESTS = [
    rb"^PUT \S+/blobs/",
    rb"^PUT \S+/results/",
    rb"^PUT \S+/runs/",
    rb"^PUT \S+/bundles/",
    rb"^PUT \S+/commits/",
    rb"^GET \S+/blobs/",
    rb"^GET \S+/results/",
    rb"^GET \S+/commits/",
    rb"^GET \S+list-type",
    rb"^HEAD ",
    rb"^DELETE ",
]
REDUCER_TRAPS = [
    "kill-after@runs+*+stages+*",
    "kill-before@bundles+*",
    "kill-after@bundles+*+sum.json",
    "kill-before@commits+*",
    "kill-after@commits+*",
]


@dataclass(frozen=True)
class Fault:
    strike: Callable
    weight: float
    needs: str | None  # "redis" or "minio"
    excuses: tuple[str, ...]  # the reasons for which it may rightly make a run need submitting again

    @property
    def name(self):
        return self.strike.__doc__.rstrip(".")


FAULTS = []


def fault(weight, needs=None, excuses=()):
    def register(strike):
        FAULTS.append(Fault(strike, weight, needs, excuses))
        return strike

    return register


def faults_for(arena):
    return [each for each in FAULTS if each.needs is None or getattr(arena, each.needs)]


def certain():
    return True


def _pick(round, candidates):
    return round.choices.choice(candidates) if candidates else None


def _signal(pids, number):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).send_signal(number)


def _is_running(pid):
    return is_alive(pid) and not is_suspended(pid)


def _pool_process(round):
    """One that has started a shard lately."""
    recent = [pid for _, pid, _ in round.arena.notes.starts()[-4:]]
    ours = {child.pid for child in psutil.Process().children(recursive=True)}  # an id may have been reused
    return _pick(round, [pid for pid in recent if pid in ours and _is_running(pid)])


def _worker(round):
    arena = round.arena
    untouched = [worker for worker in arena.workers if worker.process.pid not in arena.told_to_end]
    return _pick(round, [worker for worker in untouched if _is_running(worker.process.pid)])


def _submitter(round):
    submitters = []
    for trial in round.unfinished():
        submitters += [each for each in trial.submitters if _is_running(each.process.pid)]
    return _pick(round, submitters)


def _submit(round, **settings):
    trial = _pick(round, round.unfinished())
    trial.submit(**settings)
    log = trial.submitters[-1].log
    return lambda: "(toy)" in log.read_text()  # and not "published already"


def _set_trap(round, name):
    traps = round.arena.traps
    sprung = traps.folder / f"sprung-{name}"
    if sprung.exists() or (traps.folder / name).exists():
        return None
    traps.order(name)
    return sprung.exists


def _for_a_while(round, name, mend, leases=2):
    def end():
        round.lasting.remove(name)
        mend()

    round.lasting.add(name)
    round.arena.mend_after(round.choices.uniform(0.5, leases) * LEASE, end)


# Kills


@fault(3, excuses=(why.ATTEMPTS_SPENT,))
def kill_pool_process(round):
    """SIGKILL of a pool process."""
    pid = _pool_process(round)
    if pid is None:
        return None
    _signal([pid], signal.SIGKILL)
    return certain


def _end_worker(round, number):
    worker = _worker(round)
    if worker is None:
        return None
    round.arena.told_to_end.add(worker.process.pid)
    round.must_end.add(worker.process.pid)
    worker.process.send_signal(number)
    return certain


@fault(1.5, "redis", (why.ATTEMPTS_SPENT,))
def kill_worker(round):
    """SIGKILL of a worker."""
    return _end_worker(round, signal.SIGKILL)


@fault(1, "redis")
def terminate_worker(round):
    """SIGTERM or SIGHUP to a worker."""
    return _end_worker(round, round.choices.choice([signal.SIGTERM, signal.SIGHUP]))


@fault(2, excuses=(why.KILLED, why.ATTEMPTS_SPENT))
def kill_reducer(round):
    """SIGKILL of the reducer at a chosen write."""
    return _set_trap(round, round.choices.choice(REDUCER_TRAPS))


@fault(2, excuses=(why.KILLED,))
def kill_submitter(round):
    """SIGKILL or SIGTERM to a submitter."""
    submitter = _submitter(round)
    if submitter is None:
        return None
    submitter.process.send_signal(round.choices.choice([signal.SIGKILL, signal.SIGTERM]))
    return certain


def _restart(round, name, leases):
    server = getattr(round.arena, name)
    if name in round.lasting:
        return None
    server.kill()
    _for_a_while(round, name, server.start, leases)
    return certain


@fault(2, "redis", (why.SERVER_AWAY,))
def restart_redis(round):
    """Redis killed, and started again empty."""
    return _restart(round, "redis", leases=1.5)


@fault(1, "minio", (why.SERVER_AWAY,))
def restart_minio(round):
    """MinIO killed, and started again."""
    return _restart(round, "minio", leases=3.5)


# Links


def _struck(trigger):
    return lambda: trigger.has_struck


@fault(5, "redis")
def reset_redis_request(round):
    """Redis connection reset before a chosen command."""
    command = round.choices.choice(REDIS_COMMANDS)
    return _struck(round.arena.redis_link.reset_at(command))


@fault(6, "redis")
def lose_redis_answer(round):
    """Redis connection reset after a chosen command."""
    command = round.choices.choice(REDIS_COMMANDS)
    return _struck(round.arena.redis_link.reset_at(command, delivered=True))


@fault(4, "minio")
def reset_store_request(round):
    """S3 connection reset before a chosen request."""
    request = round.choices.choice(STORE_REQUESTS)
    return _struck(round.arena.store_link.reset_at(request))


@fault(5, "minio")
def lose_store_answer(round):
    """S3 connection reset after a chosen request."""
    request = round.choices.choice(STORE_REQUESTS)
    return _struck(round.arena.store_link.reset_at(request, delivered=True))


@fault(2, "redis", (why.ATTEMPTS_SPENT,))
def silence_redis(round):
    """Every Redis connection left half open."""
    return round.arena.redis_link.go_silent()


@fault(2, "minio")
def silence_store(round):
    """Every S3 connection left half open."""
    return round.arena.store_link.go_silent()


def _slow_down(round, link):
    if link in round.lasting:
        return None
    before = link.delayed_pieces
    delayed = []

    def speed_up():
        link.delay = 0
        delayed.append(link.delayed_pieces - before)

    link.delay = round.choices.uniform(0.1, 1)
    _for_a_while(round, link, speed_up)
    return lambda: any(delayed)


@fault(2, "redis")
def slow_redis(round):
    """Slow link to Redis."""
    return _slow_down(round, round.arena.redis_link)


@fault(2, "minio")
def slow_store(round):
    """Slow link to S3."""
    return _slow_down(round, round.arena.store_link)


# Servers' errors


@fault(6, "minio")
def store_error(round):
    """S3 answers 500 or 503, before or after it acts."""
    request = round.choices.choice(STORE_REQUESTS)
    error = round.choices.choice([s3_error(500, "InternalError"), s3_error(503, "SlowDown")])
    delivered = round.choices.random() < 0.5
    return _struck(round.arena.store_link.answer_at(request, error, delivered=delivered))


def _upset_redis(round, error, upset, mend):
    """The proof is that Redis's own count of that error has risen."""
    if "redis" in round.lasting:
        return None
    counts = []

    def count_and_do(command):
        with round.arena.redis.client() as client:
            counts.append(client.info("errorstats").get(f"errorstat_{error}", {"count": 0})["count"])
            client.execute_command(*command.split())

    count_and_do(upset)
    _for_a_while(round, "redis", lambda: count_and_do(mend), leases=1.5)
    return lambda: counts[1] > counts[0]


@fault(1, "redis", (why.SERVER_AWAY,))
def demote_redis(round):
    """Redis read-only, as in a failover."""
    primary = socket.socket()  # it never listens, so Redis keeps its data
    primary.bind(("127.0.0.1", 0))
    round.arena.mend_after(2 * LEASE, primary.close)
    demote = f"REPLICAOF 127.0.0.1 {primary.getsockname()[1]}"
    return _upset_redis(round, "READONLY", demote, "REPLICAOF NO ONE")


@fault(1, "redis", (why.SERVER_AWAY,))
def fill_redis(round):
    """Redis out of memory."""
    return _upset_redis(round, "OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0")


@fault(1, "redis")
def flush_scripts(round):
    """Redis forgets its scripts."""
    return _upset_redis(round, "NOSCRIPT", "SCRIPT FLUSH", "PING")


@fault(1, "redis")
def send_twice(round):
    """Every message delivered twice."""
    return _set_trap(round, "send-twice")


# Stopped and hung processes


@fault(2.5, excuses=(why.ATTEMPTS_SPENT,))
def suspend_pool_process(round):
    """SIGSTOP of a pool process, for good."""
    pid = _pool_process(round)
    if pid is None:
        return None
    _signal([pid], signal.SIGSTOP)
    round.suspended.add(pid)
    return certain


def _suspend(round, pid, name):
    """A process, and half the time its children too."""
    if name in round.lasting:
        return None
    pids = [pid]
    if round.choices.random() < 0.5:
        pids += [child.pid for child in psutil.Process(pid).children() if not is_suspended(child.pid)]
    _signal(pids, signal.SIGSTOP)
    _for_a_while(round, name, lambda: _signal(pids, signal.SIGCONT), leases=2.5)
    return certain


@fault(2.5, "redis", (why.ATTEMPTS_SPENT,))
def suspend_worker(round):
    """SIGSTOP of a worker, for a while."""
    worker = _worker(round)
    return worker and _suspend(round, worker.process.pid, worker)


@fault(1.5)
def suspend_submitter(round):
    """SIGSTOP of a submitter, for a while."""
    submitter = _submitter(round)
    return submitter and _suspend(round, submitter.process.pid, submitter.process.pid)


@fault(1.5, excuses=(why.SERVER_AWAY,))
def suspend_server(round):
    """SIGSTOP of Redis or MinIO, for a while."""
    servers = [name for name in ("redis", "minio") if getattr(round.arena, name)]
    name = _pick(round, [name for name in servers if name not in round.lasting])
    return name and _suspend(round, getattr(round.arena, name).process.pid, name)


@fault(2, excuses=(why.ATTEMPTS_SPENT,))
def hang_shard(round):
    """A shard hangs."""
    notes = round.arena.notes
    if (notes.folder / "hang").exists():
        return None
    hung_before = len(list(notes.folder.glob("hung-*")))
    notes.order("hang")
    return lambda: len(list(notes.folder.glob("hung-*"))) > hung_before


# Clocks


def _skew(round):
    """An hour ahead or behind. With S3 it is ten minutes, since S3 refuses a request that is 15 out."""
    seconds = 600 if round.arena.minio else HOUR
    return {"TEST_CLOCK_SKEW": str(round.choices.choice([seconds, -seconds]))}


@fault(1.5, "redis", (why.ATTEMPTS_SPENT,))
def skew_worker(round):
    """A worker replaced by one with a wrong clock."""
    worker = _worker(round)
    if worker is None:
        return None
    worker.kill()
    worker.environment = worker.environment | _skew(round)
    earlier = len(worker.log())
    worker.launch()
    return lambda: any(event in worker.log()[earlier:] for event in ("shard_computed", "run_ended"))


@fault(1.5)
def skew_submitter(round):
    """A submitter with a wrong clock."""
    return _submit(round, **_skew(round))


@fault(1.5)
def skew_gc(round):
    """`gc --grace-hours 0` with a wrong clock."""
    if not _can_run_commands(round):
        return None
    jobs = round.arena.jobs.using(**_skew(round))
    jobs.finish(jobs.start("gc", "--grace-hours=0", start_new_session=True))
    return certain


# Disks


@fault(1, excuses=(why.STORE_FULL,))
def fill_store(round):
    """The store is full at a chosen write."""
    prefix = round.choices.choice(["blobs", "results", "bundles", "commits"])
    if not round.arena.minio:
        return _set_trap(round, f"full@{prefix}+*")
    request = rf"^PUT \S+/{prefix}/".encode()
    return _struck(round.arena.store_link.answer_at(request, s3_error(507, "XMinioStorageFull")))


@fault(1, excuses=(why.SCRATCH_FULL,))
def fill_scratch(round):
    """TMPDIR is full."""
    return _set_trap(round, "full-scratch@holdout-*")


@fault(2, excuses=(why.INPUT_CORRUPT, why.ATTEMPTS_SPENT))
def corrupt_object(round):
    """An input, a blob or a result corrupted, and found."""
    if "minio" in round.lasting:
        return None
    store = round.arena.store
    salt = digest_bytes(_pick(round, round.unfinished()).run.salt)
    square = digest_bytes(f"1 {salt}".encode())
    results = sorted(set(store.keys("results/")) - round.older_results)
    key = round.choices.choice([blob_key(salt), blob_key(square), _pick(round, results)])
    if key is None or key in round.corrupted or not store.exists(key):
        return None
    round.corrupted.add(key)
    store.replace(key, b"7 rotten")
    return lambda: any(key in kept for kept in store.keys("quarantine/"))


# Operators


def _can_run_commands(round):
    return not round.lasting & {"redis", "minio"}


@fault(3)
def collect_garbage(round):
    """`gc --grace-hours 0 --shards` beside the runs."""
    if not _can_run_commands(round):
        return None
    round.arena.jobs.here("gc", "--grace-hours=0", "--shards")
    return certain


@fault(1, excuses=(why.CANCELLED,))
def cancel(round):
    """`cancel`, and the same command again."""
    trial = _pick(round, round.unfinished())
    if not _can_run_commands(round) or not Generation.latest(round.arena.store, trial.run.id):
        return None
    said = round.arena.jobs.here("cancel", trial.run.id).out
    return certain if "is cancelled" in said else None


@fault(1)
def submit_twice(round):
    """The same run submitted again meanwhile."""
    return _submit(round)
