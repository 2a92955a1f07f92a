"""A run's input files, by name.

A job reads them through one interface twice: from the user's disk at submission, where each file that
it touches becomes part of the spec, and from blobs in its plan. So one piece of code checks the inputs
for the submitter, for the reducer, and for a stranger who recomputes.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from jobs.runtime.spec import Input
from services.blobs import Blobs
from services.bundles.folder import list_folder
from services.digests import digest_bytes, digest_file
from services.errors import InputError, MismatchError
from services.names import is_relative_path

MIB = 1 << 20


class Inputs(ABC):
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
        if (size := self._size(name)) > limit:
            raise InputError(f"{self.where(name)}: {size:,} bytes is over the limit of {limit / MIB:g} MiB.")
        return self._read(name)


class StoredInputs(Inputs):
    def __init__(self, inputs: Mapping[str, Input], blobs: Blobs) -> None:
        self._inputs = inputs
        self._blobs = blobs

    def has(self, name: str) -> bool:
        return name in self._inputs

    def names(self, folder: str) -> list[str]:
        return sorted(name for name in self._inputs if name.startswith(f"{folder}/"))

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


class LocalInputs(Inputs):
    def __init__(self) -> None:
        self._mounts: dict[str, tuple[Path, bool]] = {}
        self.taken: dict[str, Input] = {}

    def add_file(self, name: str, path: Path, *, carried: bool = True) -> None:
        """Offer a file to the job. It is not opened until the job asks for it by `name`."""
        if not path.is_file():
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}.")
        self._mounts[name] = (path, carried)

    def add_folder(self, name: str, path: Path, *, carried: bool = True) -> None:
        """Offer a folder's files to the job, as `name/…`. Only those that it asks for are opened."""
        if not path.is_dir():
            raise InputError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}.")
        self._mounts[name] = (path, carried)

    def _mount(self, name: str) -> str | None:
        while name and name not in self._mounts:
            name = name.rpartition("/")[0]
        return name or None

    def location(self, name: str) -> Path:
        mount = self._mount(name)
        if mount is None:
            raise InputError(f"{name}: not among the run's inputs.")
        root = self._mounts[mount][0]
        return root if name == mount else root / name.removeprefix(f"{mount}/")

    def _file(self, name: str) -> Path:
        path = self.location(name)
        root = self._mounts[self._mount(name) or ""][0]
        if not is_relative_path(name) or not path.resolve().is_relative_to(root.resolve()):
            raise InputError(f"{path}: leads outside {root}, or has a name that cannot be stored.")
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
        return path

    def has(self, name: str) -> bool:
        return self._mount(name) is not None and self.location(name).is_file()

    def names(self, folder: str) -> list[str]:
        found = {name for name in self._mounts if name.startswith(f"{folder}/") and self.has(name)}
        if self._mount(folder) and self.location(folder).is_dir():
            found |= {f"{folder}/{name}" for name in list_folder(self.location(folder))}
        return sorted(found)

    def take(self, name: str) -> Input:
        if name not in self.taken:
            path = self._file(name)
            try:
                digest = digest_file(path)
            except OSError as error:
                raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
            carried = self._mounts[self._mount(name) or ""][1]
            self.taken[name] = Input(sha256=digest, size=path.stat().st_size, carried=carried)
        return self.taken[name]

    def path(self, name: str) -> Path:
        self.take(name)
        return self.location(name)

    def where(self, name: str) -> str:
        return str(self.location(name)) if self._mount(name) else name

    def _size(self, name: str) -> int:
        return self._file(name).stat().st_size  # an oversized file is refused before it is hashed

    def _read(self, name: str) -> bytes:
        data = self.path(name).read_bytes()
        if digest_bytes(data) != self.digest(name):
            raise MismatchError(f"{self.where(name)} changed while it was being read. Submit again.")
        return data

    def locate(self, message: str) -> str:
        """Put the user's path in place of the input's name that starts each line of a shard's message."""
        lines = []
        for line in message.splitlines():
            ends = [index for index, character in enumerate(line) if character in ":,"]
            name = next((line[:end] for end in ends if line[:end] in self.taken), None)
            lines.append(self.where(name) + line.removeprefix(name) if name else line)
        return "\n".join(lines)
