"""The folder into which a stranger's archive is unpacked. It takes only plain files, within limits."""

import shutil
from pathlib import Path, PurePosixPath
from typing import IO

from services.errors import InputError
from services.names import is_relative_path
from services.system import require_file_name

MAX_ENTRIES = 500_000  # files and folders
MAX_DEPTH = 32
MAX_BYTES = 64 << 30
# Past this size, an archive may grow only so many times. Text packs about tenfold, and a bomb a thousandfold.
ANY_RATIO_BYTES = 1 << 30
MAX_RATIO = 200

_UNPACK_IT = "If you trust it, unpack it yourself and name the folder."


class Unpacked:
    """No link is ever made in the folder, so a relative name cannot lead out of it."""

    def __init__(self, folder: Path, archive: Path) -> None:
        self._folder = folder
        self._archive = archive
        self._limit = min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * archive.stat().st_size))
        self._bytes = 0
        self._entries = 0
        self._folders: set[PurePosixPath] = set()
        self._files: set[str] = set()

    def refusal(self, name: str, fault: str) -> InputError:
        return InputError(f"{self._archive}: its entry {name[:200]!r} {fault}. Ask for the bundle again.")

    def count(self, *, entries: int = 0, size: int = 0) -> None:
        self._entries += entries
        self._bytes += size
        if self._entries > MAX_ENTRIES:
            raise InputError(f"{self._archive}: is over the limit of {MAX_ENTRIES:,} entries. {_UNPACK_IT}")
        if self._bytes > self._limit:
            raise InputError(
                f"{self._archive}: unpacks to more than {self._limit:,} bytes, which is the limit for a file "
                f"of its size. {_UNPACK_IT}"
            )

    def add(self, name: str, content: IO[bytes]) -> None:
        """The caller has counted the entry and its size."""
        path = PurePosixPath(self._checked(name))
        if _is_litter(path):
            return
        new_folders = set(path.parents[:-1]) - self._folders
        self._folders |= new_folders
        self.count(entries=len(new_folders))

        target = self._folder / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                shutil.copyfileobj(content, file)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            # Two programs could each show another of the two, and only one would have been checked.
            raise self.refusal(name, "has the name of an earlier one") from None
        self._files.add(str(path))

    def add_copy(self, name: str, original: str) -> None:
        """tar stores a file that has two names on the disk only once."""
        earlier = self._checked(original)
        if earlier not in self._files:
            raise self.refusal(name, "is a link to no earlier file of the archive")
        source = self._folder / earlier
        self.count(size=source.stat().st_size)
        with source.open("rb") as content:
            self.add(name, content)

    def _checked(self, name: str) -> str:
        path = name.removeprefix("./")
        if not is_relative_path(path):
            raise self.refusal(name, "is not a plain path inside it")
        if path.count("/") > MAX_DEPTH:
            raise self.refusal(name, f"lies more than {MAX_DEPTH} folders deep")
        require_file_name(path)
        return path


def _is_litter(path: PurePosixPath) -> bool:
    """What macOS adds as it packs a folder. The reader could not delete it, as they could from a folder."""
    return path.parts[0] == "__MACOSX" or path.name == ".DS_Store" or path.name.startswith("._")
