"""Real workers, Redis and MinIO, really killed. Each run must end with an undisturbed run's bytes."""

import json
import os
import signal
import time
from contextlib import closing

import pytest

from services.blobs import blob_key
from services.board import REDUCE, Board
from services.broker import Broker
from services.digests import digest_bytes
from services.settings import Settings
from tests.support.program import Program
from tests.support.rig import LEASE
from tests.support.servers import wait_until


def hold(rig, run, shard):
    """Start the run, and return its client and the process that is stuck in `shard`."""
    rig.notes.order(f"hold-{shard}")
    client = run.start()
    return client, wait_until(lambda: rig.notes.starts(shard), f"shard {shard}")[0][1]


def test_a_killed_pool_child_is_replaced_and_its_shard_is_retried_alone(rig):
    run = rig.new_run("--per-message=3")
    os.kill(run.hold_at(1), signal.SIGKILL)
    rig.notes.lift("hold-1")
    run.wait()
    assert run.is_right()
    assert [len(rig.notes.starts(shard)) for shard in range(6)] == [1, 2, 1, 1, 1, 1]
    assert "Shard 2 of square (number 1): its worker died" in rig.jobs.here("logs", run.id).out


def test_work_passes_from_a_killed_worker_to_another_with_no_client_watching(rig):
    run = rig.new_run()
    client, pid = hold(rig, run, 2)
    client.kill()
    rig.worker_of(pid).kill()
    rig.notes.lift("hold-2")
    rig.staff(cpu=2, reduce=1)
    wait_until(run.bundle, "publication")
    assert run.is_right() and len(rig.notes.starts(2)) == 2


@pytest.mark.parametrize(
    "trap",
    [
        "kill-after@runs+*+stages+*",
        "kill-before@bundles+*",
        "kill-after@bundles+*+sum.json",
        "kill-before@commits+*",
        "kill-after@commits+*",
    ],
)
def test_a_reducer_killed_at_any_step_publishes_once(rig, trap):
    rig.traps.order(trap)
    run = rig.new_run(count=2)
    run.detach()
    wait_until(lambda: rig.traps.has(f"sprung-{trap}"), "the kill")
    rig.end_lease(run, REDUCE)
    done = run.submit()
    assert run.is_right() and run.bundle().id in done.out and len(rig.notes.starts()) == 3


def test_a_run_goes_on_when_redis_restarts_empty(rig):
    run = rig.new_run(count=12)
    client, pid = hold(rig, run, 1)
    rig.redis.kill()
    cpu_worker = rig.worker_of(pid)
    earlier = len(cpu_worker.events("server_away"))
    wait_until(lambda: len(cpu_worker.events("server_away")) > earlier, "the worker to miss Redis")
    rig.redis.start()
    rig.notes.lift("hold-1")
    Program.finish(client)
    assert run.is_right() and len(rig.notes.starts(0)) == 1


def test_a_lease_that_nobody_could_renew_is_given_time_before_it_counts_as_lost(rig):
    with closing(Broker(Settings(broker=rig.redis.url, lease_seconds=1))) as broker:
        board = Board(broker, "unwatched", 1)
        (ticket,) = board.fill(1)
        board.claim(ticket, "worker")
        wait_until(lambda: board.running_and_lapsed() == (0, 1), "the lease to lapse")
        assert board.take_lost() == [] and board.renew(ticket, "worker", 0)
        assert wait_until(board.take_lost, "the loss") == [(ticket, 0)]


def test_neither_a_long_outage_of_minio_nor_a_shard_of_many_leases_costs_an_attempt(rig):
    """The two share their wait: shard 0 is held for longer than shard 1 retries the store."""
    run = rig.new_run()
    rig.notes.order("hold-0")
    client, pid = hold(rig, run, 1)
    wait_until(lambda: rig.notes.starts(0), "the long shard")
    worker = rig.worker_of(pid)
    earlier = len(worker.events("handed_back"))
    rig.minio.kill()
    rig.notes.lift("hold-1")
    wait_until(lambda: len(worker.events("handed_back")) > earlier, "the retries to run out")
    rig.minio.start()

    def counts():
        (stage,) = run.status()["stages"]
        return stage["done"], stage["running"], stage["stalled"]

    wait_until(lambda: counts() == (5, 1, 0), "all but the long shard")
    rig.notes.lift("hold-0")
    assert "cannot be reached" in Program.finish(client).err
    assert run.is_right() and "No attempt failed" in rig.jobs.here("logs", run.id).out
    assert len(rig.notes.starts(0)) == 1


def test_every_message_twice_and_two_submitters_compute_each_shard_once(rig):
    rig.traps.order("send-twice")
    run = rig.new_run("--seconds=0.1", count=10)
    outputs = [Program.finish(client).out for client in [run.start(), run.start()]]
    assert run.is_right() and all(run.bundle().id in out for out in outputs)
    assert len(rig.notes.starts()) == 11
    assert any(
        event["run"] == run.id for worker in rig.workers for event in worker.events("duplicate_dropped")
    )


def test_of_two_racing_reducers_the_loser_adopts_the_winners_bundle(rig):
    rig.launch("reduce", "--concurrency=1")
    rig.traps.order("wait-before@commits+*")
    run, before = rig.new_run(), {key.split("/")[1] for key in rig.store.keys("bundles/")}
    client = run.start()
    (first,) = wait_until(lambda: list(rig.traps.folder.glob("waiting-*")), "a reducer")
    pid = int(first.name.removeprefix("waiting-"))
    worker = rig.worker_of(pid)
    os.killpg(worker.process.pid, signal.SIGSTOP)  # its lease lapses, so a second reducer starts
    wait_until(lambda: len(list(rig.traps.folder.glob("waiting-*"))) == 2, "a second reducer")
    os.killpg(worker.process.pid, signal.SIGCONT)
    rig.traps.lift("wait-before@commits+*")
    out = Program.finish(client).out
    assert len({key.split("/")[1] for key in rig.store.keys("bundles/")} - before) == 2
    assert run.is_right() and run.bundle().id in out
    rig.jobs.here("verify", run.id)


def test_a_shard_that_always_kills_its_process_fails_the_run_by_name(rig):
    rig.notes.order("kill-1")
    run = rig.new_run("--per-message=3")
    assert "Shard 2 of square (number 1) failed 3 times" in run.submit(code=1).err
    status = run.status()
    assert (status["state"], status["stages"][0]["done"], status["stages"][0]["failed"]) == ("failed", 5, 1)
    assert len(rig.notes.starts(1)) == 3 and run.bundle() is None
    rig.reset()
    run.submit()
    assert run.is_right() and [name for name, _, _ in rig.notes.starts()] == ["1", "add"]


def test_bad_input_is_never_retried(rig):
    rig.notes.order("refuse-1")
    assert "the shard found bad input" in rig.new_run().submit(code=2).err
    assert len(rig.notes.starts(1)) == 1


@pytest.mark.parametrize("victim", ["input", "blob", "result", "plan"])
def test_corruption_in_the_store_is_set_aside_and_made_again(rig, victim):
    run, results = rig.new_run(), set(rig.store.keys("results/"))
    if victim == "input":  # only a waiting submitter can upload it again
        client, _ = hold(rig, run, "add")
    else:
        run.hold_at("add")
    salt = digest_bytes(run.salt)
    key = {
        "input": blob_key(salt),
        "blob": blob_key(digest_bytes(f"4 {salt}".encode())),
        "result": min(set(rig.store.keys("results/")) - results),
        "plan": rig.store.keys(f"runs/{run.id}/g0001/stages/")[0],
    }[victim]
    rig.store.replace(key, b"9 rotten")
    rig.notes.lift("hold-add")
    if victim == "input":
        Program.finish(client)
    run.wait()
    assert run.is_right()
    assert victim == "plan" or any(key in kept for kept in rig.store.keys("quarantine/"))


def test_messages_are_small_json_references(rig):
    rig.staff(reduce=1)
    run = rig.new_run(count=500)
    run.submit("--detach")
    with rig.redis.client() as redis:
        messages = wait_until(lambda: redis.lrange("cpu", 0, -1), "messages")
        time.sleep(1.5 * LEASE)  # queued messages outlive their markers, and must not be sent again
        assert redis.llen("cpu") <= 6
    rig.jobs.here("cancel", run.id)
    for message in messages:
        assert len(message) < 2000 and json.loads(message)["content-type"] == "application/json"
        assert json.loads(message)["headers"]["shadow"] == "toy.square"
