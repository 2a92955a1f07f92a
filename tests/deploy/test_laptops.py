"""The local path needs nothing that Windows lacks. This is as near to Windows as Linux gets."""

import gzip
import re
from pathlib import Path
from unittest import mock

import pytest

from services import system
from services.errors import InputError
from tests.support.program import WITH_TEST_HOOKS

MEAN = ("submit", "bootstrap", "scores.csv.gz", "--mean", "score", "--by", "town", "--resamples", "50")


@pytest.fixture(autouse=True)
def table(tmp_path):
    rows = "score,town\n1,Łódź\n2,Łódź\n4,東京\n8,東京\n"
    (tmp_path / "scores.csv.gz").write_bytes(gzip.compress(rows.encode()))


def test_a_job_is_published_and_verified_without_posix(jobs, tmp_path):
    laptop = jobs.using(
        PYTHONPATH=WITH_TEST_HOOKS,
        TEST_NO_POSIX=1,
        PYTHONIOENCODING="ascii",
        PYTHONWARNDEFAULTENCODING=1,
    )
    (tmp_path / "report").mkdir()  # Windows renames nothing over a folder, even an empty one
    done = laptop.process(*MEAN, "--out", "report", "--workers=1")
    assert "Report: report/report.html" in done.out and "\\u6771" in done.out
    checked = laptop.process("verify", "report", "--recompute")
    assert not re.search(r"/(jobs|services)/.*EncodingWarning", done.err + checked.err)

    jobs("verify", "--all")
    keys = [path.relative_to(tmp_path).as_posix() for path in (tmp_path / "store").rglob("*")]
    assert any("checks/" in key for key in keys)
    with mock.patch.object(system, "IS_WINDOWS", True):
        assert [key for key in keys if system.reserved_name(key)] == []
    assert len({key.casefold() for key in keys}) == len(keys)


@pytest.mark.parametrize("name", ["aux.png", "a/NUL", "com1.tar.gz", "con/a", "a:b", "why?", "a./b", "a "])
def test_a_name_that_windows_reserves_is_refused_there_alone(name):
    system.require_file_name(name)
    with mock.patch.object(system, "IS_WINDOWS", True), pytest.raises(InputError, match=re.escape(name)):
        system.require_file_name(name)


@pytest.mark.parametrize("name", ["auxiliary.png", "a/com10", "a.con", "Łódź 2.csv", ".hidden"])
def test_other_names_are_taken_on_windows(name):
    with mock.patch.object(system, "IS_WINDOWS", True):
        assert system.reserved_name(name) is None


def test_a_bundle_is_not_sealed_on_a_disk_that_changes_a_name(jobs, tmp_path):
    write = Path.write_bytes

    def write_in_capitals(path, data):
        return write(path.with_name(path.name.upper()) if path.suffix == ".csv" else path, data)

    with mock.patch.object(Path, "write_bytes", write_in_capitals):
        assert ".csv, and this machine's disk does not keep that name" in jobs(*MEAN, code=2).err
    assert not (tmp_path / "store/commits").exists()
