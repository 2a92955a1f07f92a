"""A synthetic holdout that release 0.1.0 published, though its training tiles were cut from one of its crops.

Never make the archive again: it is what that release really wrote.
"""

import tarfile
from pathlib import Path


def test_a_leak_that_the_first_release_missed_is_told_its_erratum(jobs, tmp_path):
    with tarfile.open(Path(__file__).with_name("leak-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    [told] = jobs("verify", "report", "--recompute", "--json", code=3).json()["errata"]
    assert told["erratum"] == "leak-through-a-crop"
    assert "overlaps the held-out photograph-r000-c001" in told["figure"]
