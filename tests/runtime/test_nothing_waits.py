"""Faults that kill nothing: broken links, a stuck consumer, suspended processes, and shards that hang."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from services.broker import Broker
from services.settings import Settings
from tests.support.rig import BOTH_QUEUES, Rig
from tests.support.servers import wait_until


@pytest.fixture
def rig(lone_rig):
    return lone_rig


def wait_for_kill(pid):
    wait_until(lambda: not psutil.pid_exists(pid), "the process to be killed")


def test_acknowledging_a_message_asks_nothing_of_redis_and_so_cannot_fail(rig):
    run = rig.new_run(count=2)
    trigger = rig.link.reset_at(b"unacked")
    run.submit()
    assert run.is_right() and not trigger.has_struck


def test_a_worker_goes_on_after_its_connections_are_reset_at_each_kind_of_command(rig):
    run = rig.new_run(count=3)
    run.hold_at(0)
    triggers = [rig.link.reset_at(command, delivered=True) for command in (b"BRPOP", b"EVALSHA", b"LPUSH")]
    triggers.append(rig.link.reset_at(b"PUBLISH"))
    rig.notes.lift("hold-0")
    run.wait()
    assert run.is_right() and all(trigger.has_struck for trigger in triggers)


def test_a_worker_goes_on_after_all_its_connections_are_left_half_open(rig):
    has_lost_data = rig.link.go_silent()
    run = rig.new_run(count=1)
    run.submit()
    assert run.is_right() and has_lost_data()


def test_a_worker_goes_on_after_redis_was_read_only(rig):
    worker = rig.workers[0]
    earlier = len(worker.log())
    with rig.redis.client() as redis, socket.socket() as primary:
        primary.bind(("127.0.0.1", 0))  # it never listens, so Redis keeps its data
        redis.replicaof(*primary.getsockname())
        wait_until(lambda: "Connection to broker lost" in worker.log()[earlier:], "the consumer's error")
        redis.replicaof("NO", "ONE")
    run = rig.new_run(count=1)
    run.submit()
    assert run.is_right()


@pytest.mark.parametrize("state", ["busy", "idle"])
def test_the_only_process_is_replaced_when_it_stays_suspended(rig, state):
    run = rig.new_run(count=1)
    pid = run.hold_at(0)
    if state == "idle":
        rig.notes.lift("hold-0")
        run.wait()
        run = rig.new_run(count=1)
    os.kill(pid, signal.SIGSTOP)
    rig.reset()
    run.submit()
    assert run.is_right() and not psutil.pid_exists(pid)
    assert all(line.startswith("{") for line in rig.workers[0].log().splitlines())


@pytest.mark.parametrize("is_redis_wiped", [False, True])
def test_cancel_stops_a_running_shard_and_frees_its_worker(rig, is_redis_wiped):
    run = rig.new_run(count=1)
    pid = run.hold_at(0)
    rig.jobs.here("cancel", run.id)
    if is_redis_wiped:
        with rig.redis.client() as redis:
            redis.delete(*redis.keys("jobs:run:*"))
    wait_for_kill(pid)
    assert rig.workers[0].events("shard_stopped")[-1]["reason"] == "its run has ended"
    rig.notes.lift("hold-0")
    run.submit()
    assert run.is_right()


@pytest.fixture(scope="module")
def impatient_rig(require_program, tmp_path_factory):
    """On a busy machine a sound shard may meet this time limit too, so there are attempts to spare."""
    require_program("redis-server")
    limits = {"JOBS_SHARD_SECONDS": 3, "JOBS_MAX_ATTEMPTS": 20}
    with Rig(tmp_path_factory.mktemp("impatient"), s3=False, **limits) as rig:
        rig.launch(*BOTH_QUEUES, TEST_DEAF_SECONDS=5).wait_ready()
        yield rig


def test_a_shard_that_hangs_is_stopped_and_counted_as_an_attempt(impatient_rig):
    rig = impatient_rig
    run = rig.new_run("--per-message=3", count=3)
    wait_for_kill(run.hold_at(1))
    rig.notes.lift("hold-1")
    run.wait()
    assert run.is_right() and len(rig.notes.starts(0)) == 1
    logs = rig.jobs.here("logs", run.id).out
    assert "Shard 2 of square (number 1): it ran for over 3 s" in logs and "died" not in logs


def health(rig):
    command = [sys.executable, "-m", "worker", "health"]
    return subprocess.run(command, env=rig.environment, capture_output=True).returncode


def test_a_worker_that_takes_no_message_fails_its_health_check_and_then_exits(impatient_rig):
    """This ends the rig's worker, so no test of that rig may follow it."""
    rig = impatient_rig
    (worker,) = rig.workers
    with closing(Broker(Settings(broker=rig.redis.url, lease_seconds=1))) as broker:
        wait_until(lambda: health(rig) == 0, "health")
        rig.traps.order("deaf")
        wait_until(lambda: not broker.workers(), "the worker to leave the roll")
    assert worker.process.poll() is None
    assert health(rig) == 1
    assert worker.process.wait(timeout=60) == 1
    assert worker.events("worker_takes_no_work")


def test_a_worker_that_celery_gives_up_on_exits_with_1(rig):
    broken = "import billiard.pool, worker.__main__ as w; billiard.pool.Pool.__init__ = None; w.main()"
    command = [sys.executable, "-c", broken, "cpu"]
    done = subprocess.run(command, env=rig.environment, capture_output=True, text=True)
    assert done.returncode == 1 and "Unrecoverable error" in done.stdout + done.stderr
