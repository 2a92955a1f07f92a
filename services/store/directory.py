"""A store in a directory, on any file system that has hard links."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TypeVar

from services.errors import UnreachableError
from services.store.base import Entry, Store, StoreWriteError, checked

T = TypeVar("T")


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class DirectoryStore(Store):
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self.url = str(self._root)
        if self._root.exists() and not self._root.is_dir():
            raise UnreachableError(f"The store {self.url} is not a directory. Check JOBS_STORE.")

    def local_path(self, key: str) -> Path:
        return self._root / checked(key)

    def create(self, key: str, content: bytes | Path, *, durable: bool = True) -> bool:
        path = self.local_path(key)
        with self._staged(path, content, durable) as staged:
            try:
                os.link(staged, path)  # unlike a rename, this fails if the name is taken
            except FileExistsError:
                return False
            if durable:
                flush_to_disk(path.parent)
        return True

    def replace(self, key: str, content: bytes | Path) -> None:
        path = self.local_path(key)
        with self._staged(path, content, durable=True) as staged:
            staged.replace(path)

    @contextmanager
    def _staged(self, path: Path, content: bytes | Path, durable: bool) -> Iterator[Path]:
        staged = self._root / "tmp" / uuid.uuid4().hex
        try:
            staged.parent.mkdir(parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, staged)
            else:
                staged.write_bytes(content)
            if durable:
                flush_to_disk(staged)
            yield staged
        except OSError as error:
            raise StoreWriteError(
                f"The store {self.url} cannot be written: {error.strerror}. "
                "Make room or mend its permissions, then submit again."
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

    def exists(self, key: str) -> bool:
        try:
            return self.local_path(key).is_file()
        except OSError as error:
            self._raise_unless_absent(error)
            return False

    def entries(self, prefix: str) -> list[Entry]:
        found = []
        top = self.local_path(prefix.removesuffix("/"))
        for folder, _, names in os.walk(top, onerror=self._raise_unless_absent):
            folder_key = Path(folder).relative_to(self._root).as_posix()
            for name in names:
                with suppress(FileNotFoundError):  # deleted since the folder was read
                    status = Path(folder, name).stat()
                    modified = datetime.fromtimestamp(status.st_mtime, UTC)
                    found.append(Entry(f"{folder_key}/{name}", status.st_size, modified))
        return sorted(found, key=lambda entry: entry.key)

    def delete(self, key: str) -> None:
        self.local_path(key).unlink(missing_ok=True)
