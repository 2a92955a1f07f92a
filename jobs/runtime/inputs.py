"""A run's input files, by name.

A job reads them through one interface twice: from the user's disk at submission, where each file that
it touches becomes part of the spec, and from blobs in its plan. So one piece of code checks the inputs
for the submitter, for the reducer, and for a stranger who recomputes.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from jobs.runtime.spec import Input
from services.blobs import Blobs
from services.bundles.folder import list_folder
from services.digests import digest_bytes, digest_file
from services.errors import InputError, MismatchError
from services.names import is_relative_path

MIB = 1 << 20


class Inputs(ABC):
    """Input files under the job's own names for them, such as `protocol.json` or `candidates/a.png`."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether the file exists. A plan sees only the files that the submission took."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """The names of the files below `folder`, sorted."""

    @abstractmethod
    def take(self, name: str) -> Input:
        """The file's digest and size. At submission, this makes it an input."""

    @abstractmethod
    def path(self, name: str) -> Path:
        """A file on this machine with the input's bytes. In a plan it has no suffix."""

    @abstractmethod
    def where(self, name: str) -> str:
        """What a message should call the file."""

    @abstractmethod
    def _read(self, name: str) -> bytes: ...

    def _size(self, name: str) -> int:
        return self.take(name).size

    def digest(self, name: str) -> str:
        return self.take(name).sha256

    def read(self, name: str, limit: int) -> bytes:
        """The file's bytes, unless there are more than `limit`."""
        size = self._size(name)
        if size > limit:
            raise InputError(f"{self.where(name)}: {size:,} bytes is over the limit of {limit / MIB:g} MiB.")
        return self._read(name)


class StoredInputs(Inputs):
    """The inputs as a plan sees them: the files that the spec lists, read from blobs."""

    def __init__(self, inputs: Mapping[str, Input], blobs: Blobs) -> None:
        self._inputs = inputs
        self._blobs = blobs

    def has(self, name: str) -> bool:
        return name in self._inputs

    def names(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        return sorted(name for name in self._inputs if name.startswith(prefix))

    def take(self, name: str) -> Input:
        if name not in self._inputs:
            raise InputError(f"{name}: not among the run's inputs.")
        return self._inputs[name]

    def path(self, name: str) -> Path:
        return self._blobs.path(self.digest(name))

    def where(self, name: str) -> str:
        return name

    def _read(self, name: str) -> bytes:
        return self._blobs.read(self.digest(name))


@dataclass(frozen=True)
class _Offer:
    """A file or a folder that the user named."""

    name: str
    path: Path
    carried: bool  # whether bundles should hold a copy


class LocalInputs(Inputs):
    """The inputs at submission, on the user's disk.

    The job's `submit` offers files and folders. Only the files that are then taken become part of the run.
    """

    def __init__(self) -> None:
        self._offers: dict[str, _Offer] = {}
        self.taken: dict[str, Input] = {}

    def add_file(self, name: str, path: Path, *, carried: bool = True) -> None:
        """Offer a file to the job. It is not opened until the job asks for it by `name`."""
        if not path.exists():
            raise InputError(f"{path}: no such file.")
        if not path.is_file():
            raise InputError(f"{path}: not a regular file.")
        self._offers[name] = _Offer(name, path, carried)

    def add_folder(self, name: str, path: Path) -> None:
        """Offer a folder's files to the job, as `name/…`. Only those that it asks for are opened."""
        if not path.exists():
            raise InputError(f"{path}: no such folder.")
        if not path.is_dir():
            raise InputError(f"{path}: not a folder.")
        self._offers[name] = _Offer(name, path, carried=True)

    def has(self, name: str) -> bool:
        if self._find_offer(name) is None:
            return False
        return self.location(name).is_file()

    def names(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        found = set()
        for name in self._offers:
            if name.startswith(prefix) and self.has(name):
                found.add(name)
        if self._find_offer(folder) and self.location(folder).is_dir():
            for name in list_folder(self.location(folder)):
                found.add(prefix + name)
        return sorted(found)

    def take(self, name: str) -> Input:
        if name in self.taken:
            return self.taken[name]
        path = self._checked_file(name)
        try:
            digest = digest_file(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
        self.taken[name] = Input(
            sha256=digest,
            size=path.stat().st_size,
            carried=self._offer(name).carried,
        )
        return self.taken[name]

    def path(self, name: str) -> Path:
        self.take(name)
        return self.location(name)

    def where(self, name: str) -> str:
        if self._find_offer(name) is None:
            return name
        return str(self.location(name))

    def location(self, name: str) -> Path:
        """Where the file or folder lies on the user's disk. Asking does not make it an input."""
        offer = self._offer(name)
        if name == offer.name:
            return offer.path
        return offer.path / name.removeprefix(f"{offer.name}/")

    def paths_by_digest(self) -> dict[str, Path]:
        """Where each file that was taken lies, by its SHA-256."""
        paths = {}
        for name, file in sorted(self.taken.items()):
            paths[file.sha256] = self.location(name)
        return paths

    def locate(self, message: str) -> str:
        """Put the user's path in place of the input's name that starts each line of a shard's message."""
        lines = [self._locate_line(line) for line in message.splitlines()]
        return "\n".join(lines)

    def _locate_line(self, line: str) -> str:
        # A colon or a comma follows the name, but the name may hold one too.
        for end, character in enumerate(line):
            if character in ":," and line[:end] in self.taken:
                return self.where(line[:end]) + line[end:]
        return line

    def _find_offer(self, name: str) -> _Offer | None:
        """The offer of this very name, or else of the nearest folder above it."""
        while name:
            if name in self._offers:
                return self._offers[name]
            name = name.rpartition("/")[0]
        return None

    def _offer(self, name: str) -> _Offer:
        offer = self._find_offer(name)
        if offer is None:
            raise InputError(f"{name}: not among the run's inputs.")
        return offer

    def _checked_file(self, name: str) -> Path:
        path = self.location(name)
        root = self._offer(name).path
        # A link in a snapshot must not pull a file from elsewhere into a published bundle.
        if not is_relative_path(name) or not path.resolve().is_relative_to(root.resolve()):
            raise InputError(f"{path}: leads outside {root}, or has a name that cannot be stored.")
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
        return path

    def _size(self, name: str) -> int:
        path = self._checked_file(name)
        return path.stat().st_size  # so that an oversized file is refused before it is hashed

    def _read(self, name: str) -> bytes:
        data = self.path(name).read_bytes()
        if digest_bytes(data) != self.digest(name):
            raise MismatchError(f"{self.where(name)} changed while it was being read. Submit again.")
        return data
