"""One run under faults. It is submitted again only when it has to be, and each such time is accounted for."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from jobs.runtime.generations import Generation
from jobs.runtime.runs import receipts
from services.bundles.folder import check_folder
from tests.support.program import result_files
from tests.support.toy import expected_files

KILLED = "its submitter was killed"
CANCELLED = "it was cancelled"
SCRATCH_FULL = "TMPDIR was full"
STORE_FULL = "the store was full"
INPUT_CORRUPT = "its input was corrupt"
SERVER_AWAY = "a server was away for longer than its submitter waits"
ATTEMPTS_SPENT = "one shard, or the reducer, was struck five times"

# By the first of these that the error message has.
_REASONS = {
    "failed 5 times": ATTEMPTS_SPENT,
    "was cancelled": CANCELLED,
    "The temporary folder": SCRATCH_FULL,
    "is full": STORE_FULL,
    "No space left": STORE_FULL,
    "the store's copy is missing": INPUT_CORRUPT,
    "cannot be reached": SERVER_AWAY,
}


def reason_in(message):
    for sign, reason in _REASONS.items():
        if sign in message:
            return reason
    return f"unknown: {message}"


@dataclass
class Submitter:
    process: subprocess.Popen
    log: Path
    out: Path


class Trial:
    def __init__(self, arena, choices, count):
        self._arena = arena
        per_message = choices.choice([1, 3])
        self.run = arena.new_run("--seconds=1", f"--per-message={per_message}", count=count)
        self._folder = arena.folder / "runs" / self.run.id[:12]
        self._folder.mkdir(parents=True)
        self.submitters = []
        self._submissions = 0
        self._last_reason = None  # why the latest submitter ended
        self._bundles = set()  # every one that the store or a submitter ever named
        self.reasons = set()  # why it had to be submitted again
        self.flaws = set()
        self.is_published = False
        self.submit()

    @property
    def is_over(self):
        return (self.is_published and not self.submitters) or "failed" in self.flaws

    def submit(self, **settings):
        self._submissions += 1
        log = self._folder / f"{self._submissions}.log"
        out = self._folder / f"out-{self._submissions}"
        command = [sys.executable, "-m", "jobs", *self.run.command, f"--out={out}"]
        if not self._arena.redis:
            command.append("--workers=2")
        environment = self._arena.submitter.using(**settings).environment
        with log.open("wb") as stream:
            process = subprocess.Popen(
                command,
                cwd=self._arena.folder,
                env=environment,
                stdout=stream,
                stderr=stream,
                start_new_session=True,  # as from a terminal of its own, with its own share of the CPU
            )
        self.submitters.append(Submitter(process, log, out))

    def tend(self):
        """Call it only while the store is up."""
        for submitter in list(self.submitters):
            if submitter.process.poll() is not None:
                self.submitters.remove(submitter)
                self._hear(submitter)
        self._watch_commit()
        if self.is_over or self.submitters:
            return
        generation = Generation.latest(self._arena.store, self.run.id)
        if generation and generation.is_with_workers():
            return  # they must finish it with nobody watching
        self._watch_commit()
        if self.is_published:
            return
        if generation is None or generation.ending() is None:
            self.reasons.add(self._last_reason)
        self.submit()

    def _hear(self, submitter):
        said = submitter.log.read_text()
        code = submitter.process.returncode
        if "Traceback" in said:
            self.flaws.add("failed")
        if code < 0:
            self._last_reason = KILLED
        elif code > 0:
            self._last_reason = reason_in(said.rpartition("error: ")[2])
            if self._last_reason != SERVER_AWAY:  # that is no end of a run that the workers have
                self.reasons.add(self._last_reason)
            if self._last_reason.startswith("unknown"):
                self.flaws.add("failed")
        self._bundles.update(re.findall(r"Bundle: (\w+)", said))
        if code == 0 or submitter.out.exists():
            self._check_export(submitter.out)

    def _check_export(self, folder):
        if not folder.exists() or check_folder(folder).faults:
            self.flaws.add("partial")
            return
        self._bundles.add(check_folder(folder).bundle)
        if result_files(folder) != expected_files(self.run.salt, self.run.count):
            self.flaws.add("wrong")

    def _watch_commit(self):
        """From the moment that there is a commit, its bundle must be whole."""
        bundle = self.run.bundle()
        if bundle is None:
            if self.is_published:
                self.flaws.add("partial")
            return
        self.is_published = True
        if bundle.id not in self._bundles and bundle.check().faults:
            self.flaws.add("partial")
        self._bundles.add(bundle.id)

    def abandon(self):
        for submitter in self.submitters:
            submitter.process.kill()
            submitter.process.wait()
        self.submitters.clear()

    def judge(self, excuses):
        """Settle `flaws` and `reasons`. `excuses` are the reasons that the round's faults can account for."""
        store = self._arena.store
        for generation in Generation.all(store, self.run.id):
            ending = generation.recorded_ending()  # a submitter mends some failures without a word
            if ending and ending.state == "cancelled":
                self.reasons.add(CANCELLED)
            if ending and ending.state == "failed":
                self.reasons.add(reason_in(ending.message))
        if self.reasons - excuses:
            self.flaws.add("failed")
        if len(self._bundles | receipts(store, self.run.id)) > 1:
            self.flaws.add("double")
        self.check_bundle()

    def check_bundle(self):
        if not self.is_published:
            return
        bundle = self.run.bundle()
        if bundle is None or bundle.check().faults:
            self.flaws.add("partial")
        elif bundle.id not in self._bundles:
            self.flaws.add("double")
        elif not self.run.is_right():
            self.flaws.add("wrong")
