"""A store in a directory, on any file system that has hard links. A key is a path below its root."""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TypeVar

from services.errors import UnreachableError
from services.store.base import Entry, Store, StoreWriteError, checked
from services.system import flush_file, flush_folder, is_unsupported, reserved_name

T = TypeVar("T")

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

    def create(self, key: str, content: bytes | Path, *, durable: bool = True) -> bool:
        path = self.local_path(key)
        with self._staged(key, content, durable) as staged:
            is_new = self._link(staged, path)
            if is_new and durable:
                flush_folder(path.parent)
        return is_new

    def _link(self, staged: Path, path: Path) -> bool:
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
            staged.replace(self.local_path(key))

    @contextmanager
    def _staged(self, key: str, content: bytes | Path, durable: bool) -> Iterator[Path]:
        """Write the content under a passing name, so that no reader sees half of it."""
        if name := reserved_name(key):
            raise StoreWriteError(
                f"The store {self.url} cannot hold {key}: this system reserves the name {name!r}. "
                "Rename the file or the id that it comes from."
            )
        staged = self._root / "tmp" / uuid.uuid4().hex
        try:
            staged.parent.mkdir(parents=True, exist_ok=True)
            self.local_path(key).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, staged)
            else:
                staged.write_bytes(content)
            if durable:
                flush_file(staged)
            yield staged
        except OSError as error:
            raise StoreWriteError(
                f"The store {self.url} cannot be written: {error.strerror}. {_NO_ROOM_ADVICE}"
            ) from error
        finally:
            with suppress(OSError):
                staged.unlink()

    def scan(self, key: str, consume: Callable[[IO[bytes]], T]) -> T | None:
        try:
            stream = self.local_path(key).open("rb")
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
        return self._entry(key, self.local_path(key))

    def _entry(self, key: str, path: Path | str) -> Entry | None:
        try:
            status = os.stat(path)  # noqa: PTH116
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
            names = os.listdir(folder)  # noqa: PTH208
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


def _modified(status: os.stat_result) -> datetime:
    return datetime.fromtimestamp(status.st_mtime, UTC)
