"""Signals: ending as cleanly on SIGTERM as on Ctrl-C, and noticing a child that SIGSTOP has stopped."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from services.scratch import close_all_scratch, remove_abandoned

CLEAN_UP_SECONDS = 5.0

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Interrupter:
    """A signal handler that does what Ctrl-C does, and remembers why."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self._deaf_until = 0.0

    def __call__(self, signal_number: int, _frame: object) -> None:
        # A supervisor often signals both the process and its group. The second must not spoil the cleaning.
        if time.monotonic() < self._deaf_until:
            return
        self._deaf_until = time.monotonic() + CLEAN_UP_SECONDS
        self.signal_number = signal_number
        raise KeyboardInterrupt


@contextmanager
def leaving_nothing_behind() -> Iterator[None]:
    """Remove what killed processes left, and let SIGTERM and SIGHUP unwind the block as Ctrl-C does.

    The process then dies of that signal, as it would have at once. A signal that the program handles
    itself, or ignores as under `nohup`, is left alone. So is every signal off the main thread.
    """
    remove_abandoned()
    taken = []
    if threading.current_thread() is threading.main_thread():
        taken = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    interrupter = _Interrupter()
    try:
        for number in taken:
            signal.signal(number, interrupter)
        yield
    finally:
        if interrupter.signal_number:
            close_all_scratch()
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if interrupter.signal_number:
            signal.raise_signal(interrupter.signal_number)
            sys.exit(128 + interrupter.signal_number)  # a container's first process outlives the signal


def is_stopped(child_pid: int) -> bool:
    """Whether a child of this process is stopped. Where the system cannot say, the time limit finds it."""
    if not hasattr(os, "waitid"):
        return False
    try:
        return os.waitid(os.P_PID, child_pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return False
