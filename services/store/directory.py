"""A store in a directory, on any file system that has hard links. A key is a path below its root."""

# ruff: noqa: PTH103, PTH108, PTH112, PTH116, PTH120, PTH123, PTH208

import os
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TypeVar

from services.errors import UnreachableError
from services.store.base import THREADS, Entry, Store, StoreWriteError, checked
from services.system import flush_file, flush_folder, is_unsupported, reserved_name

T = TypeVar("T")
U = TypeVar("U")

SLOW_SECONDS = 0.002  # for one request
SLOW_IN_A_ROW = 4

_NO_ROOM_ADVICE = "Make room or mend its permissions, then submit again."


class DirectoryStore(Store):
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self.url = str(self._root)
        if self._root.exists() and not self._root.is_dir():
            raise UnreachableError(f"The store {self.url} is not a directory. Check JOBS_STORE.")

    def local_path(self, key: str) -> Path:
        return self._root / checked(key)

    def now(self) -> datetime:
        """The time that a new file gets. On a network disk, that is the server's."""
        folder = self._root
        try:
            while not folder.exists() and folder != folder.parent:
                folder = folder.parent
            with tempfile.TemporaryFile(dir=folder) as probe:
                return _modified(os.fstat(probe.fileno()))
        except OSError:  # a disk that takes no write cannot be asked
            return datetime.now(UTC)

    def _file(self, key: str) -> str:
        """The same as `local_path`. Making a `Path` takes longer than reading a small file."""
        return f"{self.url}/{checked(key)}"

    def create(self, key: str, content: bytes | Path, *, durable: bool = True) -> bool:
        with self._staged(key, content, durable) as staged:
            is_new = self._link(staged, self._file(key))
            if is_new and durable:
                flush_folder(self.local_path(key).parent)
        return is_new

    def make_durable(self, keys: list[str]) -> None:
        folders = {key.rpartition("/")[0] for key in keys}
        with self._writing():
            super().each(flush_file, map(self.local_path, keys))  # side by side, the disk takes them as one
            for folder in folders:
                flush_folder(self.local_path(folder))

    def each(self, request: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """Threads pay on a network disk and for large files. Otherwise they only hinder each other."""
        waiting = list(items)
        answers: list[U] = []
        slow_requests = 0
        while len(waiting) - len(answers) > THREADS and slow_requests < SLOW_IN_A_ROW:
            started = time.perf_counter()
            answers.append(request(waiting[len(answers)]))
            is_slow = time.perf_counter() - started > SLOW_SECONDS
            slow_requests = slow_requests + 1 if is_slow else 0
        return answers + super().each(request, waiting[len(answers) :])

    def _link(self, staged: str, path: str) -> bool:
        """Give the staged file its name. Unlike a rename, this fails if the name is taken."""
        try:
            os.link(staged, path)
        except FileExistsError:
            return False
        except OSError as error:
            if not is_unsupported(error):
                raise
            raise StoreWriteError(
                f"The store {self.url} is on a disk that has no hard links ({error.strerror}), such as FAT, "
                "exFAT or some shared folders. They are what keeps a run from being published twice. "
                "Set JOBS_STORE to a folder on another disk; the inputs and --out may stay on this one."
            ) from error
        return True

    def replace(self, key: str, content: bytes | Path) -> None:
        with self._staged(key, content, durable=True) as staged:
            Path(staged).replace(self.local_path(key))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreWriteError(
                f"The store {self.url} cannot be written: {error.strerror}. {_NO_ROOM_ADVICE}"
            ) from error

    @contextmanager
    def _staged(self, key: str, content: bytes | Path, durable: bool) -> Iterator[str]:
        """Write the content under a passing name, so that no reader sees half of it."""
        if name := reserved_name(key):
            raise StoreWriteError(
                f"The store {self.url} cannot hold {key}: this system reserves the name {name!r}. "
                "Rename the file or the id that it comes from."
            )
        staged = f"{self.url}/tmp/{secrets.token_hex(16)}"
        try:
            with self._writing():
                _make_folder_of(staged)
                _make_folder_of(self._file(key))
                if isinstance(content, Path):
                    shutil.copyfile(content, staged)
                else:
                    with open(staged, "wb") as file:
                        file.write(content)
                if durable:
                    flush_file(Path(staged))
                yield staged
        finally:
            with suppress(OSError):
                os.unlink(staged)

    def scan(self, key: str, consume: Callable[[IO[bytes]], T]) -> T | None:
        try:
            stream = open(self._file(key), "rb")  # noqa: SIM115
        except OSError as error:
            self._raise_unless_absent(error)
            return None
        with stream:
            return consume(stream)

    def _raise_unless_absent(self, error: OSError) -> None:
        """What cannot be read must not pass for absent: `gc` and the ledger would believe it."""
        if not isinstance(error, FileNotFoundError):
            raise UnreachableError(f"The store {self.url} cannot be read: {error}.") from error

    def entry(self, key: str) -> Entry | None:
        return self._entry(key, self._file(key))

    def _entry(self, key: str, path: Path | str) -> Entry | None:
        try:
            status = os.stat(path)
        except OSError as error:
            self._raise_unless_absent(error)
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        version = f"{status.st_mtime_ns:x}-{status.st_size:x}"
        return Entry(key, status.st_size, _modified(status), version)

    def entries(self, prefix: str) -> list[Entry]:
        found = []
        top = self.local_path(prefix.removesuffix("/"))
        for folder, _, names in os.walk(top, onerror=self._raise_unless_absent):
            folder_key = Path(folder).relative_to(self._root).as_posix()
            for name in names:
                entry = self._entry(f"{folder_key}/{name}", f"{folder}/{name}")
                if entry:  # or else it was deleted since the folder was read
                    found.append(entry)
        return sorted(found, key=lambda entry: entry.key)

    def names(self, prefix: str, starting: str = "") -> list[str]:
        folder = self.local_path(prefix.removesuffix("/"))
        try:
            names = os.listdir(folder)
        except OSError as error:
            self._raise_unless_absent(error)
            return []
        return sorted(name for name in names if name.startswith(starting))

    def delete(self, key: str) -> None:
        try:
            self.local_path(key).unlink(missing_ok=True)
        except OSError as error:
            raise StoreWriteError(
                f"The store {self.url} refuses to delete {key}: {error.strerror}. Mend its permissions."
            ) from error


def _make_folder_of(path: str) -> None:
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)


def _modified(status: os.stat_result) -> datetime:
    return datetime.fromtimestamp(status.st_mtime, UTC)
