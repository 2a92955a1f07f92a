"""Writes a folder as one zip or tar file. The same files give the same bytes."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import zipfile
from io import BufferedIOBase
from pathlib import Path

from services.bundles.folder import list_folder

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
FILE_MODE = 0o644
_ZIP_TIME = (1980, 1, 1, 0, 0, 0)  # the earliest that a zip file can hold


def archive_suffix(path: Path) -> str | None:
    """None for a name that is no archive's."""
    name = path.name.lower()
    for suffix in SUFFIXES:
        if name.endswith(suffix) and name != suffix:
            return suffix
    return None


def pack_folder(folder: Path, archive: Path) -> None:
    """The archive's name decides its format."""
    suffix = archive_suffix(archive)
    names = sorted(list_folder(folder))
    with archive.open("xb") as file:
        if suffix == ".zip":
            _write_zip(folder, names, file)
        else:
            with _compressing(file, suffix) as stream:
                _write_tar(folder, names, stream)


def _compressing(file: BufferedIOBase, suffix: str | None) -> BufferedIOBase:
    if suffix in (".tar.gz", ".tgz"):
        return gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=file, mtime=0)
    if suffix == ".tar.bz2":
        return bz2.BZ2File(file, "wb")
    if suffix == ".tar.xz":
        return lzma.LZMAFile(file, "wb")  # type: ignore[arg-type]
    return file


def _write_zip(folder: Path, names: list[str], file: BufferedIOBase) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name, _ZIP_TIME)
            member.compress_type = zipfile.ZIP_DEFLATED
            member.external_attr = (0o100000 | FILE_MODE) << 16
            member.file_size = (folder / name).stat().st_size  # so that a large file gets room for its size
            with (folder / name).open("rb") as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)


def _write_tar(folder: Path, names: list[str], stream: BufferedIOBase) -> None:
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.mode = FILE_MODE
            member.size = (folder / name).stat().st_size
            with (folder / name).open("rb") as source:
                archive.addfile(member, source)
