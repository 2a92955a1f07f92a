"""Signals, kills and a full disk, while real processes write their temporary files."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.program import Program
from tests.support.servers import wait_until


def pause_in(rig, folder, start):
    """Start a process, and return it once it is writing in such a folder."""
    for earlier in rig.traps.folder.glob("waiting-*"):  # a thread of the last process may have left one
        earlier.unlink()
    rig.traps.order(f"wait-scratch@{folder}*")
    process = start()
    wait_until(lambda: list(rig.traps.folder.glob("waiting-*")), "the write")
    return process


def litter(rig):
    return [*rig.scratch.iterdir(), *rig.folder.glob(".partial*")]


def test_a_signal_cleans_up_publication_export_and_verification(laptop):
    run = laptop.new_run(count=1)
    call = f"import jobs; jobs.verify({run.id!r}, recompute=True)"

    def start_script():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", call], env=laptop.environment, **pipes)

    steps = [
        ("holdout-bundle", signal.SIGTERM, lambda: run.start("--workers=1")),
        (".partial", signal.SIGHUP, lambda: run.start("--out=out")),
        ("holdout-verify", signal.SIGTERM, lambda: laptop.jobs.start("verify", run.id, "--recompute")),
        ("holdout-verify", signal.SIGTERM, start_script),
    ]
    for folder, number, start in steps:
        process = pause_in(laptop, folder, start)
        assert litter(laptop)
        process.send_signal(number)
        laptop.reset()
        Program.finish(process, code=-number)
        assert not litter(laptop)
    assert run.is_right()


def test_a_later_command_removes_what_a_kill_left(laptop):
    run = laptop.new_run(count=1)
    for folder in ("holdout-bundle", ".partial"):
        process = pause_in(laptop, folder, lambda: run.start("--workers=1", "--out=out"))
        laptop.jobs.here("status")
        process.kill()
        Program.finish(process, code=-signal.SIGKILL)
        assert [path.name.partition("-scratch")[0] for path in litter(laptop)] == [folder]
        laptop.reset()
    run.submit("--out=out")
    assert not litter(laptop)


def test_a_full_tmpdir_is_named_and_never_blamed_on_a_bundle(laptop):
    run = laptop.new_run(count=1)
    laptop.traps.order("full-scratch@holdout-bundle*")
    error = run.submit(code=1).err
    assert f"error: The temporary folder {laptop.scratch} " in error and error.count("error") == 1
    laptop.reset()
    run.submit()
    assert run.is_right() and not laptop.notes.starts()

    laptop.traps.order("full-scratch@holdout-recompute*")
    verdict = laptop.jobs("verify", run.id, "--recompute", "--json", code=1).out
    assert "not-checked" in verdict and "The temporary folder" in verdict
    assert not litter(laptop)


@pytest.mark.parametrize("engine", ["laptop", "lone_rig"])
def test_a_shard_that_finds_tmpdir_full_is_not_retried(engine, request):
    rig = request.getfixturevalue(engine)
    run = rig.new_run(count=1)
    rig.notes.order("spill-0")
    rig.traps.order("full-scratch@holdout-*")
    assert f"The temporary folder {rig.scratch} " in run.submit(code=1).err
    assert len(rig.notes.starts(0)) == 1
    rig.traps.lift("full-scratch@holdout-*")
    run.submit()
    assert run.is_right()


def test_a_reducer_that_finds_tmpdir_full_is_not_retried(lone_rig):
    run = lone_rig.new_run(count=1)
    lone_rig.traps.order("full-scratch@holdout-bundle*")
    assert f"error: The temporary folder {lone_rig.scratch} " in run.submit(code=1).err
    assert len(lone_rig.store.keys(f"runs/{run.id}/g0001/attempts/")) == 1
    lone_rig.reset()
    run.submit()
    assert run.is_right() and not lone_rig.notes.starts()


def test_a_worker_that_starts_with_tmpdir_full_says_so_and_fails(lone_rig):
    lone_rig.traps.order("full-scratch@holdout-worker*")
    assert "error: The temporary folder" in lone_rig.jobs.process("worker", "cpu", code=1).err


def test_a_message_in_hand_when_the_link_breaks_is_not_dumped_in_tmpdir(lone_rig):
    (worker,) = lone_rig.workers
    run = lone_rig.new_run(count=1)
    pid = run.hold_at(0)
    lone_rig.notes.lift("hold-0")
    run.wait()

    # A worker asks for a message only when it is idle.
    idle = lone_rig.link.reset_at(b"BRPOP")
    wait_until(lambda: idle.has_struck, "the worker to be idle")
    with lone_rig.redis.client() as redis:
        wait_until(lambda: redis.info("clients")["blocked_clients"], "the worker to ask again")
        earlier = len(worker.log())
        os.kill(pid, signal.SIGSTOP)  # so the next message stays with the worker, unacknowledged
        run = lone_rig.new_run(count=1)
        run.detach()
        wait_until(lambda: not redis.llen("reduce"), "the worker to take the message")
    with socket.socket() as nowhere:  # it never listens
        nowhere.bind(("127.0.0.1", 0))
        lone_rig.link.server_port = nowhere.getsockname()[1]
        lone_rig.link.reset_all()
        try:
            wait_until(lambda: "Cannot connect" in worker.log()[earlier:], "the consumer's error")
        finally:
            lone_rig.link.server_port = lone_rig.redis.port
    run.wait()
    assert run.is_right() and "RESTORE" not in worker.log() and not list(lone_rig.scratch.glob("tmp*"))


def test_a_worker_removes_what_its_killed_reducer_left(lone_rig):
    run = lone_rig.new_run(count=1)
    lone_rig.traps.order("kill-before@bundles+*")
    run.detach()
    wait_until(run.bundle, "publication")
    assert lone_rig.traps.has("sprung-kill-before@bundles+*")
    wait_until(lambda: not list(lone_rig.scratch.glob("holdout-bundle*")), "the folder to go")
    # The pool's own files are in a folder that would be removed after a kill too.
    assert [path.name.partition("-scratch")[0] for path in litter(lone_rig)] == ["holdout-worker"]
