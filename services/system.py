"""What differs from one operating system to another. No other module of the local path asks which it is."""

import errno
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from services.errors import InputError

IS_WINDOWS = sys.platform == "win32"
MAX_PIPES = 60 if IS_WINDOWS else sys.maxsize  # how many one call can wait for

# How file systems say that they lack a feature. FAT and exFAT answer a hard link with EPERM.
_UNSUPPORTED = (errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)

_WINDOWS_CHARACTERS = set('<>:"|?*')
_WINDOWS_DEVICES = {"CON", "PRN", "AUX", "NUL"}
for _digit in "123456789":
    _WINDOWS_DEVICES |= {f"COM{_digit}", f"LPT{_digit}"}


def is_unsupported(error: OSError) -> bool:
    """Whether the disk lacks what was asked of it, rather than being full or broken."""
    return error.errno in _UNSUPPORTED


def flush_file(path: Path) -> None:
    """Wait until the file's bytes would survive a power cut."""
    mode = os.O_RDWR if IS_WINDOWS else os.O_RDONLY  # Windows flushes only what is open for writing
    _flush(path, mode)


def flush_folder(path: Path) -> None:
    """Wait until the folder's names would survive a power cut, where the system offers that."""
    if IS_WINDOWS:  # it cannot open a folder
        return
    try:
        _flush(path, os.O_RDONLY)
    except OSError as error:
        if not is_unsupported(error):  # some network disks cannot flush one
            raise


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def reserved_name(relative_path: str) -> str | None:
    """The first part of the path that this system cannot use as a file's name, if there is one."""
    if not IS_WINDOWS:
        return None
    for name in relative_path.split("/"):
        stem = name.partition(".")[0].rstrip()
        is_device = stem.upper() in _WINDOWS_DEVICES
        if is_device or name.endswith((".", " ")) or _WINDOWS_CHARACTERS.intersection(name):
            return name
    return None


def rename_folder(source: Path, target: Path) -> None:
    """Give a folder a name that is free, or that an empty folder has. Anything else there is an OSError."""
    with suppress(FileNotFoundError):
        target.rmdir()  # Windows renames nothing over a folder, even an empty one
    source.rename(target)


def require_file_name(path: str) -> None:
    """Ask before writing: Windows would send `aux.png` to a device, and hide `a:b` inside the file `a`."""
    if reserved_name(path):
        raise InputError(
            f"The bundle has a file called {path}, which Windows does not allow. Rename what the file is "
            "named after, or use Linux or macOS."
        )


def start_with_pipe(command: list[str], far_end: int, **options: Any) -> subprocess.Popen[bytes]:
    """Start a child that inherits one end of a `multiprocessing` pipe, and that Ctrl-C does not reach.

    `far_end` is that end's `fileno()`. The child gives it to `inherited_pipe`, and then ignores SIGINT.
    """
    if sys.platform == "win32":
        os.set_handle_inheritable(far_end, True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [far_end]})
        own_group = subprocess.CREATE_NEW_PROCESS_GROUP
        return subprocess.Popen(command, startupinfo=inherited, creationflags=own_group, **options)
    with ctrl_c_held_back():
        return subprocess.Popen(command, pass_fds=[far_end], **options)


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_one_thread() -> bool:
    """Libraries' own threads count too. False where the system cannot say, or forking is never safe."""
    if sys.platform != "linux" or not hasattr(os, "fork"):
        return False
    try:
        return len(list(Path("/proc/self/task").iterdir())) == 1
    except OSError:
        return False


def inherited_pipe(far_end: int) -> Any:
    from multiprocessing import connection  # only a pool needs it

    if sys.platform == "win32":
        return connection.PipeConnection(far_end)
    return connection.Connection(far_end)


@contextmanager
def ctrl_c_held_back() -> Iterator[None]:
    """A process that is started in this block cannot be interrupted while Python starts up.

    A signal mask is inherited, and unlike a handler it belongs to the calling thread alone.
    """
    if sys.platform == "win32" or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
