"""The local engine: the submitter is the reducer, and a process pool computes the shards."""

import threading
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jobs.runtime.pool import Pool
from jobs.runtime.progress import Progress, Watcher
from jobs.runtime.pulse import Pulse
from jobs.runtime.reducer import REDUCER_KEY, REDUCER_LABEL, reduce
from jobs.runtime.replay import Work
from jobs.runtime.runs import Ending, Generation, ResubmitError, now
from jobs.runtime.shards import Fault, Shard
from services.errors import JobsError, UnreachableError
from services.records import replace_record
from services.settings import Settings
from services.store import StoreWriteError


class _EndedElsewhereError(Exception):
    """Someone else cancelled, failed or published the run."""


class _StartOverError(Exception):
    """A blob is lost, so the results that made it must be found and computed again."""


class LocalEngine:
    def __init__(self, generation: Generation, settings: Settings, workers: int, watch: Watcher) -> None:
        self._generation = generation
        self._settings = settings
        self._watch = watch
        self._pool = Pool(settings, generation.run, workers)
        self._ended_elsewhere: Ending | None = None

    def run(self) -> Ending:
        with self._pool, self._pulse():
            try:
                ending = self._reduce()
            except UnreachableError:
                raise  # the run is not at fault, and the same command resumes it
            except JobsError as error:
                ending = Ending.failure(error)
        with suppress(StoreWriteError):  # a full store cannot record that it is full
            self._generation.end(ending)
        return self._generation.ending() or ending

    def _reduce(self) -> Ending:
        audit = False
        while True:
            try:
                return reduce(self._generation, self._settings, self._compute, audit=audit)
            except _EndedElsewhereError:
                assert self._ended_elsewhere
                return self._ended_elsewhere
            except _StartOverError:
                self._pool.stop()
                audit = True
            except JobsError:
                raise
            except Exception as error:
                attempt = Fault.of(error).attempt(REDUCER_LABEL)
                self._generation.count_attempt(REDUCER_KEY, attempt, cap=1)

    @contextmanager
    def _pulse(self) -> Iterator[None]:
        store, key = self._generation.store, self._generation.key(f"pulses/{uuid.uuid4().hex}")
        stop = threading.Event()

        def beat() -> None:
            while True:
                pulse = Pulse(
                    time=now(), lease_seconds=self._settings.lease_seconds, running=self._pool.running
                )
                with suppress(JobsError):  # the main thread meets the same fault, and reports it
                    replace_record(store, key, pulse)
                    self._ended_elsewhere = self._generation.ending()
                if stop.wait(min(1.0, self._settings.tick_seconds)):
                    break
            with suppress(JobsError):
                store.delete(key)

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(timeout=2)

    def _compute(self, work: Work) -> None:
        shards = [work.plan.shards[index] for index in work.missing]
        processes = 1 if work.one_process else self._pool.size
        size = max(1, min(work.per_message, len(shards) // (4 * processes)))  # small enough to end together
        batches = deque(shards[start : start + size] for start in range(0, len(shards), size))
        total = len(work.plan.shards)
        done = cached = total - len(shards)
        while done < total:
            self._watch(Progress(work.stage.name, done, total, cached))
            if self._ended_elsewhere:
                raise _EndedElsewhereError
            self._pool.feed(work.stage, batches, processes)
            for shard, fault in self._pool.collect(batches, timeout=0.25):
                if fault:
                    self._settle(shard, fault)
                    batches.append([shard])
                else:
                    done += 1
        self._watch(Progress(work.stage.name, done, total, cached))

    def _settle(self, shard: Shard, fault: Fault) -> None:
        """Raise, unless the shard should simply be tried again."""
        if fault.kind == "unsuitable":  # the machine changed under an interrupted run
            raise ResubmitError(fault.message)
        if fault.kind == "unreachable":
            raise fault.error()
        if fault.kind == "refused":
            self._generation.record_attempt(shard.key, fault.attempt(shard.label))
            raise fault.error()
        self._generation.count_attempt(shard.key, fault.attempt(shard.label), self._settings.max_attempts)
        if fault.kind == "lost_blob":
            raise _StartOverError
