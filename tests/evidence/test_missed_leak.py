"""Synthetic holdouts that release 0.1.0 published, though their training sets held one of their crops.

Never make the archives again: they are what that release really wrote.
"""

import tarfile
from pathlib import Path


def test_a_leak_that_the_first_release_missed_is_told_its_erratum(jobs, tmp_path):
    with tarfile.open(Path(__file__).with_name("leak-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    [told] = jobs("verify", "report", "--recompute", "--json", code=3).json()["errata"]
    assert told["erratum"] == "leak-through-a-crop"
    assert "overlaps the held-out photograph-r000-c001" in told["figure"]


def test_so_is_a_building_that_was_7_in_one_snapshot_and_7_point_0_in_the_other(jobs, tmp_path):
    with tarfile.open(Path(__file__).with_name("leak-by-id-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    [told] = jobs("verify", "report", "--recompute", "--json", code=3).json()["errata"]
    assert told["erratum"] == "leak-through-an-id"
    assert "shares the building '7' with the held-out roof" in told["figure"]
