"""The pool of processes that computes a local run's shards.

Each child has its own pipe and reports every shard, so a death is pinned on the one shard that was
running. `ProcessPoolExecutor` cannot say which that was, and breaks as a whole.
"""

import multiprocessing
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from jobs.runtime.job import Stage
from jobs.runtime.processes import Copy, may_be_copied, start_interpreter
from jobs.runtime.shards import Fault, Shard
from services.scratch import remove_abandoned
from services.settings import Settings
from services.signals import is_stopped
from services.system import MAX_PIPES, cores

GRACE_SECONDS = 0.5
# Waking for each answer costs as much as a quick shard. So while every child has work left, answers pile up.
NAP_SECONDS = 0.01
FEW_SHARDS = 8
LONGEST_LOOK_SECONDS = 5.0  # a longer gap between two looks is Ctrl-Z or a closed lid, and no shard's fault

Batches = deque[list[Shard]]
Start = Callable[[Connection, Connection], subprocess.Popen[bytes] | Copy]  # from the near and the far end


class _Child:
    """One process of the pool."""

    def __init__(self, start: Start, settings: Settings, run: str) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        with far_end:
            self.process = start(self.pipe, far_end)
        # The shards that it was given and has not reported. The first is the one that is running.
        self.shards: deque[Shard] = deque()
        self.shard_seconds = 0.0  # how long it has been on the running shard
        self.stopped_seconds = 0.0  # how long SIGSTOP has held it
        self._send((settings, run))

    def give(self, stage: Stage[Any, Any], shards: list[Shard]) -> None:
        self.shards.extend(shards)
        picklable = replace(stage, label=None)  # a label is often a lambda
        self._send((picklable, shards))

    def end_shard(self, fault: Fault | None, batches: Batches) -> Shard:
        self.shard_seconds = 0
        self.stopped_seconds = 0
        shard = self.shards.popleft()
        if fault and self.shards:
            batches.appendleft(list(self.shards))
            self.shards.clear()
        return shard

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # a dead child is noticed when its pipe is read
            self.pipe.send(message)

    def stop(self) -> str:
        """End the process if it lives, and say how it ended."""
        self.process.kill()
        code = self.process.wait()
        self.pipe.close()
        if code < 0:
            return f"was killed by {signal.Signals(-code).name}"
        return f"exited with code {code}"


class Pool:
    """Children live on from stage to stage, with their models."""

    def __init__(self, settings: Settings, run: str, size: int, *, quiet: bool) -> None:
        self._settings = settings
        self._run = run
        self._quiet = quiet
        self._children: list[_Child] = []
        self._last_look = time.monotonic()
        self.size = min(size, MAX_PIPES)

    def __enter__(self) -> Self:
        """Copies can be made only now, before the run has threads. Others start when there is work."""
        if self._quiet or not may_be_copied():
            return self
        try:
            for _ in range(min(self.size, cores())):
                self._children.append(_Child(self._start_copy, self._settings, self._run))
        except BaseException:
            self.stop()
            raise
        return self

    def _start_copy(self, near_end: Connection, far_end: Connection) -> Copy:
        return Copy(far_end, [near_end, *(child.pipe for child in self._children)])

    def _start_interpreter(self, _near_end: Connection, far_end: Connection) -> subprocess.Popen[bytes]:
        return start_interpreter(far_end, self._quiet)

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> int:
        """How many shards are being computed."""
        return len(self._busy())

    def _busy(self) -> list[_Child]:
        return [child for child in self._children if child.shards]

    def feed(self, stage: Stage[Any, Any], batches: Batches, processes: int) -> None:
        """Give a batch to each of the first `processes` children that is idle."""
        for child in list(self._children):
            if not child.shards and is_stopped(child.process.pid):  # it would never read its batch
                self._dismiss(child)
        for position in range(processes):
            if not batches:
                return
            if position == len(self._children):
                new_child = _Child(self._start_interpreter, self._settings, self._run)
                self._children.append(new_child)
            child = self._children[position]
            if not self.running:
                self._last_look = time.monotonic()  # the time between stages is no shard's
            if not child.shards:
                child.give(stage, batches.popleft())

    def collect(self, batches: Batches, timeout: float) -> Iterator[tuple[Shard, Fault | None]]:
        """Each shard that ends within `timeout`, with its fault if it has one.

        A child drops the rest of its batch after a fault, so those shards go back into `batches`.
        """
        busy = self._busy()
        if all(len(child.shards) > FEW_SHARDS for child in busy):
            time.sleep(NAP_SECONDS)
        ready = wait([child.pipe for child in busy], timeout)
        seconds = self._seconds_since_last_look()
        for child in busy:
            if child.pipe not in ready:
                if fault := self._end_if_stuck(child, seconds):
                    yield child.end_shard(fault, batches), fault
                continue
            while True:
                fault = self._receive(child)
                yield child.end_shard(fault, batches), fault
                if not child.shards or not child.pipe.poll():
                    break

    def _receive(self, child: _Child) -> Fault | None:
        try:
            fault: Fault | None = child.pipe.recv()
        except (EOFError, ConnectionError):
            how = self._dismiss(child)
            return Fault("crashed", f"its process {how}. It may have run out of memory.")
        return fault

    def _seconds_since_last_look(self) -> float:
        previous = self._last_look
        self._last_look = time.monotonic()
        return min(self._last_look - previous, LONGEST_LOOK_SECONDS)

    def _end_if_stuck(self, child: _Child, seconds: float) -> Fault | None:
        """Count `seconds` against a child that has not answered, and kill it if that is too long."""
        child.shard_seconds += seconds
        if is_stopped(child.process.pid):
            child.stopped_seconds += seconds
        else:
            child.stopped_seconds = 0

        if child.shard_seconds > self._settings.shard_seconds:
            self._dismiss(child)
            return Fault.timeout(self._settings.shard_seconds)
        if child.stopped_seconds > self._settings.lease_seconds:
            self._dismiss(child)
            return Fault("crashed", "its process was suspended for a whole lease, and was killed.")
        return None

    def _dismiss(self, child: _Child) -> str:
        self._children.remove(child)
        how = child.stop()
        remove_abandoned()
        return how

    def stop(self) -> None:
        """End every child, even if a second Ctrl-C cuts the wait short."""
        try:
            self._let_shards_end()
        finally:
            while self._children:
                self._dismiss(self._children[-1])

    def _let_shards_end(self) -> None:
        """Give the busy children a moment. One that is killed while it writes leaves a staged file."""
        deadline = time.monotonic() + GRACE_SECONDS
        busy = self._busy()
        for child in busy:
            child.pipe.close()  # so that it starts no further shard
        for child in busy:
            remaining = max(0, deadline - time.monotonic())
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(remaining)
