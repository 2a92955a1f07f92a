"""Unpacks a zip or tar file that may come from anyone, and finds the bundle in it."""

import bz2
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from services.bundles.folder import list_folder
from services.bundles.sums import SUMS
from services.bundles.unpacked import Unpacked
from services.errors import InputError
from services.scratch import is_disk_full, scratch_folder

MAX_HEADER_BYTES = 1 << 16  # of one entry of a tar file
MAX_HEADER_FIELDS = 64

_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")  # the second is an empty file's
_TAR_MAGIC = b"ustar"
_TAR_MAGIC_AT = 257
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZIP_ENCRYPTED = 0x1
_NO_PLAIN_FILE = "is a link or a special file, which no bundle has"
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    IndexError,
    NotImplementedError,
)


@dataclass(frozen=True)
class Contents:
    root: Path  # all that the archive held
    bundle: Path
    others: list[str]  # the files that lie outside the bundle


@contextmanager
def unpacked_bundle(archive: Path) -> Iterator[Contents]:
    """It lies in a private temporary folder, for the length of the block."""
    with archive.open("rb") as file:
        start = file.read(tarfile.BLOCKSIZE)
    if not start.startswith((*_ZIP_MAGICS, *_OPENERS)) and not start.startswith(_TAR_MAGIC, _TAR_MAGIC_AT):
        raise InputError(f"{archive}: is no zip or tar file. Name one, or else the bundle's whole folder.")
    with scratch_folder("archive") as root:
        unpacked = Unpacked(root, archive)
        try:
            if start.startswith(_ZIP_MAGICS):
                _read_zip(archive, unpacked)
            else:
                _read_tar(archive, start, unpacked)
        except _DAMAGE as error:
            if is_disk_full(error):
                raise
            raise InputError(
                f"{archive}: is damaged or cut short ({str(error)[:100]}). Get the file again."
            ) from None
        yield _find_bundle(root, archive)


def _read_zip(path: Path, unpacked: Unpacked) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        # zipfile never gives more of an entry than its stated size, so a bomb is refused before any writing.
        unpacked.count(entries=len(members), size=sum(member.file_size for member in members))
        for member in members:
            name = member.orig_filename.replace("\\", "/")  # as Windows PowerShell writes them
            if name.endswith("/"):
                continue
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
                raise unpacked.refusal(name, _NO_PLAIN_FILE)
            # zipfile unpacks the other methods without a limit on memory.
            is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if not is_usual or member.flag_bits & _ZIP_ENCRYPTED:
                raise InputError(
                    f"{path}: has a password or a rare compression. Unpack it yourself, and name the folder."
                )
            with archive.open(member) as content:
                unpacked.add(name, content)


class _Metered:
    """tarfile reads an entry's header into memory, however long it says that it is."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.allowance = MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        self.allowance -= size
        if self.allowance < 0:
            raise tarfile.ReadError(f"a header is over the limit of {MAX_HEADER_BYTES:,} bytes")
        return self._stream.read(size)


def _read_tar(path: Path, start: bytes, unpacked: Unpacked) -> None:
    opener = next((each for magic, each in _OPENERS.items() if start.startswith(magic)), open)
    with opener(path, "rb") as stream:
        metered: Any = _Metered(stream)
        # Without that flag, entries after an empty block would go unseen here, and not by every program.
        with tarfile.open(fileobj=metered, mode="r|", ignore_zeros=True) as archive:
            counted = 0
            while member := archive.next():
                if member.size < 0 or len(member.pax_headers) > MAX_HEADER_FIELDS:
                    raise tarfile.ReadError("an entry has an impossible header")
                size = member.size if member.isreg() else 0
                end = member.offset_data + size
                unpacked.count(entries=1, size=end - counted)
                counted = end
                metered.allowance = size + MAX_HEADER_BYTES
                _add_member(archive, member, unpacked)


def _add_member(archive: tarfile.TarFile, member: tarfile.TarInfo, unpacked: Unpacked) -> None:
    if member.isdir():
        return
    if member.islnk():
        unpacked.add_copy(member.name, member.linkname)
        return
    content = archive.extractfile(member) if member.isreg() and not member.issparse() else None
    if content is None:
        raise unpacked.refusal(member.name, _NO_PLAIN_FILE)
    unpacked.add(member.name, content)


def _find_bundle(root: Path, archive: Path) -> Contents:
    """The bundle is the topmost folder that has a list of hashes. Its inputs, further down, may have more."""
    names = sorted(list_folder(root))
    prefixes = [name.removesuffix(SUMS) for name in names if name.rpartition("/")[2] == SUMS]
    if not prefixes:
        raise InputError(f"{archive}: holds no bundle, since it has no {SUMS}.")
    depth = min(prefix.count("/") for prefix in prefixes)
    prefix, *rivals = [each for each in prefixes if each.count("/") == depth]
    if rivals:
        raise InputError(
            f"{archive}: holds several bundles, such as {prefix} and {rivals[0]}. Unpack it, and name one."
        )
    others = [name for name in names if not name.startswith(prefix)]
    return Contents(root, root / prefix, others)
