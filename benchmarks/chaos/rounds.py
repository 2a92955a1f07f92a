"""A round: faults strike a few runs, and then stop. In the calm, everything must recover by itself."""

import time
from collections import Counter

from benchmarks.chaos.arena import is_alive, is_suspended
from benchmarks.chaos.faults import faults_for
from benchmarks.chaos.trial import Trial
from jobs.runtime.generations import Generation

FAULTS_A_ROUND = 16
PAUSE_SECONDS = (0.5, 2.5)
TEND_SECONDS = 0.5
HUNG_SECONDS = 240  # of calm


class Round:
    def __init__(self, arena, choices):
        self.arena = arena
        self.choices = choices
        arena.reset()
        self.older_results = set(arena.store.keys("results/"))
        self.trials = self._start_runs()
        self.must_end = set()  # the processes that a fault has left hung, or has told to end
        self.suspended = set()
        self.lasting = set()  # the faults that are not mended yet, and cannot strike twice at once
        self.corrupted = set()
        self.stuck = []
        self.diary = []
        self._attempted = []  # each fault with its proof
        self._struck = []

    def _start_runs(self):
        """About as many seconds of shards as the faults will take."""
        if not self.arena.redis:
            return [Trial(self.arena, self.choices, count=40)]
        processes = min(4, 2 * len(self.arena.workers))
        return [Trial(self.arena, self.choices, count=processes * share) for share in (3, 7)]

    def unfinished(self):
        return [trial for trial in self.trials if not trial.is_published]

    def play(self):
        """Return how often each fault really struck."""
        self._wait(self._has_begun)
        faults = faults_for(self.arena)
        weights = [fault.weight for fault in faults]
        while len(self._attempted) < FAULTS_A_ROUND and self.unfinished():
            (fault,) = self.choices.choices(faults, weights)
            if proof := fault.strike(self):
                self._attempted.append((fault, proof))
                self.diary.append(f"{time.strftime('%T')} {fault.name}")
                self._pause(self.choices.uniform(*PAUSE_SECONDS))
            if all(trial.is_over for trial in self.trials):
                break
        self._wait(lambda: self.arena.is_mended)
        self._await_runs()
        self._disarm()
        self._await_recovery()
        return self._judge()

    def _has_begun(self):
        return any(Generation.latest(self.arena.store, trial.run.id) for trial in self.trials)

    def _await_runs(self):
        self._wait(lambda: all(trial.is_over for trial in self.trials))
        for trial in self.trials:
            if not trial.is_over:
                trial.flaws.add("hung")
            trial.abandon()

    def _disarm(self):
        arena = self.arena
        if arena.redis:
            arena.redis_link.disarm()
        if arena.minio:
            arena.store_link.disarm()
        (arena.notes.folder / "hang").unlink(missing_ok=True)
        for path in arena.notes.folder.glob("hung-*"):
            self.must_end.add(int(path.name.removeprefix("hung-")))
        # A proof is read now, so that a fault which found no run to disturb does not count.
        self._struck = [fault for fault, proof in self._attempted if proof()]

    def _await_recovery(self):
        """A run can end although a worker is lost for good, since the others cover for it."""

        def find_stuck():
            self.stuck = [f"process {pid}" for pid in self.must_end if is_alive(pid)]
            self.stuck += [f"suspended process {pid}" for pid in self.suspended if is_suspended(pid)]
            self.stuck += [worker.folder.name for worker in self.arena.workers_off_the_roll()]
            return self.stuck

        self._wait(lambda: not find_stuck())

    def _judge(self):
        excuses = set()
        for fault in self._struck:
            excuses.update(fault.excuses)
        for trial in self.trials:
            trial.judge(excuses)
        return Counter(fault.name for fault in self._struck)

    def _pause(self, seconds):
        end = time.monotonic() + seconds
        self._wait(lambda: time.monotonic() >= end)

    def _wait(self, condition):
        deadline = time.monotonic() + HUNG_SECONDS
        while not condition() and time.monotonic() < deadline:
            time.sleep(TEND_SECONDS)
            self.arena.tend()
            self._lift_full_disks()
            if self.arena.is_up(self.arena.minio):
                for trial in self.trials:
                    trial.tend()

    def _lift_full_disks(self):
        """Make room as soon as a write has found none, as the error message asks."""
        traps = self.arena.traps.folder
        for sprung in traps.glob("sprung-full*"):
            (traps / sprung.name.removeprefix("sprung-")).unlink(missing_ok=True)
