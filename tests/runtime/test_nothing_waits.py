"""Faults that kill nothing: broken links, a stuck consumer, and shards that hang."""

import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from services.broker import Broker
from services.settings import Settings
from tests.support.program import Program
from tests.support.rig import LEASE, Rig
from tests.support.servers import wait_until

BOTH_QUEUES = ("cpu", "--queues=cpu,reduce", "--concurrency=1")


@pytest.fixture(scope="module")
def lone_rig(require_program, tmp_path_factory):
    """One worker with one process does everything, through a link, so nobody else can cover for it."""
    require_program("redis-server")
    with Rig(tmp_path_factory.mktemp("lone"), s3=False) as rig:
        rig.link = rig.link_to(rig.redis)
        broker = rig.redis.url_at(rig.link.port)
        rig.launch(*BOTH_QUEUES, JOBS_BROKER=broker, JOBS_SHARD_SECONDS=2 * LEASE).wait_ready()
        yield rig


@pytest.fixture
def rig(lone_rig):
    lone_rig.reset()
    yield lone_rig
    lone_rig.link.disarm()


def test_acknowledging_a_message_asks_nothing_of_redis_and_so_cannot_fail(rig):
    run = rig.new_run(count=2)
    trigger = rig.link.reset_at(b"unacked")
    run.submit()
    assert run.is_right() and not trigger.has_struck


@pytest.mark.parametrize(
    ("command", "delivered"), [(b"BRPOP", True), (b"EVALSHA", True), (b"PUBLISH", False)]
)
def test_a_worker_goes_on_after_its_connection_is_reset_at_a_command(rig, command, delivered):

    run = rig.new_run(count=3)
    rig.notes.order("hold-0")
    submitted = run.start()
    wait_until(lambda: rig.notes.starts(0), "the first shard")
    trigger = rig.link.reset_at(command, delivered=delivered)
    rig.notes.lift("hold-0")
    Program.finish(submitted)
    assert run.is_right() and trigger.has_struck


def test_a_shard_that_hangs_is_stopped_and_counted_as_an_attempt(rig):
    run = rig.new_run("--per-message=3", count=3)
    rig.notes.order("hold-1")
    client = run.start()
    ((_, pid, _),) = wait_until(lambda: rig.notes.starts(1), "the shard")
    wait_until(lambda: not psutil.pid_exists(pid), "the shard to be stopped")
    rig.notes.lift("hold-1")
    Program.finish(client)
    assert run.is_right() and len(rig.notes.starts(0)) == 1
    logs = rig.jobs.here("logs", run.id).out
    assert logs.count("Shard 2 of square (number 1): it ran for over 4 s") == 1 and "died" not in logs


def test_cancel_stops_a_running_shard_and_frees_its_worker(rig):
    run = rig.new_run(count=1)
    rig.notes.order("hold-0")
    run.submit("--detach")
    ((_, pid, _),) = wait_until(lambda: rig.notes.starts(0), "the shard")
    rig.jobs.here("cancel", run.id)
    wait_until(lambda: not psutil.pid_exists(pid), "the shard to be stopped")
    assert rig.workers[0].events("shard_stopped")[-1]["reason"] == "its run has ended"
    rig.notes.lift("hold-0")
    run.submit()
    assert run.is_right()


def health(rig):
    command = [sys.executable, "-m", "worker", "health"]
    return subprocess.run(command, env=rig.environment, capture_output=True).returncode


def test_a_worker_that_takes_no_message_fails_its_health_check_and_then_exits(require_program, tmp_path):
    require_program("redis-server")
    with Rig(tmp_path, s3=False, JOBS_LEASE_SECONDS=1) as rig:
        worker = rig.launch(*BOTH_QUEUES, TEST_DEAF_SECONDS=5).wait_ready()
        with closing(Broker(Settings(broker=rig.redis.url, lease_seconds=1))) as broker:
            wait_until(lambda: health(rig) == 0, "health")
            rig.traps.order("deaf")
            wait_until(lambda: not broker.workers(), "the worker to leave the roll")
        assert worker.process.poll() is None
        assert health(rig) == 1
        assert worker.process.wait(timeout=60) == 1
        assert worker.events("worker_takes_no_work")
