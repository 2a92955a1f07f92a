import os

import pytest

from tests.support.inline_pool import InlinePool

SCORES = [3, 5, 4, 8, 1, 9, 2, 6, 7, 7, 4, 4]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """The caller's side of the `jobs` fixture: the same folder and the same store, and no real pool."""
    for name in list(os.environ):
        if name.startswith(("JOBS_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("JOBS_STORE", str(tmp_path / "store"))
    monkeypatch.setattr("jobs.runtime.local.Pool", InlinePool)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table(tmp_path):
    """Twelve rows in six schools. The mean score is 5."""
    rows = [f"s{index // 2},{score},{index % 2},10" for index, score in enumerate(SCORES)]
    (tmp_path / "sample.csv").write_text("\n".join(["school,score,passed,asked", *rows]))
    return tmp_path / "sample.csv"
