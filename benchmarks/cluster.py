"""Celery with real Redis and MinIO, beside the local pool, on a job whose shards only burn time.

python -m benchmarks.cluster [overhead] [scale] [fairness] [recovery]
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.program import Program
from tests.support.rig import LEASE, Rig
from tests.support.servers import wait_until


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def overhead(rig, shards=80, pairs=3):
    """Both engines have two processes. The workers are up already, as they are in a cluster."""
    option = "--cpu-seconds=1"
    laptop = rig.jobs.using(JOBS_BROKER="", JOBS_STORE=rig.folder / "local")
    cluster = rig.jobs.using(TEST_TRAPS="")
    local = celery = 0
    for _ in range(pairs):  # in turns, because a machine's speed drifts
        local += timed(lambda: rig.new_run(option, count=shards).submit("--workers=2", jobs=laptop)) / pairs
        celery += timed(lambda: rig.new_run(option, count=shards).submit(jobs=cluster)) / pairs
    print(f"{shards} shards of a second: pool {local:.1f} s, Celery {celery:.1f} s: {celery / local:.3f}")


def _cpu_seconds(rig):
    parts = {"Redis": rig.redis, "MinIO": rig.minio} | {each.command[3]: each for each in rig.workers}
    mains = {name: psutil.Process(part.process.pid) for name, part in parts.items()}
    return {
        name: sum(sum(each.cpu_times()[:2]) for each in (main, *main.children()))
        for name, main in mains.items()
    }


def _cost(rig, shards, per_message):
    tally = rig.traps.folder / "count-requests"
    tally.write_bytes(b"")
    before = _cpu_seconds(rig)
    run = rig.new_run(f"--per-message={per_message}", count=shards)
    seconds = timed(lambda: Program.finish(run.start(), timeout=1800))
    requests = tally.stat().st_size
    costs = [
        f"{name} {1000 * (now - before[name]) / shards:.2f} ms" for name, now in _cpu_seconds(rig).items()
    ]
    assert run.is_right()
    print(
        f"{shards:,} empty shards, {per_message} a message: {seconds:.1f} s, {requests:,} store requests "
        f"({requests / shards:.2f} a shard); CPU a shard: {', '.join(costs)}"
    )


def scale(rig):
    for shards, per_message in ((500, 1), (1000, 50), (10_000, 50)):
        _cost(rig, shards, per_message)


def fairness(rig):
    alone = timed(rig.new_run("--seconds=1", count=4).submit)
    huge = rig.new_run("--seconds=1", count=2000)
    rig.reset()
    huge.submit("--detach")
    wait_until(lambda: len(rig.notes.starts()) > 4, "the huge run")
    behind = timed(rig.new_run("--seconds=1", count=4).submit)
    rig.jobs("cancel", huge.id)
    print(f"4 shards of a second: {alone:.1f} s alone, {behind:.1f} s behind 2,000 such shards")


def recovery(rig):
    waits = []
    for _ in range(5):
        rig.reset()
        rig.launch("cpu", "--concurrency=2").wait_ready()
        rig.notes.order("hold-0")
        run = rig.new_run(count=1)
        run.submit("--detach")
        rig.worker_of(wait_until(lambda: rig.notes.starts(0), "the shard")[0][1]).kill()
        killed = time.time()
        rig.notes.lift("hold-0")
        wait_until(run.bundle, "publication")
        waits.append((rig.notes.starts(0)[1][2] - killed) / LEASE)
    print(f"a killed worker's shard starts again after {min(waits):.2f} to {max(waits):.2f} lease periods")


def main():
    parts = {part.__name__: part for part in (overhead, scale, fairness, recovery)}
    for name in sys.argv[1:] or parts:
        lease = LEASE if name == "recovery" else 20
        with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), JOBS_LEASE_SECONDS=lease) as rig:
            rig.staff(cpu=2, reduce=2)
            rig.new_run().submit()  # every process has now imported the job
            parts[name](rig)


if __name__ == "__main__":
    main()
