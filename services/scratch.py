"""Temporary folders that name a full disk, and that a later process removes if their owner was killed.

The owner holds a lock on its folder, and the kernel releases that lock when the owner dies. A process id
in the name would not do: ids are reused, and containers that share a folder do not share ids.
"""

import errno
import hashlib
import os
import re
import shutil
import socket
import tempfile
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from services.errors import JobsError

try:
    import fcntl
except ImportError:  # Windows has no locks on folders, so what a kill leaves there stays
    fcntl = None  # type: ignore[assignment]

# A network disk may keep each host's locks apart, so another host's folder must also be this old.
OTHER_HOST_SECONDS = 24 * 3600

_NAME = re.compile(r"(holdout-[a-z-]+|\.partial)-scratch\.(?P<host>[0-9a-f]{8})\.[0-9a-f]{12}")
_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)
_open_folders: "weakref.WeakSet[Scratch]" = weakref.WeakSet()


class ScratchFullError(JobsError):
    """There is no room for temporary files. Trying again at once cannot help."""

    def __init__(self) -> None:
        super().__init__(
            f"The temporary folder {scratch_root()} on {socket.gethostname()} is full: No space left on "
            "device. Make room there, or point TMPDIR at a larger disk, then give the same command again."
        )


def scratch_root() -> Path:
    """Left to itself, Python passes over a full TMPDIR in silence, and may fill the working folder."""
    chosen = os.environ.get("TMPDIR")
    if chosen and os.access(chosen, os.W_OK | os.X_OK):
        return Path(chosen).absolute()
    return Path(tempfile.gettempdir())


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, JobsError):  # it has named its own cause, such as a full store
        return False
    if isinstance(error, OSError) and error.errno:
        return error.errno in _FULL_DISK
    # Polars gives the system's error only as text.
    return any(f"(os error {number})" in str(error) for number in _FULL_DISK)


@contextmanager
def writing_scratch() -> Iterator[None]:
    """For a block that writes only temporary files, so that a full disk can only be theirs."""
    try:
        yield
    except Exception as error:
        if is_disk_full(error):
            raise ScratchFullError from error
        raise


class Scratch:
    """A new folder. It goes when it is closed, when nothing refers to it, or when the program ends."""

    def __init__(self, parent: Path, prefix: str, mode: int) -> None:
        self.path, lock = _make_locked_folder(parent, prefix, mode)
        self.close = weakref.finalize(self, _remove, self.path, lock)
        _open_folders.add(self)


def open_scratch(kind: str) -> Scratch:
    """A private folder in TMPDIR, for files that must outlive a `with` block."""
    with writing_scratch():
        return Scratch(scratch_root(), f"holdout-{kind}", 0o700)


@contextmanager
def scratch_folder(kind: str) -> Iterator[Path]:
    """A private folder in TMPDIR, for the length of the block."""
    scratch = open_scratch(kind)
    try:
        with writing_scratch():
            yield scratch.path
    finally:
        scratch.close()


@contextmanager
def staging_folder(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target`, since a rename or a link cannot cross file systems."""
    parent = target.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    scratch = Scratch(parent, ".partial", 0o777)  # it may become the user's own, so the umask decides
    try:
        yield scratch.path
    finally:
        scratch.close()


def close_all_scratch() -> None:
    """For a process that is about to die of a signal, which skips Python's own cleaning up."""
    for scratch in list(_open_folders):
        scratch.close()


def disown_all_scratch() -> None:
    """For a forked child, whose open folders are its parent's to remove."""
    for scratch in list(_open_folders):
        scratch.close.detach()


def remove_abandoned(parent: Path | None = None) -> None:
    """Remove this user's temporary folders whose owners are dead. By default, those in TMPDIR."""
    if fcntl is None:
        return
    with suppress(OSError):
        parent = parent or scratch_root()
        for path in parent.iterdir():
            if match := _NAME.fullmatch(path.name):
                _remove_if_abandoned(path, match["host"])


def _remove_if_abandoned(path: Path, host: str) -> None:
    with suppress(OSError):  # such as a lock that is held
        status = path.lstat()
        if status.st_uid != os.getuid():
            return
        if host != _this_host() and time.time() - status.st_mtime < OTHER_HOST_SECONDS:
            return
        _remove(path, _lock(path))


def _this_host() -> str:
    name = os.fsencode(socket.gethostname())
    return hashlib.sha256(name).hexdigest()[:8]


def _make_locked_folder(parent: Path, prefix: str, mode: int) -> tuple[Path, int | None]:
    if fcntl is None:  # under another name, or a process that has locks would take it for abandoned
        path = parent / f"{prefix}-unlocked.{uuid.uuid4().hex[:12]}"
        path.mkdir(mode)
        return path, None
    while True:
        path = parent / f"{prefix}-scratch.{_this_host()}.{uuid.uuid4().hex[:12]}"
        path.mkdir(mode)
        try:
            lock = _lock(path)
        except (BlockingIOError, FileNotFoundError):
            continue  # another process took it for abandoned in the moment before the lock
        except OSError:
            return path, None  # this disk has no locks, so nobody can take the folder for abandoned
        if path.exists():
            return path, lock
        os.close(lock)


def _lock(folder: Path) -> int:
    """The descriptor that holds the lock. Raises `BlockingIOError` if a live process has it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(path: Path, lock: int | None) -> None:
    try:
        shutil.rmtree(path, ignore_errors=True)
    except BaseException:  # Ctrl-C came in the middle
        shutil.rmtree(path, ignore_errors=True)
        raise
    finally:
        if lock is not None:
            os.close(lock)
