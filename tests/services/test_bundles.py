import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.bundles.folder import check_folder, seal_folder
from services.bundles.stored import StoredBundle
from services.bundles.sums import format_sums, parse_sums
from services.errors import InputError, MismatchError
from services.names import file_name, is_relative_path
from services.store import DirectoryStore


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "bundle"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.json").write_text("{}")
    (folder / "deep" / "b ü.bin").write_bytes(bytes(2 << 20))
    seal_folder(folder)
    return folder


def test_a_sealed_folder_is_intact_and_sha256sum_agrees(bundle, require_program):
    assert check_folder(bundle).faults == []
    subprocess.run([require_program("sha256sum"), "--check", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)


def test_changed_missing_and_extra_files_are_each_named(bundle):
    (bundle / "a.json").write_text("[]")
    (bundle / "deep" / "b ü.bin").unlink()
    (bundle / "deep" / ".hidden").write_text("")
    faults = [fault.split(";")[0] for fault in check_folder(bundle).faults]
    assert faults == ["a.json: changed", "deep/.hidden: extra", "deep/b ü.bin: missing."]


def test_links_and_pipes_are_faults_and_are_never_opened(bundle, tmp_path):
    (bundle / "deep").rename(tmp_path / "outside")
    (bundle / "deep").symlink_to(tmp_path / "outside")
    (bundle / "a.json").unlink()
    os.mkfifo(bundle / "a.json")
    faults = [fault.split(";")[0] for fault in check_folder(bundle).faults]
    assert faults == ["a.json: not a regular file.", "deep: extra", "deep/b ü.bin: missing."]


@pytest.mark.parametrize("name", ["../secret", "/absolute", "a.json", "SHA256SUMS"])
def test_a_listing_cannot_point_outside_or_repeat_itself(bundle, name):
    with (bundle / "SHA256SUMS").open("a") as listing:
        listing.write(f"{'0' * 64}  {name}\n")
    (fault,) = check_folder(bundle).faults
    assert fault.startswith("SHA256SUMS, line 3")


def test_an_export_never_replaces_anything_and_never_leaves_a_part(bundle, tmp_path):
    stored = StoredBundle(DirectoryStore(tmp_path / "store"), check_folder(bundle).bundle)
    stored.upload(bundle)
    (tmp_path / "exports" / "taken").mkdir(parents=True)
    (tmp_path / "exports" / "taken" / "mine.txt").write_text("mine")
    with pytest.raises(InputError):
        stored.export(tmp_path / "exports" / "taken")
    stored.store.replace(stored.prefix + "a.json", b"[]")
    with pytest.raises(MismatchError, match=r"a\.json: changed"):
        stored.export(tmp_path / "exports" / "new")
    assert [path.name for path in (tmp_path / "exports").rglob("*")] == ["taken", "mine.txt"]


@given(st.lists(st.text(), min_size=1, unique=True))
def test_any_texts_become_distinct_file_names_that_a_listing_keeps(texts):
    sums = {file_name(text): "0" * 64 for text in texts}
    assert len(sums) == len(texts)
    assert all(is_relative_path(name) and "/" not in name for name in sums)
    assert parse_sums(format_sums(sums)) == sums
