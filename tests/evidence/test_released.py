"""What each release really stored: a bundle of every job, and a store.

If a test fails, do not make the archive again. Either raise the edition (jobs/reports/editions.py), or, if a
figure has to move, raise the job's method version and name the old one in RETIRED.
"""

import json
import tarfile

import pytest

from services.store.directory import DirectoryStore
from tests.evidence.every_bundle import RELEASED

RELEASES = ["0.1.0"]
RETIRED = set()  # (job, method version)


@pytest.fixture(params=RELEASES, autouse=True)
def release(request, tmp_path):
    with tarfile.open(RELEASED / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")


def test_its_bundles_still_recompute(jobs, tmp_path):
    run_files = sorted(tmp_path.glob("*/run.json"))
    assert run_files
    for path in run_files:
        spec = json.loads(path.read_text())["spec"]
        is_retired = (spec["job"], spec["method_version"]) in RETIRED
        jobs.here("verify", path.parent, "--key=signing.pub")
        jobs.here("verify", path.parent, "--recompute", code=2 if is_retired else 0)


def test_its_store_opens_whole(jobs, tmp_path):
    store = DirectoryStore(tmp_path / "store")
    runs = [key.removeprefix("commits/") for key in store.keys("commits/")]
    assert len(runs) == 2
    for run in runs:
        status = jobs.here("status", run, "--json").json()
        assert status["state"] == "published" and status["verification"] == "passed"
        jobs.here("fetch", run, run, "--with-inputs")
    jobs.here("verify", "--all")
    assert store.keys("quarantine/") == []


def test_its_frozen_snapshot_is_still_read(jobs):
    frozen = "freeze-positive-holdout"
    assert "shares" in jobs.here("guard", frozen, "--reserved", frozen, code=4).err
