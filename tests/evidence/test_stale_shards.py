"""A store in which release 0.1.0 read synthetic workbooks' formulas as 0. Never make the archive again."""

import tarfile
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("job", "table"), [("operating-points", "--scores=scores.xlsx"), ("state-sample", "--frame=frame.xlsx")]
)
def test_a_table_that_the_first_release_misread_is_read_again_after_an_upgrade(jobs, tmp_path, job, table):
    with tarfile.open(Path(__file__).with_name("misread-store-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    assert (Path(jobs.environment["JOBS_STORE"]) / "results").is_dir()
    assert "never calculated" in jobs("submit", job, "--study=study.toml", table, code=2).err
