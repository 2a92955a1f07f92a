"""Bundles of release 0.1.0 pass, unless it published a wrong figure. Then they are told which erratum."""

import tarfile

import pytest

from tests.ink_validation.first_release import ARCHIVE, CASES
from tests.support.next_release import reword_everything


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("case", CASES)
def test_a_bundle_passes_or_is_told_its_erratum(jobs, bundles, case, monkeypatch):
    erratum, _, _ = CASES[case]
    reword_everything(monkeypatch)
    command = ["verify", bundles / case, "--recompute", "--page", "fresh.html", "--json"]
    verdict = jobs(*command, code=3 if erratum else 0).json()
    assert {each["erratum"] for each in verdict["errata"]} == ({erratum} if erratum else set())
