"""What differs from one operating system to another. No other module of the local path asks which it is."""

import errno
import os
import sys
from pathlib import Path, PureWindowsPath

IS_WINDOWS = sys.platform == "win32"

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
    for name in PureWindowsPath(relative_path).parts:
        stem = name.partition(".")[0].rstrip()
        is_device = stem.upper() in _WINDOWS_DEVICES
        if is_device or name.endswith((".", " ")) or _WINDOWS_CHARACTERS.intersection(name):
            return name
    return None
