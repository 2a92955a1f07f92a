"""Starts one process of the local pool, as a fresh interpreter or as a copy of this one.

A copy has the job's libraries loaded already, which is half the cost of a small run. But a copy of a process
that has threads, or has used torch, can hang. So only our own program makes copies, while it has neither.
The spawn method of `multiprocessing` is not used, since it runs the caller's script again in each child.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection

from jobs.runtime.pool_child import serve
from services.scratch import close_all_scratch, disown_all_scratch
from services.startup import ONE_THREAD, is_our_process
from services.system import ctrl_c_held_back, has_one_thread, start_with_pipe


def start_interpreter(far_end: Connection, quiet: bool) -> subprocess.Popen[bytes]:
    """It talks through `far_end`, and imports from the same places as this process."""
    descriptor = far_end.fileno()
    import_path = os.pathsep.join(map(str, sys.path))
    environment = {**os.environ, **ONE_THREAD, "PYTHONPATH": import_path}
    command = [sys.executable, "-P", "-m", "jobs.runtime.pool_child", str(descriptor), str(os.getpid())]
    output = subprocess.DEVNULL if quiet else None
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    return start_with_pipe(command, descriptor, env=environment, **streams)


def may_be_copied() -> bool:
    # A library reads these once, as it is loaded, and a shard's bytes must not depend on a thread count.
    is_limited = ONE_THREAD.items() <= os.environ.items()
    return is_our_process() and is_limited and "torch" not in sys.modules and has_one_thread()


class Copy:
    """A forked child, with as much of `subprocess.Popen` as the pool uses."""

    def __init__(self, far_end: Connection, near_ends: Sequence[Connection]) -> None:
        """`near_ends` are this process's ends of every pipe of the pool."""
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=_serve_as_copy, args=(far_end, near_ends, os.getpid()))
        with ctrl_c_held_back():
            self._process.start()
        assert self._process.pid
        self.pid = self._process.pid

    def kill(self) -> None:
        self._process.kill()

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired("a process of the pool", timeout or 0)
        return self._process.exitcode


def _serve_as_copy(pipe: Connection, near_ends: Sequence[Connection], parent_pid: int) -> None:
    for near_end in near_ends:
        near_end.close()  # or else no child would notice when the parent closes its own
    for number in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    # A progress bar puts objects of its own here.
    sys.stdout = sys.__stdout__
    sys.stderr = sys.__stderr__
    disown_all_scratch()
    try:
        serve(pipe, parent_pid)
    finally:
        close_all_scratch()  # a copy ends without Python's own cleaning up
