"""The local process pool.

Each child has its own pipe and reports every shard, so a death is pinned on the one shard that was
running. `ProcessPoolExecutor` cannot say which that was, and breaks as a whole.
"""

import logging
import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import Any, Self

import structlog

from jobs.runtime.job import Stage
from jobs.runtime.shards import Fault, Shard, compute_shard
from services.blobs import Blobs
from services.logging import configure_logging
from services.settings import Settings
from services.store import open_store

GRACE_SECONDS = 0.5
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(pipe: Connection, settings: Settings, run: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    configure_logging(logging.WARNING, as_json=False)
    structlog.contextvars.bind_contextvars(run=run)
    store = open_store(settings)
    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            stage, shards = pipe.recv()
            with Blobs(store) as blobs:
                for shard in shards:
                    fault = compute_shard(store, blobs, stage, shard)
                    pipe.send(fault)
                    if fault:
                        break


class _Child:
    def __init__(self, settings: Settings, run: str) -> None:
        context = multiprocessing.get_context("spawn")  # forking after a torch operation hangs
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, settings, run), daemon=True)
        os.environ.update(ONE_THREAD)
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, so start-up is covered too
        try:
            self.process.start()
        finally:
            signal.signal(signal.SIGINT, interrupt)
        far_end.close()
        self.shards: deque[Shard] = deque()

    def stop(self) -> str:
        """End the process if it lives, and say how it ended."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        code = self.process.exitcode or 0
        return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"


class Pool:
    """Children start when there is work for them, and live on from stage to stage with their models."""

    def __init__(self, settings: Settings, run: str, size: int) -> None:
        self._settings = settings
        self._run = run
        self.size = size
        self._children: list[_Child] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """A busy child gets a moment to end its shard: killed while it writes, it leaves a staged file."""
        deadline = time.monotonic() + GRACE_SECONDS
        busy = [child for child in self._children if child.shards]
        for child in busy:
            child.pipe.close()  # so that it starts no further shard
        for child in busy:
            child.process.join(max(0, deadline - time.monotonic()))
        while self._children:
            self._children.pop().stop()

    @property
    def running(self) -> int:
        return sum(1 for child in self._children if child.shards)

    def feed(self, stage: Stage[Any, Any], batches: deque[list[Shard]], processes: int) -> None:
        """Give a batch to each idle one of the first `processes` children."""
        for position in range(processes):
            if not batches:
                return
            if position == len(self._children):
                self._children.append(_Child(self._settings, self._run))
            child = self._children[position]
            if not child.shards:
                child.shards.extend(batches.popleft())
                with suppress(ConnectionError):  # a dead child is noticed when its pipe is read
                    child.pipe.send((replace(stage, label=None), list(child.shards)))  # lambdas do not pickle

    def collect(self, batches: deque[list[Shard]], timeout: float) -> Iterator[tuple[Shard, Fault | None]]:
        """The shards that end within `timeout`. Those queued behind a fault go back into `batches`."""
        busy = {child.pipe: child for child in self._children if child.shards}
        ready = wait(list(busy), timeout)
        for child in [child for pipe, child in busy.items() if pipe in ready]:
            try:
                fault: Fault | None = child.pipe.recv()
            except (EOFError, ConnectionError):
                fault = Fault("crashed", f"its process {child.stop()}. It may have run out of memory.")
                self._children.remove(child)
            shard = child.shards.popleft()
            if fault and child.shards:
                batches.appendleft(list(child.shards))
                child.shards.clear()
            yield shard, fault
