"""Temporary folders: who may remove them, and what is said when their disk is full."""

import errno
import gzip
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import pytest

from jobs.formats.tables import read_table
from jobs.runtime.shards import Fault
from services.blobs import ScratchBlobs
from services.scratch import ScratchFullError, open_scratch, remove_abandoned, scratch_folder, staging_folder
from services.signals import leaving_nothing_behind
from services.store import DirectoryStore, StoreWriteError

FULL = Path("/dev/full")  # every write to it finds no space
needs_dev_full = pytest.mark.skipif(not FULL.exists(), reason="this system has no /dev/full")

OWNER = """
import sys, pathlib
from services.scratch import scratch_folder, staging_folder
with scratch_folder("bundle") as folder, staging_folder(pathlib.Path(sys.argv[1])):
    (folder / "file").touch()
    print(folder, flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_folders_are_kept_while_their_owner_lives_and_removed_after_a_kill(scratch, tmp_path):
    target = tmp_path / "study" / "out"

    def clean_up():
        remove_abandoned()
        with staging_folder(target):
            pass
        return len(list(scratch.iterdir())), len(list(target.parent.iterdir()))

    command = [sys.executable, "-c", OWNER, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        assert clean_up() == (1, 1)
        owner.kill()
    assert clean_up() == (0, 0)


def test_only_this_users_own_abandoned_folders_are_removed(scratch, tmp_path, monkeypatch):
    with scratch_folder("bundle") as folder:
        ours = folder.name
    host = ours.split(".")[1]
    elsewhere = ours.replace(host, "0" * 8)
    kept = {"holdout-page-k2j4h5g6", "holdout-bundle-20260101", ".partial-notes", elsewhere}
    old_elsewhere = ours.replace(host, "1" * 8)
    for name in (*kept, ours, old_elsewhere):
        (scratch / name).mkdir()
    for name in (kept - {elsewhere}) | {old_elsewhere}:
        os.utime(scratch / name, (0, 0))
    (tmp_path / "precious").mkdir()
    (tmp_path / "precious" / "file").touch()
    link = scratch / ours.replace("bundle", "blobs")
    link.symlink_to(tmp_path / "precious")

    with monkeypatch.context() as other_user:
        other_user.setattr("os.getuid", lambda: 54321)
        remove_abandoned()
    assert (scratch / ours).exists()
    remove_abandoned()
    assert {path.name for path in scratch.iterdir()} == kept | {link.name}
    assert (link / "file").exists()


def test_a_folder_goes_with_the_last_reference_to_it():
    path = open_scratch("table").path
    assert not path.exists()


def test_an_export_gets_ordinary_permissions_and_scratch_is_private(tmp_path):
    (tmp_path / "plain").mkdir()
    with staging_folder(tmp_path / "out") as staged, scratch_folder("bundle") as private:
        assert staged.stat().st_mode == (tmp_path / "plain").stat().st_mode
        assert private.stat().st_mode & 0o077 == 0


def test_handlers_are_set_only_on_the_main_thread_and_never_over_the_callers():
    seen = []

    def look():
        with leaving_nothing_behind():
            seen.append((signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)))

    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
        look()
    finally:
        assert signal.signal(signal.SIGHUP, before) == signal.SIG_IGN
    assert seen[0] == (signal.SIG_DFL, signal.SIG_IGN)
    assert callable(seen[1][0]) and seen[1][1] == signal.SIG_IGN
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_full_store_and_a_full_scratch_disk_are_told_apart(scratch, tmp_path, monkeypatch):
    monkeypatch.setattr("os.link", no_space)
    with pytest.raises(StoreWriteError), scratch_folder("bundle"):
        DirectoryStore(tmp_path / "store").create("key", b"")
    with pytest.raises(ScratchFullError, match=str(scratch)), scratch_folder("dry-run") as folder:
        ScratchBlobs(folder, {}).put(b"")


def test_a_full_disk_in_any_shard_is_no_crash(scratch):
    fault = Fault.of(OSError(errno.EDQUOT, "Disk quota exceeded"))
    assert fault.kind == "refused" and str(scratch) in fault.message
    assert Fault.of(OSError(errno.EIO, "Input/output error")).kind == "crashed"


@needs_dev_full
def test_a_large_table_is_not_called_damaged_when_its_copy_finds_no_room(monkeypatch):
    sink = pl.LazyFrame.sink_parquet
    monkeypatch.setattr("jobs.formats.tables.delimited.IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(
        pl.LazyFrame, "sink_parquet", lambda frame, _, **options: sink(frame, FULL, **options)
    )
    with pytest.raises(ScratchFullError):
        read_table(b"a,b\n1,2\n", "table.csv")


def test_a_gzipped_table_that_finds_no_room_names_the_disk_and_leaves_nothing(scratch, monkeypatch):
    monkeypatch.setattr("jobs.formats.tables.reading._unpack", no_space)
    with pytest.raises(ScratchFullError):
        read_table(gzip.compress(b"a,b\n1,2\n"), "table.csv.gz")
    assert not list(scratch.iterdir())
