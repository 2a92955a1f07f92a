import multiprocessing
import os
import signal
import subprocess
import sys

import psutil
import pytest

from services.blobs import blob_key
from services.digests import digest_bytes
from tests.support.program import Program, result_files
from tests.support.servers import wait_until
from tests.support.toy import expected_files

PUBLISHING_STEPS = [
    "kill-before@bundles+*",
    "kill-after@bundles+*+sum.json",
    "kill-before@commits+*",
    "kill-after@commits+*",
]


def started(laptop):
    return sorted(name for name, _, _ in laptop.notes.starts())


def test_the_run_is_the_same_with_any_workers_and_again_computes_nothing(laptop):
    run = laptop.new_run("--per-message=3", count=30)
    run.submit("--workers=3", "--out=out")
    assert result_files(laptop.folder / "out") == expected_files(run.salt, 30)
    laptop.reset()
    assert "nothing is computed" in run.submit_here("--out=out").err
    assert started(laptop) == []
    assert "holds the bundle of another run" in laptop.new_run().submit_here("--out=out", code=2).err


def test_ctrl_c_exits_130_and_loses_no_finished_shard(laptop):
    run = laptop.new_run()
    laptop.notes.order("hold-3")
    process = laptop.jobs.start(*run.command, "--workers=1", "--out=out", start_new_session=True)
    wait_until(lambda: laptop.notes.starts(3), "the fourth shard")
    assert run.status()["state"] == "running"
    os.killpg(process.pid, signal.SIGINT)
    assert "the same command resumes" in Program.finish(process, code=130).err
    status = run.status()
    assert (status["state"], status["stages"][0]["done"]) == ("interrupted", 3)
    assert laptop.store.keys("ledger/") == [f"ledger/run-{run.id}"]
    assert not (laptop.folder / "out").exists()
    laptop.reset()
    run.submit_here()
    assert started(laptop) == ["3", "4", "5", "add"] and run.is_right()


def test_the_pool_survives_a_killed_child(laptop):
    run = laptop.new_run("--per-message=4", count=40)
    laptop.notes.order("hold-1")
    process = run.start()
    os.kill(wait_until(lambda: laptop.notes.starts(1), "the shard")[0][1], signal.SIGKILL)
    laptop.notes.lift("hold-1")
    Program.finish(process)
    assert run.is_right() and len(started(laptop)) == 42


def test_a_killed_submitter_leaves_no_child_and_no_damage(laptop):
    run = laptop.new_run()
    laptop.notes.order("hold-3")  # so one child would never notice by itself
    process = run.start("--workers=2")
    wait_until(lambda: len(laptop.store.keys("results/")) == 5, "the other shards")
    wait_until(lambda: laptop.notes.starts(3), "the held shard")
    children = psutil.Process(process.pid).children()
    process.kill()
    wait_until(
        lambda: not any(each.is_running() and each.status() != "zombie" for each in children), "the children"
    )
    laptop.notes.lift("hold-3")
    run.submit_here()
    assert run.is_right() and started(laptop) == ["0", "1", "2", "3", "3", "4", "5", "add"]


@pytest.mark.parametrize(
    ("order", "cause"), [("kill-2", "killed by SIGKILL"), ("raise-2", "a bug in the shard")]
)
def test_a_shard_that_always_fails_ends_the_run_by_name_and_it_can_be_submitted_again(laptop, order, cause):
    run = laptop.new_run()
    laptop.notes.order(order)
    error = run.submit("--workers=1", code=1).err
    assert "Shard 3 of square (number 2) failed 3 times" in error and cause in error
    (stage,) = run.status()["stages"]
    assert (stage["done"], stage["failed"], run.bundle()) == (5, 1, None)
    logs = laptop.jobs.here("logs", run.id).out
    assert logs.count("Shard 3 of square") == 4 and ("Traceback" in logs) == (order == "raise-2")
    laptop.reset()
    run.submit_here()
    assert started(laptop) == ["2", "add"] and run.is_right() and run.status()["generation"] == 2


def test_bad_input_is_never_retried_and_is_called_by_the_users_path(laptop):
    run = laptop.new_run()
    laptop.notes.order("refuse-1")
    assert f"error: {run.salt.decode()}: the shard found bad input" in run.submit("--workers=1", code=2).err
    assert len(laptop.notes.starts(1)) == 1


@pytest.mark.parametrize("trap", PUBLISHING_STEPS)
def test_a_kill_while_publishing_leaves_all_or_nothing(laptop, trap):
    run = laptop.new_run(count=2)
    laptop.traps.order(trap)
    run.submit("--workers=1", "--out=out", code=-signal.SIGKILL)
    assert run.is_right() if trap == "kill-after@commits+*" else run.bundle() is None
    assert not (laptop.folder / "out").exists()
    run.submit_here("--out=out")
    assert run.is_right() and started(laptop) == ["0", "1", "add"]
    laptop.store.delete(f"commits/{run.id}")
    assert "never published twice" in run.submit_here(code=3).err


def test_a_corrupt_start_record_does_not_hide_a_run(laptop):
    run = laptop.new_run(count=1)
    run.submit_here()
    laptop.store.replace(f"runs/{run.id}/g0001/start", b"rotten")
    assert [run.status()["state"] for _ in range(2)] == ["published"] * 2


def test_two_submitters_that_start_together_report_one_bundle(laptop):
    run = laptop.new_run()
    processes = [run.start("--out=out", "--workers=1") for _ in range(2)]
    outputs = [Program.finish(each).out for each in processes]
    assert all(f"Bundle: {run.bundle().id}" in out for out in outputs)
    assert run.is_right()


def test_two_submitters_racing_to_publish_agree_on_one_bundle(laptop):
    run = laptop.new_run()
    laptop.traps.order("wait-before@commits+*")
    # One after the other. Two that seal within one tick of the disk's clock make the very same bundle.
    processes = [run.start("--out=out", "--workers=1")]
    wait_until(lambda: list(laptop.traps.folder.glob("waiting-*")), "the first reducer")
    processes.append(run.start("--out=out", "--workers=1"))
    wait_until(lambda: len(list(laptop.traps.folder.glob("waiting-*"))) == 2, "both reducers")
    assert "Removed 0 objects" in laptop.jobs.here("gc", "--grace-hours=0").out
    laptop.traps.lift("wait-before@commits+*")
    assert all(
        f"Bundle: {Program.finish(each).out.split('Bundle: ')[1][:64]}" == f"Bundle: {run.bundle().id}"
        for each in processes
    )
    assert len({key.split("/")[1] for key in laptop.store.keys("bundles/")}) == 2
    laptop.jobs.here("gc", "--grace-hours=0")
    assert {key.split("/")[1] for key in laptop.store.keys("bundles/")} == {
        run.bundle().id
    } and run.is_right()


@pytest.mark.parametrize("victim", ["input", "blob", "result"])
def test_corruption_under_a_running_job_is_set_aside_and_made_again(laptop, victim):
    run = laptop.new_run()
    laptop.notes.order("hold-4")
    process = run.start("--workers=1")
    wait_until(lambda: laptop.notes.starts(4), "the fifth shard")
    salt = digest_bytes(run.salt)
    keys = {"input": blob_key(salt), "blob": blob_key(digest_bytes(f"4 {salt}".encode()))}
    laptop.store.replace(keys.get(victim) or laptop.store.keys("results/")[0], b"9 rotten")
    laptop.notes.lift("hold-4")
    assert "corrupt_object_set_aside" in Program.finish(process).err
    assert run.is_right() and len(laptop.store.keys("quarantine/")) == 1


@pytest.mark.parametrize("where", ["results+*", "bundles+*", "commits+*"])
def test_a_full_disk_is_named_and_the_run_resumes_when_there_is_room(laptop, where):
    run = laptop.new_run(count=2)
    laptop.traps.order(f"full@{where}")
    assert "No space left on device" in run.submit("--workers=1", code=1).err
    assert run.bundle() is None and laptop.store.keys("tmp/") == []
    laptop.reset()
    run.submit_here()
    assert run.is_right()


def test_a_local_run_can_be_cancelled_from_another_shell(laptop):
    run = laptop.new_run()
    laptop.notes.order("hold-2")
    process = run.start("--workers=1")
    ((_, pid, _),) = wait_until(lambda: laptop.notes.starts(2), "the shard")
    laptop.jobs.here("cancel", run.id[:8])
    assert "was cancelled" in Program.finish(process, code=1).err
    assert run.status()["state"] == "cancelled" and not psutil.pid_exists(pid)


def test_a_shard_that_hangs_is_stopped_and_counted_as_an_attempt(laptop):
    run = laptop.new_run(count=1)
    laptop.notes.order("hold-0")
    limited = laptop.jobs.using(JOBS_SHARD_SECONDS=1, JOBS_MAX_ATTEMPTS=2)
    error = run.submit(jobs=limited, code=1).err
    assert "Shard 1 of square (number 0) failed 2 times. The last time: it ran for over 1 s" in error
    assert not any(psutil.pid_exists(pid) for _, pid, _ in laptop.notes.starts())
    laptop.reset()
    run.submit_here()
    assert run.is_right()


def test_a_child_whose_parent_died_before_it_began_does_not_stay():
    pipe, far_end = multiprocessing.Pipe()
    dead_parent = os.getppid()  # any id but this process's own
    command = [sys.executable, "-m", "jobs.runtime.pool_child", str(far_end.fileno()), str(dead_parent)]
    with pipe, far_end:
        assert subprocess.run(command, pass_fds=[far_end.fileno()], timeout=120).returncode == 1


def test_a_child_that_stays_suspended_is_replaced(laptop):
    run = laptop.new_run(count=2)
    laptop.notes.order("hold-1")
    process = run.start("--workers=1", jobs=laptop.jobs.using(JOBS_LEASE_SECONDS=1))
    os.kill(wait_until(lambda: laptop.notes.starts(1), "the shard")[0][1], signal.SIGSTOP)
    laptop.notes.lift("hold-1")
    Program.finish(process)
    assert run.is_right() and "was suspended" in laptop.jobs.here("logs", run.id).out


def test_gc_removes_only_what_is_old_and_unneeded(laptop):
    run = laptop.new_run()
    run.submit_here()
    needed = laptop.store.keys("blobs/") + laptop.store.keys("results/")
    laptop.store.create(orphan := blob_key(digest_bytes(b"orphan")), b"orphan")
    assert "Removed 0 objects" in laptop.jobs.here("gc").out
    assert laptop.jobs.here("gc", "--grace-hours=0", "--dry-run").out.splitlines()[0] == orphan
    assert laptop.store.exists(orphan)
    laptop.jobs.here("gc", "--grace-hours=0")
    assert laptop.store.keys("blobs/") + laptop.store.keys("results/") == needed
    laptop.jobs.here("gc", "--grace-hours=0", "--shards")
    assert laptop.store.keys("blobs/") + laptop.store.keys("results/") == [blob_key(digest_bytes(run.salt))]
    assert run.is_right()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems start a fresh interpreter")
def test_the_programs_pool_is_forked_and_a_replacement_is_not(laptop):
    run = laptop.new_run(count=1)
    laptop.notes.order("hold-0")
    process = run.start("--workers=1")
    first = psutil.Process(wait_until(lambda: laptop.notes.starts(0), "the shard")[0][1])
    assert "toy" in first.cmdline()
    first.terminate()
    second = psutil.Process(wait_until(lambda: laptop.notes.starts(0)[1:], "its retry")[0][1])
    assert "jobs.runtime.pool_child" in second.cmdline()
    laptop.notes.lift("hold-0")
    Program.finish(process)
    assert run.is_right()
