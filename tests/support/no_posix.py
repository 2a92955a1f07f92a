"""Takes from this Python what Windows lacks, so that code which needs it fails here as it would there.

`sys.platform` stays as it is, since libraries would then look for Windows' own modules. So the standard
library is loaded first, and keeps what it needs to start a process on this machine.
"""

import os
import signal
import stat
import sys
from pathlib import Path

OS_NAMES = """fork forkpty getuid geteuid getgid getegid getpgid getpgrp getsid setsid setpgid killpg nice
    chown fchmod mkfifo wait waitid wait3 wait4 statvfs sysconf getloadavg sched_getaffinity fdatasync sync
    lockf pread pwrite posix_fallocate posix_fadvise O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_CLOEXEC WSTOPPED"""
SIGNAL_NAMES = """SIGHUP SIGQUIT SIGALRM SIGUSR1 SIGUSR2 SIGSTOP SIGCONT SIGCHLD SIGPIPE SIG_BLOCK SIG_UNBLOCK
    SIG_SETMASK alarm pause setitimer pthread_sigmask pthread_kill sigwait"""
MODULES = "fcntl pwd grp resource termios"


def install():
    import multiprocessing.connection  # noqa: F401
    import subprocess  # noqa: F401

    for module, names in ((os, OS_NAMES), (signal, SIGNAL_NAMES)):
        for name in names.split():
            vars(module).pop(name, None)
    for name in MODULES.split():
        sys.modules[name] = None
    sys.addaudithook(_refuse_as_windows_does)


def _refuse_as_windows_does(event, arguments):
    if event == "os.rename" and Path(arguments[1]).is_dir():
        raise FileExistsError(17, "Cannot create a file when that file already exists")
    if event in ("os.rename", "os.remove") and _is_open(arguments[0]):
        raise PermissionError(13, "The file is being used by another process")


def _is_open(path):
    """Whether this process has the file open."""
    try:
        wanted = os.lstat(path)
    except OSError:
        return False
    for descriptor in range(3, 128):
        try:
            if stat.S_ISREG(wanted.st_mode) and os.path.samestat(wanted, os.fstat(descriptor)):
                return True
        except OSError:
            continue
    return False
