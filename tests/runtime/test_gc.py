"""`gc` with no grace at all, at the exact moments when it could do harm."""

import os
import threading
from datetime import timedelta

import pytest

from jobs.runtime.garbage import Garbage
from jobs.runtime.generations import Generation
from jobs.runtime.runs import Ending
from jobs.runtime.spec import Spec
from services.blobs import Blobs, blob_key
from services.digests import digest_bytes
from services.store import DirectoryStore, notices
from tests.support.program import Program
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("toy_in_process")

GC = ("gc", "--grace-hours=0", "--shards")


def wait_at_trap(laptop):
    wait_until(lambda: list(laptop.traps.folder.glob("waiting-*")), "a process to reach the trap")


def assert_undisturbed(laptop, run):
    """A lost blob would be computed again, so the right bytes alone prove nothing."""
    assert run.is_right()
    assert Generation.latest(laptop.store, run.id).attempts() == []


def put_long_ago(store, content):
    key = blob_key(Blobs(store).put(content))
    os.utime(store.local_path(key), (0, 0))
    return key


def test_a_shards_blob_stays_until_its_result_is_stored_whether_it_is_new_or_old(laptop):
    for is_old in (False, True):
        laptop.reset()
        run = laptop.new_run(count=1)
        square = f"0 {digest_bytes(run.salt)}".encode()
        orphan = put_long_ago(laptop.store, b"orphan")
        if is_old:
            put_long_ago(laptop.store, square)
        laptop.traps.order("wait-before@results+square+*")
        process = run.start("--workers=1")
        wait_at_trap(laptop)
        laptop.jobs.here(*GC)
        assert laptop.store.exists(blob_key(digest_bytes(square))) and not laptop.store.exists(orphan)
        laptop.traps.lift("wait-before@results+square+*")
        Program.finish(process)
        assert_undisturbed(laptop, run)


def test_a_run_that_takes_up_old_results_just_as_they_are_deleted_waits_and_computes_them(laptop):
    first = laptop.new_run(count=1)
    laptop.jobs.here(*first.command)
    laptop.traps.order("wait-delete@blobs+*")
    gc = laptop.jobs.start(*GC)
    wait_at_trap(laptop)

    second = laptop.jobs.start("submit", "toy", first.command[2], "--count=2", "--workers=1")
    wait_until(lambda: len(laptop.store.keys("ledger/")) == 2, "the second run's spec")
    laptop.traps.lift("wait-delete@blobs+*")
    assert "blobs" in Program.finish(gc).out
    assert "Total: 1" in Program.finish(second).out
    assert not [key for key in laptop.store.keys("runs/") if "/attempts/" in key]


def test_what_a_run_takes_up_after_the_search_is_not_deleted(laptop):
    first = laptop.new_run(count=2)
    laptop.jobs.here(*first.command)
    garbage = Garbage(laptop.store, timedelta(0), keep_shards=False)
    laptop.traps.order("wait-before@results+add+*")
    second = laptop.jobs.start("submit", "toy", first.command[2], "--count=3", "--workers=1")
    wait_at_trap(laptop)
    assert len(garbage.entries) == 5
    assert [entry.key.split("/")[1] for entry in garbage.remove()] == ["add"]
    laptop.traps.lift("wait-before@results+add+*")
    assert "Total: 5" in Program.finish(second).out


def test_a_bundle_stays_while_its_reducer_may_yet_commit_it(laptop):
    run = laptop.new_run(count=1)
    laptop.traps.order("wait-before@commits+*")
    process = run.start("--workers=1")
    wait_at_trap(laptop)
    for key in laptop.store.keys("bundles/"):
        os.utime(laptop.store.local_path(key), (0, 0))
    assert "Removed 0 objects" in laptop.jobs.here(*GC).out
    laptop.traps.lift("wait-before@commits+*")
    Program.finish(process)
    assert_undisturbed(laptop, run)


def test_a_shard_that_writes_an_old_blob_as_it_is_deleted_writes_it_again(tmp_path):
    store = DirectoryStore(tmp_path)
    key = put_long_ago(store, b"old")
    notice = notices.Notice(store, 600)
    notice.post()
    shard = threading.Thread(target=Blobs(store).put, args=[b"old"])
    shard.start()
    wait_until(lambda: store.keys("claims/"), "the claim")
    store.delete(key)
    notice.take_down()
    shard.join()
    assert store.read(key) == b"old"


def test_a_gc_that_slept_past_its_notice_puts_the_blob_back(tmp_path, monkeypatch):
    store = DirectoryStore(tmp_path)
    key = put_long_ago(store, b"old")
    delete = store.delete

    def sleep_and_delete(doomed):
        monkeypatch.setattr(notices.Notice, "share_used", 2)
        delete(doomed)

    monkeypatch.setattr(store, "delete", sleep_and_delete)
    assert list(Garbage(store, timedelta(0), keep_shards=True).remove()) == []
    assert store.read(key) == b"old"


def test_a_cancelled_shards_blob_stays_although_the_run_was_submitted_again(tmp_path):
    store = DirectoryStore(tmp_path)
    spec = Spec(job="toy", method_version=1, parameters={}, inputs={})
    first = Generation.open(store, spec)
    os.utime(store.local_path(first.key("start")), (0, 0))
    key = put_long_ago(store, b"no result yet")
    first.end(Ending(state="cancelled"))
    Generation.open(store, spec)
    assert Garbage(store, timedelta(0), keep_shards=True).entries == []

    os.utime(store.local_path(first.key("end")), (1, 1))
    assert [entry.key for entry in Garbage(store, timedelta(0), keep_shards=True).entries] == [key]


def test_other_peoples_files_stay_in_a_folder_that_also_serves_as_the_store(tmp_path):
    store = DirectoryStore(tmp_path)
    ours = [f"claims/{'a' * 64}.{'b' * 8}", f"gc/{'a' * 32}.10", f"tmp/{'a' * 32}", f"tmp/probe-{'a' * 32}"]
    theirs = [f"{top}/2024/notes.csv" for top in ("blobs", "bundles", "claims", "gc", "results", "tmp")]
    for key in ours + theirs:
        store.create(key, b"old", durable=False)
        os.utime(store.local_path(key), (0, 0))
    removed = Garbage(store, timedelta(hours=24), keep_shards=True).remove()
    assert sorted(entry.key for entry in removed) == ours


def test_the_notice_of_a_killed_gc_lapses(tmp_path):
    store = DirectoryStore(tmp_path)
    notice = notices.Notice(store, 600)
    notice.post()
    assert notices.standing_notices(store) == {notice.key}
    os.utime(store.local_path(notice.key), (0, 0))
    assert notices.standing_notices(store) == set()


@pytest.mark.parametrize("where", ["directory", "bucket"])
def test_stray_files_and_folder_markers_disturb_no_command(where, laptop, request):
    jobs = laptop.jobs
    run = laptop.new_run(count=1)
    if where == "bucket":
        minio = request.getfixturevalue("minio")
        settings = minio.settings()
        jobs = jobs.using(**settings)
    jobs.here(*run.command)
    jobs.here("verify", run.id)

    extra = ["active", "claims", "gc", "quarantine", f"runs/{'f' * 64}"]
    extra += [f"runs/{run.id}/g0001/{name}" for name in ("attempts", "pulses")]
    if where == "bucket":
        name = settings["JOBS_STORE"].split("/")[2]
        with minio.client() as client:
            keys = [item["Key"] for item in client.list_objects_v2(Bucket=name)["Contents"]]
            folders = {key[: at + 1] for key in keys for at, letter in enumerate(key) if letter == "/"}
            for folder in folders | {f"study/{each}/" for each in extra}:
                client.put_object(Bucket=name, Key=folder, Body=b"")
    else:
        root = laptop.folder / "store"
        for each in extra:
            (root / each).mkdir(parents=True, exist_ok=True)
        for folder in [root, *filter(lambda path: path.is_dir(), root.rglob("*"))]:
            if run.bundle().id not in folder.parts:  # a bundle with a file added has been changed
                for stray in (".DS_Store", "Thumbs.db", f"._{run.id}", "a\\b copy"):
                    (folder / stray).write_bytes(b"stray")

    assert [(each["run"], each["verification"]) for each in jobs.here("status", "--json").json()] == [
        (run.id, "passed")
    ]
    assert "1 of 1 bundles passed" in jobs.here("verify", "--all").out
    assert (
        "with 1 published runs" in (doctor := jobs.here("doctor", code=None).out) and "corrupt" not in doctor
    )
    for command in (("status", run.id), ("logs", run.id), ("cancel", run.id), ("fetch", run.id, "copy"), GC):
        assert "set_aside" not in jobs.here(*command).err
    assert "has no run" in jobs.here("status", "ffff", code=2).err
    jobs.here("gc", "--reindex")
    jobs.here("submit", "toy", run.command[2], "--count=2", "--out=next")
    page = (laptop.folder / "next/report.html").read_text()
    assert "1 earlier look" in page and "missing or corrupt" not in page
