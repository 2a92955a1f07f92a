"""Running the program as a user does."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests.support.inline_pool import InlinePool

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
WITH_TEST_HOOKS = (
    f"{ROOT / 'tests/support/site'}{os.pathsep}{ROOT}"  # a PYTHONPATH; see sitecustomize.py there
)


def clean_environment(**settings):
    """Nothing of the developer's own store, broker or AWS account may reach a test."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("JOBS_", "AWS_", "CELERY_"))
    }
    kept |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    return kept | {name: str(value) for name, value in settings.items()}


@dataclass
class Done:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def expect(self, code):
        assert code is None or self.code == code, f"exit code {self.code}\n{self.out}\n{self.err}"
        assert "Traceback" not in self.err, self.err
        return self


class Program:
    """`program("submit", …, code=2)` runs a command in `folder`, and checks its exit code."""

    def __init__(self, folder, environment):
        self.folder = Path(folder)
        self.environment = environment

    def using(self, folder=None, **settings):
        changes = {name: str(value) for name, value in settings.items()}
        return Program(folder or self.folder, self.environment | changes)

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "jobs", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    @staticmethod
    def finish(process, code=0, timeout=240):
        with process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        return Done(process.returncode, out, err).expect(code)

    def __call__(self, *arguments, code=0):
        """In this process, unless the test has asked for something that only a real one gives."""
        if self._needs_a_process(arguments):
            return self.process(*arguments, code=code)
        return self.here(*arguments, code=code)

    def _needs_a_process(self, arguments):
        words = [str(argument) for argument in arguments]
        asks_for_pool = any(word.startswith("--workers") and word != "--workers=1" for word in words)
        usual = clean_environment() | {"PYTEST_CURRENT_TEST": self.environment.get("PYTEST_CURRENT_TEST")}
        changed = {name for name, value in self.environment.items() if usual.get(name) != value}
        return asks_for_pool or any(name == "JOBS_BROKER" or not name.startswith("JOBS_") for name in changed)

    def process(self, *arguments, code=0):
        """In a process of its own, with a real pool."""
        return self.finish(self.start(*arguments), code)

    def here(self, *arguments, code=0):
        """In this process, shards included. That saves starting Python, and importing torch in each child."""
        from jobs.cli import submit
        from jobs.cli.main import main

        out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
        exit_code = 0
        with (
            mock.patch.dict(os.environ, self.environment, clear=True),
            mock.patch.object(sys, "argv", ["holdout-jobs", *map(str, arguments)]),
            mock.patch("jobs.runtime.local.Pool", InlinePool),
            mock.patch.object(submit, "command", submit._build_command()),  # a test may have added a job
            chdir(self.folder),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as stop:
                exit_code = stop.code or 0
        return Done(exit_code, out.buffer.getvalue().decode(), err.getvalue()).expect(code)


def result_files(bundle):
    """The bytes of every file of a bundle that must not depend on the engine or on history."""
    files = {path.relative_to(bundle).as_posix(): path for path in Path(bundle).rglob("*") if path.is_file()}
    of_history = ("run.json", "report.html", "SHA256SUMS", "signature.dsse.json")
    return {name: path.read_bytes() for name, path in files.items() if name not in of_history}


def snapshot_of(folder):
    """Every file below a folder, to show that nothing there changed."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
