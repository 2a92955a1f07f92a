import json
import shutil
import subprocess

import pytest

from tests.support.program import ROOT, clean_environment


@pytest.fixture(scope="session")
def compose_folder(tmp_path_factory):
    """A checkout in which `make .env` has written the secrets."""
    folder = tmp_path_factory.mktemp("compose")
    for name in ("compose.yaml", "compose.gpu.yaml", "compose.signing.yaml", "Makefile"):
        shutil.copy(ROOT / name, folder)
    subprocess.run(["make", ".env"], cwd=folder, check=True, capture_output=True)
    assert (folder / ".env").stat().st_mode & 0o077 == 0
    return folder


@pytest.fixture(scope="session")
def compose(require_program, compose_folder):
    """`compose(FILE…, VARIABLE=…)` gives the services as compose itself resolves them."""

    def services(*files, **variables):
        flags = [f"--file={name}" for name in files]
        command = [require_program("docker-compose"), *flags, "--profile=*", "config", "--format=json"]
        environment = clean_environment(**variables)
        done = subprocess.run(command, cwd=compose_folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["services"]

    return services
