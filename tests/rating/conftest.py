import subprocess
from unittest import mock

import pytest

from tests.support.program import Program, clean_environment


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """`demo rating`, with each of its commands run in this process. It returns what they printed."""
    root = tmp_path_factory.mktemp("rating")
    jobs = Program(root, clean_environment(JOBS_STORE=root / "store"))
    printed = []

    def run_here(command, cwd, **_):
        printed.append(jobs.using(root / cwd).here(*command[3:]).out)
        return subprocess.CompletedProcess(command, 0)

    with mock.patch("jobs.cli.demo.subprocess", mock.Mock(run=run_here)):
        jobs("demo", "rating", "--out", root / "demo")
    return jobs.using(root / "demo"), printed
