"""Bundles that each release really made.

If one fails, do not make it again. Either raise the edition (jobs/reports/editions.py), or, if a figure has
to move, raise the job's method version and name the old one in RETIRED.
"""

import json
import tarfile

import pytest

from tests.evidence.every_bundle import RELEASED

RETIRED = set()  # (job, method version)


@pytest.mark.parametrize("release", sorted(path.name for path in RELEASED.glob("*.tar.xz")))
def test_the_bundles_of_every_release_still_recompute(jobs, tmp_path, release):
    with tarfile.open(RELEASED / release) as archive:
        archive.extractall(tmp_path, filter="data")
    run_files = sorted(tmp_path.glob("*/run.json"))
    assert run_files
    for path in run_files:
        spec = json.loads(path.read_text())["spec"]
        is_retired = (spec["job"], spec["method_version"]) in RETIRED
        jobs.here("verify", path.parent, "--key=signing.pub")
        jobs.here("verify", path.parent, "--recompute", code=2 if is_retired else 0)
