"""Seeded random faults against real Redis, MinIO and workers. It exits 1 unless every result is sound.

    python -m benchmarks.chaos [--faults 120] [--seed 0]

The seed fixes the faults and their delays. What each one hits depends on timing.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from services.errors import UnreachableError
from tests.support.rig import LEASE, Rig
from tests.support.servers import wait_until

HUNG_SECONDS = 180
FAULTS_A_RUN = 4
REDUCER_TRAPS = [
    "kill-before@bundles+*",
    "kill-after@bundles+*+sum.json",
    "kill-before@commits+*",
    "kill-after@commits+*",
]


class Round:
    """One run, and the faults that befall it. A fault returns False if it found nothing to hit."""

    def __init__(self, rig, choices):
        self.rig, self.choices = rig, choices
        self._older = {*rig.store.keys("blobs/"), *rig.store.keys("results/")}
        self.run = rig.new_run("--seconds=0.3", f"--per-message={choices.choice([1, 3])}", count=24)
        rig.notes.order("hold-add")  # the run cannot end before its faults have struck
        self.clients = [self.run.start()]
        self.bundles_seen, self.was_partial = set(), False
        wait_until(lambda: rig.store.exists(f"runs/{self.run.id}/g0001/start"), "the submission")

    def _worker(self):
        return self.choices.choice([each for each in self.rig.workers if each.process])

    def kill_a_pool_child(self):
        live = [pid for _, pid, _ in self.rig.notes.starts()[-3:] if psutil.pid_exists(pid)]
        with suppress(psutil.NoSuchProcess, IndexError):
            psutil.Process(live[-1]).kill()
            return True
        return False

    def kill_a_worker(self):
        worker = self._worker()
        worker.kill()
        worker.launch()

    def stop_a_worker_with_sigterm(self):
        worker = self._worker()
        worker.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(timeout=LEASE)
        worker.kill()
        worker.launch()

    def freeze_a_worker_past_its_lease(self):
        main = psutil.Process(self._worker().process.pid)
        family = [main, *main.children()]
        for signal in (psutil.Process.suspend, psutil.Process.resume):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    signal(process)
            time.sleep(2 * LEASE if signal is psutil.Process.suspend else 0)

    def kill_the_reducer_while_publishing(self):
        trap = self.choices.choice(REDUCER_TRAPS)
        is_new = not (self.rig.traps.folder / trap).exists()
        self.rig.traps.order(trap)
        return is_new

    def kill_the_submitter(self):
        self.clients[-1].kill()
        self.clients.append(self.run.start())

    def submit_again_at_once(self):
        self.clients.append(self.run.start())

    def restart_redis_empty(self):
        self.rig.redis.kill()
        time.sleep(self.choices.uniform(0, LEASE))
        self.rig.redis.start()

    def stop_minio(self):
        self.rig.minio.kill()
        time.sleep(self.choices.uniform(0, 4 * LEASE))
        self.rig.minio.start()

    def deliver_every_message_twice(self):
        is_new = not (self.rig.traps.folder / "send-twice").exists()
        self.rig.traps.order("send-twice")
        return is_new

    def corrupt_an_object(self):
        pick = self.choices.random()
        keys = sorted({*self.rig.store.keys("blobs/"), *self.rig.store.keys("results/")} - self._older)
        if keys:
            self.rig.store.replace(keys[int(pick * len(keys))], b"7 rotten")
        return bool(keys)

    def watch(self):
        """Whenever there is a commit, its bundle must be whole, and must be the same one."""
        with suppress(UnreachableError):
            if bundle := self.run.bundle():
                self.bundles_seen.add(bundle.id)
                self.was_partial |= bool(bundle.check().faults)

    def _await_clients(self):
        deadline = time.monotonic() + HUNG_SECONDS
        while any(client.poll() is None for client in self.clients) and time.monotonic() < deadline:
            self.watch()
            time.sleep(0.05)
        self.watch()
        return all(client.poll() is not None for client in self.clients)

    def outcome(self):
        self.rig.notes.lift("hold-add")
        if not self._await_clients():
            return "hung"
        outputs = [client.communicate() for client in self.clients]
        self.bundles_seen |= {found for out, _ in outputs for found in re.findall(r"Bundle: (\w+)", out)}
        outcome = "right"
        if self.run.bundle() is None:
            print(outputs[-1][1], file=sys.stderr)
            if "error: " not in outputs[-1][1] or "Traceback" in outputs[-1][1]:
                return "failed without a reason"
            self.clients, outcome = [self.run.start()], "failed by name, then right when submitted again"
            if not self._await_clients():
                return "hung"
        if self.was_partial:
            return "partial"
        return "double" if len(self.bundles_seen) > 1 else outcome if self.run.is_right() else "wrong"


FAULTS = [
    Round.kill_a_pool_child,
    Round.kill_a_worker,
    Round.stop_a_worker_with_sigterm,
    Round.freeze_a_worker_past_its_lease,
    Round.kill_the_reducer_while_publishing,
    Round.kill_the_submitter,
    Round.submit_again_at_once,
    Round.restart_redis_empty,
    Round.stop_minio,
    Round.deliver_every_message_twice,
    Round.corrupt_an_object,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    choices, faults = random.Random(options.seed), Counter()
    unsound = Counter(dict.fromkeys(("wrong", "partial", "double", "hung", "failed without a reason"), 0))
    sound = Counter()
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), JOBS_MAX_ATTEMPTS=5) as rig:
        for role in ("cpu", "cpu", "reduce", "reduce"):
            rig.launch(role, "--concurrency=1").wait_ready()
        while faults.total() < options.faults:
            rig.reset()
            current, struck = Round(rig, choices), []
            for fault in choices.choices(FAULTS, k=FAULTS_A_RUN):
                time.sleep(choices.uniform(0.5, 2))
                if fault(current) is not False:
                    struck.append(fault.__name__.replace("_", " "))
            faults.update(struck)
            outcome = current.outcome()
            (unsound if outcome in unsound else sound)[outcome] += 1
            print(f"{outcome}: {', '.join(struck)}", flush=True)
    print(f"\n{faults.total()} faults: {dict(faults)}\n{dict(sound)}\n{dict(unsound)}")
    sys.exit(1 if unsound.total() else 0)


if __name__ == "__main__":
    main()
