"""What every store back end provides, and what follows from it."""

import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, TypeVar

from services.digests import CHUNK_BYTES, digest_stream
from services.errors import JobsError
from services.logging import log
from services.names import is_relative_path
from services.scratch import scratch_folder

T = TypeVar("T")
U = TypeVar("U")

THREADS = 8

_SET_ASIDE = re.compile(r"quarantine/.+\.[0-9a-f]{8}")


class StoreWriteError(JobsError):
    """The store answers, but will not take a write: it is full, or read-only."""


@dataclass(frozen=True)
class Entry:
    key: str
    size: int
    modified: datetime  # by the store's clock
    version: str  # changes when the content does


def checked(key: str) -> str:
    if not is_relative_path(key):
        raise ValueError(f"{key!r} is not a store key")
    return key


class Store(ABC):
    """Readers see an object whole or not at all. Never use one name as both a key and a prefix."""

    url: str

    @abstractmethod
    def create(self, key: str, content: bytes | Path, *, durable: bool = True) -> bool:
        """Write `key` only if it is absent, and say whether this call wrote it.

        An object that is not `durable` may be torn by a power cut, so its readers must check it.
        """

    @abstractmethod
    def replace(self, key: str, content: bytes | Path) -> None:
        """Write `key` whether or not it exists."""

    @abstractmethod
    def scan(self, key: str, consume: Callable[[IO[bytes]], T]) -> T | None:
        """Give the object's bytes to `consume`, which may be started again. None if it is absent."""

    @abstractmethod
    def entry(self, key: str) -> Entry | None:
        """None if the object is absent."""

    @abstractmethod
    def now(self) -> datetime:
        """The time by the store's clock. Hosts' clocks differ, so only this one may order records."""

    @abstractmethod
    def names(self, prefix: str, starting: str = "") -> list[str]:
        """The names of the objects and folders right below `prefix`, in order. A folder may be empty."""

    @abstractmethod
    def entries(self, prefix: str) -> list[Entry]:
        """Every object below `prefix`, which ends in a slash, in key order."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove `key`, if it is there."""

    def close(self) -> None:  # noqa: B027
        """Release connections, for back ends that hold any."""

    def make_durable(self, keys: list[str]) -> None:  # noqa: B027
        """Wait until these objects would survive a power cut. For many, this is quicker than `durable`."""

    def local_path(self, key: str) -> Path | None:
        """Where the object lies on this machine, for back ends that keep files."""
        return None

    def each(self, request: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """Make many small requests, overlapping their waits."""
        with ThreadPoolExecutor(THREADS) as threads:
            return list(threads.map(request, items))

    def exists(self, key: str) -> bool:
        return self.entry(key) is not None

    def present(self, prefix: str, names: list[str]) -> set[str]:
        """Those of `names` that are objects right below `prefix`, however many others it holds."""
        return {name for name in names if self.exists(prefix + name)}

    def surely_absent(self, prefix: str, names: list[str]) -> set[str]:
        """Some of those `names` that are not right below `prefix`, where that is cheaper than reading each.

        The names are hashes.
        """
        return set()

    def entries_by_folder(self, prefix: str, names: list[str]) -> dict[str, list[Entry]]:
        """The objects in each of the folders `names` right below `prefix`, however many others it holds."""
        return {name: self.entries(f"{prefix}{name}/") for name in names}

    def keys(self, prefix: str) -> list[str]:
        return [entry.key for entry in self.entries(prefix)]

    def read(self, key: str) -> bytes | None:
        return self.scan(key, lambda stream: stream.read())

    def digest(self, key: str) -> str | None:
        """Hash the bytes read back. Some servers accept a wrong checksum, so theirs is not asked for."""
        return self.scan(key, digest_stream)

    def download(self, key: str, path: Path) -> bool:
        def save(stream: IO[bytes]) -> bool:
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(stream, file, CHUNK_BYTES)
            return True

        return bool(self.scan(key, save))

    def move(self, key: str, target: str) -> None:
        """Copy a small object, and then delete it. A crash may leave both, but never neither."""
        content = self.read(key)
        if content is not None:
            self.create(target, content)
            self.delete(key)

    def count_set_aside(self) -> int:
        return sum(bool(_SET_ASIDE.fullmatch(key)) for key in self.keys("quarantine/"))

    def set_aside(self, key: str) -> None:
        """Move a corrupt object to `quarantine/`, so that it can be written again and still be examined."""
        kept = f"quarantine/{key}.{uuid.uuid4().hex[:8]}"
        with scratch_folder("corrupt") as scratch:
            copy = Path(scratch, "object")
            if self.download(key, copy):
                self.create(kept, copy)
                self.delete(key)
                log.warning("corrupt_object_set_aside", key=key, kept_as=kept)

    def require_conditional_writes(self) -> None:
        """Publishing once rests on `create`, and some S3 servers silently ignore its condition."""
        key = f"tmp/probe-{uuid.uuid4().hex}"
        self.create(key, b"first", durable=False)
        self.create(key, b"second", durable=False)
        kept = self.read(key)
        with suppress(StoreWriteError):  # a store that refuses to delete can still publish
            self.delete(key)
        if kept != b"first":
            raise JobsError(
                f"The store {self.url} ignores conditional writes (If-None-Match), so it could publish a "
                "run twice. Use a directory, or an S3 server that honours them, such as AWS S3 or MinIO."
            )
