"""Files named by their SHA-256. Every read is checked against the name."""

import shutil
import uuid
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import IO, Self, TypeVar

from services.digests import CHUNK_BYTES, digest_bytes, digest_file
from services.errors import JobsError, MismatchError
from services.memory import Memory
from services.scratch import Scratch, ScratchFullError, is_disk_full, open_scratch, writing_scratch
from services.store import DirectoryStore, Store, StoreWriteError
from services.store.notices import wait_for_gc

T = TypeVar("T")

CLAIMS = "claims/"
SMALL_BYTES = 4 << 20


class LostBlobError(JobsError):
    """A blob is absent, or was corrupt and has been set aside."""

    def __init__(self, digest: str) -> None:
        super().__init__(f"The blob {digest} is missing from the store, or was corrupt.")
        self.digest = digest


def blob_key(digest: str) -> str:
    return f"blobs/{digest[:2]}/{digest}"


def _read_start(stream: IO[bytes]) -> bytes:
    """All of a small object, and more than `SMALL_BYTES` of any other."""
    start = b""
    while len(start) <= SMALL_BYTES and (chunk := stream.read(CHUNK_BYTES)):
        start += chunk
    return start


class Blobs:
    """The blobs of a store. Use it in a `with` block: local copies last until the block ends.

    With a `memory`, what was read and checked once is not fetched again. A reducer never has one.
    """

    def __init__(self, store: Store, memory: Memory | None = None) -> None:
        self._store = store
        self._memory = memory
        self._scratch: Scratch | None = None
        self._checked: dict[str, Path] = {}
        self.written: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._scratch:
            self._scratch.close()

    def put(self, content: bytes | Path) -> str:
        digest = digest_file(content) if isinstance(content, Path) else digest_bytes(content)
        is_new = self._store.create(blob_key(digest), content, durable=False)
        if not is_new:
            self._claim(digest, content)
        self.written.append(digest)
        return digest

    def _claim(self, digest: str, content: bytes | Path) -> None:
        """Tell `gc` that an old blob is wanted again. Nothing else does, until its shard has a result."""
        store = self._store
        store.create(f"{CLAIMS}{digest}.{uuid.uuid4().hex[:8]}", b"", durable=False)
        wait_for_gc(store)
        if not store.exists(blob_key(digest)):
            store.create(blob_key(digest), content, durable=False)

    def read(self, digest: str) -> bytes:
        if self._memory:
            return self._memory.recall(digest, lambda: self._fetch(digest))
        return self._fetch(digest)

    def decoded(self, digest: str, form: Hashable, decode: Callable[[bytes], T]) -> T:
        """The array that `decode` makes of the blob. Other shards may get the same one, so never change it.

        `form` stands for all that `decode` checks and does, such as ("mask", size, values).
        """
        if self._memory:
            return self._memory.recall((digest, form), lambda: decode(self._fetch(digest)))
        return decode(self.read(digest))

    def content(self, digest: str) -> bytes | Path:
        """The checked bytes, or a checked file if they are many."""
        start = self._store.scan(blob_key(digest), _read_start)
        if start is not None and len(start) > SMALL_BYTES:
            return self.path(digest)
        self._require(digest, None if start is None else digest_bytes(start))
        return start or b""

    def _fetch(self, digest: str) -> bytes:
        data = self._store.read(blob_key(digest))
        self._require(digest, None if data is None else digest_bytes(data))
        return data or b""

    def path(self, digest: str) -> Path:
        """A checked file on this machine, for what is too large to `read`. It has no suffix."""
        if digest not in self._checked:
            path = self._store.local_path(blob_key(digest))
            if path is None:
                self._scratch = self._scratch or open_scratch("blobs")
                path = self._scratch.path / digest
                with writing_scratch():
                    self._store.download(blob_key(digest), path)
            self._require(digest, digest_file(path) if path.exists() else None)
            self._checked[digest] = path
        return self._checked[digest]

    def copy(self, digest: str, target: Path) -> None:
        found = self._store.download(blob_key(digest), target)
        self._require(digest, digest_file(target) if found else None)

    def check(self, digest: str) -> None:
        self._require(digest, self._store.digest(blob_key(digest)))

    def upload(self, digest: str, path: Path) -> None:
        """Store a user's file that was hashed earlier, unless a sound copy is there already."""
        try:
            self.check(digest)
        except LostBlobError:
            self._store.create(blob_key(digest), path, durable=False)
            try:
                self.check(digest)
            except LostBlobError:
                raise MismatchError(
                    f"{path} changed while it was being submitted, or the store damaged it. Submit again."
                ) from None

    def _require(self, digest: str, found: str | None) -> None:
        if found == digest:
            return
        if found is not None:
            self._store.set_aside(blob_key(digest))
        raise LostBlobError(digest)


class ScratchBlobs(Blobs):
    """Blobs for work that must leave no trace in a store: they come from `files`, and go to `folder`."""

    def __init__(self, folder: Path, files: Mapping[str, Path], fallback: Store | None = None) -> None:
        super().__init__(DirectoryStore(folder))
        self._folder = folder
        self._files = files
        self._fallback = fallback

    def put(self, content: bytes | Path) -> str:
        try:
            return super().put(content)
        except StoreWriteError as error:
            if error.__cause__ and is_disk_full(error.__cause__):  # the user's store is not at fault
                raise ScratchFullError from error
            raise

    def path(self, digest: str) -> Path:
        if digest in self._files and digest not in self._checked:
            if digest_file(self._files[digest]) != digest:
                raise MismatchError(f"{self._files[digest]} changed while it was being read.")
            self._checked[digest] = self._files[digest]
        if digest not in self._checked and self._fallback and not self._store.exists(blob_key(digest)):
            self._fallback.download(blob_key(digest), self._folder / blob_key(digest))
        return super().path(digest)

    def read(self, digest: str) -> bytes:
        return self.path(digest).read_bytes()

    def copy(self, digest: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.path(digest), target)

    def check(self, digest: str) -> None:
        self.path(digest)
