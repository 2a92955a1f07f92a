"""Bundles as zip and tar files: those that `fetch` and other programs write, and those that are refused."""

import io
import json
import shutil
import stat
import tarfile
import zipfile

import pytest

import jobs as package
from services.bundles import unpacked
from services.digests import digest_file
from tests.support.program import snapshot_of


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """TMPDIR, which must be left empty."""
    folder = tmp_path / "deep/tmp"
    folder.mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert not list(folder.iterdir())


def files_of(bundle, prefix="b/"):
    return {prefix + path.relative_to(bundle).as_posix(): data for path, data in snapshot_of(bundle).items()}


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_tar(path, files, *more):
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            archive.addfile(entry(name, size=len(data)), io.BytesIO(data))
        for member in more:
            archive.addfile(member)
    return path


def entry(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member


@pytest.mark.parametrize("name", ["r.zip", "r.tar", "r.TAR.GZ", "r.tar.bz2", "r.tar.xz"])
def test_fetch_writes_a_file_that_verifies_and_that_other_programs_unpack(jobs, name):
    (jobs.folder / "t.csv").write_text("y\n" + "1\n0\n" * 10)
    jobs("submit", "bootstrap", "t.csv", "--mean=y", "--resamples=20", "--out=out")
    run = json.loads((jobs.folder / "out/run.json").read_text())["run"]
    jobs("fetch", run, name)
    jobs("fetch", run, name)  # the same bytes, so it is done already

    elsewhere = jobs.using(JOBS_STORE=jobs.folder / "none")
    elsewhere("verify", name, "--recompute", "--expect", digest_file(jobs.folder / "out/SHA256SUMS"))
    assert elsewhere("table", name).out == jobs("table", "out").out
    assert not (jobs.folder / "none").exists()
    options = {"format": "zip"} if name == "r.zip" else {"format": "tar", "filter": "data"}
    shutil.unpack_archive(jobs.folder / name, jobs.folder / "x", **options)
    assert files_of(jobs.folder / "x/r") == files_of(jobs.folder / "out")

    (jobs.folder / name).write_text("mine")
    assert "already exists" in jobs("fetch", run, name, code=2).err
    assert (jobs.folder / name).read_text() == "mine"


def test_inputs_that_are_packed_beside_the_bundle_are_found(jobs, monkeypatch):
    monkeypatch.setattr("jobs.runtime.bundle_files.CARRIED_FILE_BYTES", 0)
    (jobs.folder / "t.csv").write_text("y\n" + "1\n0\n" * 10)
    jobs("submit", "bootstrap", "t.csv", "--mean=y", "--resamples=20", "--out=out")
    run = json.loads((jobs.folder / "out/run.json").read_text())["run"]
    jobs("fetch", run, "bare.zip")
    jobs("fetch", run, "whole.zip", "--with-inputs")
    elsewhere = jobs.using(JOBS_STORE=jobs.folder / "none")
    assert "is not in the bundle" in elsewhere("verify", "bare.zip", "--recompute", code=2).err
    assert "such as whole-inputs/table" in elsewhere("verify", "whole.zip", "--recompute").out


def test_archives_are_read_as_systems_write_them(released, scratch, tmp_path):
    bundle = released / "bootstrap"
    litter = {"__MACOSX/b/._run.json": b"x", "b/.DS_Store": b"x", "b/._results.csv": b"x"}
    windows = {name.replace("/", "\\"): data for name, data in files_of(bundle).items()}
    twice = files_of(bundle)
    twice["first-name"] = twice.pop("b/results.csv")
    archives = [
        write_zip(tmp_path / "finder.zip", files_of(bundle) | litter),
        write_zip(tmp_path / "powershell.zip", windows),
        write_zip(tmp_path / "no-folder-and-no-suffix", files_of(bundle, "")),
        write_tar(tmp_path / "dot.tgz", files_of(bundle, "./"), entry(".", type=tarfile.DIRTYPE)),
        write_tar(
            tmp_path / "l.tgz", twice, entry("b/results.csv", type=tarfile.LNKTYPE, linkname="first-name")
        ),
    ]
    for archive in archives:
        assert package.verify(archive, key=released / "signing.pub")

    changed = package.verify(
        write_zip(tmp_path / "c.zip", files_of(bundle) | {"b/results.csv": b"", "b/x": b""})
    )
    assert (changed.exit_code, len(changed.problems)) == (3, 2)


@pytest.mark.parametrize("write", [write_zip, write_tar])
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../../left", "not a plain path"),
        ("b/../../../left", "not a plain path"),
        ("TMP/left", "not a plain path"),
        ("./b/run.json", "name of an earlier one"),
        ("b/run.json/x", "name of an earlier one"),
        ("d/" * 40 + "x", "folders deep"),
        ("c/SHA256SUMS", "several bundles"),
    ],
)
def test_a_name_that_leads_out_or_stands_twice_is_refused(released, scratch, tmp_path, write, name, message):
    archive = write(
        tmp_path / "a", files_of(released / "bootstrap") | {name.replace("TMP", str(tmp_path)): b"x"}
    )
    with pytest.raises(package.InputError, match=message):
        package.verify(archive)
    assert list(snapshot_of(tmp_path)) == [archive]


def test_links_and_special_files_are_refused(scratch, tmp_path):
    (tmp_path / "mine").write_text("mine")
    link = zipfile.ZipInfo("b")
    link.external_attr = stat.S_IFLNK << 16
    archives = [
        write_zip(tmp_path / "1", {link: str(tmp_path)}),
        write_tar(
            tmp_path / "2", {}, entry("b", type=tarfile.SYMTYPE, linkname=str(tmp_path)), entry("b/left")
        ),
        write_tar(tmp_path / "3", {}, entry("b", type=tarfile.LNKTYPE, linkname="mine")),
        write_tar(tmp_path / "4", {}, entry("b", type=tarfile.FIFOTYPE)),
    ]
    for archive in archives:
        with pytest.raises(package.InputError, match="is a link"):
            package.verify(archive)
    assert not (tmp_path / "left").exists()


@pytest.mark.parametrize("write", [write_zip, write_tar])
def test_an_archive_past_a_limit_is_refused(scratch, tmp_path, monkeypatch, write):
    monkeypatch.setattr(unpacked, "ANY_RATIO_BYTES", 1 << 16)
    monkeypatch.setattr(unpacked, "MAX_ENTRIES", 20)
    with pytest.raises(package.InputError, match="unpacks to more than"):
        package.verify(write(tmp_path / "a", {"zeros": bytes(1 << 21)}))
    with pytest.raises(package.InputError, match="limit of 20 entries"):
        package.verify(write(tmp_path / "b", {"d/" * 25 + "x": b""}))


def test_a_damaged_file_is_never_a_pass_or_a_traceback(released, scratch, tmp_path):
    with pytest.raises(package.InputError, match="header is over the limit"):
        package.verify(write_tar(tmp_path / "long", {"x" * 100_000: b""}))
    with pytest.raises(package.InputError, match="is no zip or tar file"):
        package.verify(released / "bootstrap/report.html")
    with pytest.raises(package.InputError, match="holds no bundle"):
        package.verify(write_zip(tmp_path / "empty", {}))

    for write in (write_zip, write_tar):
        data = write(tmp_path / "whole", files_of(released / "bootstrap")).read_bytes()
        for place in range(200, len(data) - 1000, len(data) // 7):
            for damaged in (data[:place], data[:place] + bytes(40) + data[place + 40 :]):
                (tmp_path / "damaged").write_bytes(damaged)
                try:
                    assert not package.verify(tmp_path / "damaged")
                except package.InputError as error:
                    assert str(error).startswith(str(tmp_path / "damaged"))
