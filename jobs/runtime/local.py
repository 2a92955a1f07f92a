"""The local engine: the submitting process acts as the reducer, and a pool computes the shards."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jobs.runtime.generations import REDUCER_KEY, REDUCER_LABEL, Generation
from jobs.runtime.pool import Batches, Pool
from jobs.runtime.progress import Progress, Watcher
from jobs.runtime.pulse import Pulse
from jobs.runtime.reducer import reduce
from jobs.runtime.replay import Work
from jobs.runtime.runs import Ending, ResubmitError, now
from jobs.runtime.shards import Fault, Shard, result_key
from services.errors import JobsError, UnreachableError
from services.records import replace_record
from services.settings import Settings
from services.store import StoreWriteError

POLL_SECONDS = 0.25
MIN_BATCHES_PER_PROCESS = 4  # with several small batches each, the processes end a stage together

# Each process loads its shards' libraries for itself, which a small run would spend most of its time on.
# So one works alone, until a stage has many messages' worth of shards or has taken a while.
ALONE_MESSAGES = 8
ALONE_SECONDS = 0.5


class _EndedElsewhereError(Exception):
    """Someone else cancelled, failed or published the run."""


class _StartOverError(Exception):
    """A blob is lost, so the results that made it must be found and computed again."""


class LocalEngine:
    def __init__(
        self, generation: Generation, settings: Settings, workers: int, watch: Watcher, *, quiet: bool
    ) -> None:
        self._generation = generation
        self._settings = settings
        self._watch = watch
        self._pool = Pool(settings, generation.run, workers, quiet=quiet)
        self._ended_elsewhere: Ending | None = None  # the pulse's thread looks out for this
        self._is_small = True

    def run(self) -> Ending:
        """Take the run to its end, and record how it ended."""
        with self._pool, self._pulsing():
            try:
                ending = self._reduce()
            except UnreachableError:
                raise  # the run is not at fault, and the same command resumes it
            except JobsError as error:
                ending = Ending.failure(error)
        with suppress(StoreWriteError):  # a full store cannot record that it is full
            self._generation.end(ending)
        # Another process may have ended the run first, and then its ending counts.
        return self._generation.ending() or ending

    def _reduce(self) -> Ending:
        generation = self._generation
        audit = False
        while True:
            try:
                return reduce(generation, self._settings, self._compute, audit=audit)
            except _EndedElsewhereError:
                assert self._ended_elsewhere
                return self._ended_elsewhere
            except _StartOverError:
                self._pool.stop()
                audit = True
            except JobsError:
                raise
            except Exception as error:
                # A bug in the plan would only happen again, so the first attempt fails the run.
                attempt = Fault.of(error).attempt(REDUCER_LABEL)
                generation.count_attempt(REDUCER_KEY, attempt, cap=1)

    def _compute(self, work: Work) -> None:
        """Have the pool compute a stage's missing shards."""
        pool = self._pool
        processes = 1 if work.one_process else pool.size
        batches = _cut_into_batches(work, processes)
        total = len(work.plan.shards)
        cached = total - len(work.missing)
        done = cached
        started = time.monotonic()
        has_several_long = work.stage.has_long_shards and len(work.missing) > 1
        if has_several_long or len(work.missing) > ALONE_MESSAGES * work.per_message:
            self._is_small = False
        while True:
            self._watch(Progress(work.stage.name, done, total, cached))
            if done >= total:
                return
            if self._ended_elsewhere:
                raise _EndedElsewhereError
            if batches and time.monotonic() - started > ALONE_SECONDS:
                self._is_small = False
            pool.feed(work.stage, batches, 1 if self._is_small else processes)
            for shard, fault in pool.collect(batches, timeout=POLL_SECONDS):
                if fault and not self._died_after(work, shard, fault):
                    self._raise_unless_worth_retrying(shard, fault)
                    batches.append([shard])
                else:
                    done += 1

    def _died_after(self, work: Work, shard: Shard, fault: Fault) -> bool:
        """A process that works on the next shard while it finishes this one may die of either."""
        if fault.kind != "crashed" or not work.stage.steps:
            return False
        return self._generation.store.exists(result_key(work.stage.name, shard))

    def _raise_unless_worth_retrying(self, shard: Shard, fault: Fault) -> None:
        if fault.kind == "unsuitable":  # the machine changed under an interrupted run
            raise ResubmitError(fault.message)
        if fault.kind == "unreachable":
            raise fault.error()

        generation = self._generation
        attempt = fault.attempt(shard.label)
        if fault.kind == "refused":
            generation.record_attempt(shard.key, attempt)
            raise fault.error()
        generation.count_attempt(shard.key, attempt, self._settings.max_attempts)
        if fault.kind == "lost_blob":
            raise _StartOverError

    @contextmanager
    def _pulsing(self) -> Iterator[None]:
        """Keep a sign of life in the store for as long as the block runs."""
        stop = threading.Event()
        thread = threading.Thread(target=self._pulse_until, args=[stop], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(timeout=2)

    def _pulse_until(self, stop: threading.Event) -> None:
        generation = self._generation
        key = generation.key(f"pulses/{uuid.uuid4().hex}")
        interval = min(1.0, self._settings.tick_seconds)
        while True:
            pulse = Pulse(
                time=now(),
                lease_seconds=self._settings.lease_seconds,
                running=self._pool.running,
            )
            with suppress(JobsError):  # the reducer meets the same fault, and reports it
                replace_record(generation.store, key, pulse)
                self._ended_elsewhere = generation.ending()
            if stop.wait(interval):
                break
        with suppress(JobsError):
            generation.store.delete(key)


def _cut_into_batches(work: Work, processes: int) -> Batches:
    shards = [work.plan.shards[index] for index in work.missing]
    even_size = len(shards) // (MIN_BATCHES_PER_PROCESS * processes)
    size = max(1, min(work.per_message, even_size))
    batches: Batches = deque()
    for start in range(0, len(shards), size):
        batches.append(shards[start : start + size])
    return batches
