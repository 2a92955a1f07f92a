"""Appends to the log. A line is written at once, and lines that come together share one flush to the disk."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from jobs.formats.documents import dump_json_lines, load_json
from jobs.rating.log.entries import STAMP, Entry, Kind, Stamp, hash_of
from jobs.rating.log.history import Log
from jobs.rating.log.private import Head, private_folder
from jobs.rating.log.reading import LINE_ENDS, MAX_LOG_BYTES, is_log, read_log
from services.errors import InputError, JobsError
from services.system import flush_folder


class DiskError(JobsError):
    """The log cannot be written."""


class OutOfOrderError(JobsError):
    """The log's order forbids this entry."""


class Writer:
    def __init__(self, log: Log, file: BinaryIO, head_file: BinaryIO, flusher: Executor) -> None:
        self.log = log
        self._file = file
        self._head_file = head_file
        self._flushed = 0  # lines
        self._flusher = flusher
        self._flushing: asyncio.Future[None] | None = None
        self._failure: str | None = None

    def append(self, kind: Kind, fields: Mapping[str, object] | None = None, **details: object) -> Entry:
        """Nobody may be told of the entry until `flushed` has returned."""
        self._require_disk()
        fields = fields or {}
        stamp = {
            "entry": kind,
            "line": len(self.log.entries) + 1,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            **{name: value for name, value in details.items() if value},
            "previous": self.log.head,
        }
        stamp["hash"] = hash_of({**fields, STAMP: stamp})
        entry = Entry(Stamp.model_validate(stamp), fields)
        objection = self.log.objection(entry)
        if objection:
            raise OutOfOrderError(f"This {objection}.")
        self._write(dump_json_lines([{**fields, STAMP: stamp}]))
        self.log.add(entry)
        return entry

    def _write(self, line: bytes) -> None:
        end = self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            self._failure = error.strerror
            with suppress(OSError):  # with the half line gone, the next try can succeed
                self._file.truncate(end)
                self._failure = None
            raise DiskError(f"The log cannot be written: {error.strerror}.") from error

    async def flushed(self) -> None:
        """Wait until every line so far would survive a power cut."""
        wanted = len(self.log.entries)
        while self._flushed < wanted:
            # All who wait for one flush wake together. A lock would let them go one at a time.
            if self._flushing is None or self._flushing.done():
                self._flushing = asyncio.wrap_future(self._flusher.submit(self.flush))
            await asyncio.shield(self._flushing)

    def flush(self) -> None:
        self._require_disk()
        last = self.log.entries[-1].stamp
        try:
            os.fsync(self._file.fileno())
            self._head_file.seek(0)
            self._head_file.write(Head(last.line, last.hash).as_bytes())
        except OSError as error:
            # After one failed flush, a second may report success for bytes that are lost.
            self._failure = error.strerror or "unknown error"
            self._require_disk()
        self._flushed = last.line

    def _require_disk(self) -> None:
        if self._failure:
            raise DiskError(f"The log cannot be written: {self._failure}. Start the server again.")


@contextmanager
def open_log(path: Path, family: str) -> Iterator[Writer]:
    """The one writer of the log at `path`, which is made if it does not exist."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(private_folder(path) / "lock", timeout=0))
        except Timeout:
            raise InputError(f"{path}: another `rate serve` is writing it. Stop that one first.") from None
        file = stack.enter_context(path.open("ab", buffering=0))
        log = _recover(path, file, family)
        Head.path(path).touch()
        head_file = stack.enter_context(Head.path(path).open("r+b", buffering=0))
        flush_folder(path.parent)
        flusher = stack.enter_context(ThreadPoolExecutor(1))  # its own, so that no flush waits behind videos
        yield Writer(log, file, head_file, flusher)


def read_while_open(path: Path, family: str) -> Log:
    """The log's whole lines, while a server may be writing the next."""
    return _read_finished(path, family)[0]


def _recover(path: Path, file: BinaryIO, family: str) -> Log:
    """Read the log, and set aside a last line that a crash cut short. No rater was told that it is stored."""
    log, finished, unfinished = _read_finished(path, family)
    if unfinished:
        with (private_folder(path) / "unfinished-lines").open("ab") as kept:
            kept.write(unfinished + b"\n")
        file.truncate(len(finished))
    elif finished and not finished.endswith(LINE_ENDS):
        file.write(b"\n")
    return log


def _read_finished(path: Path, family: str) -> tuple[Log, bytes, bytes]:
    head = Head.read(path)  # before the log, which can only have grown since
    if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_LOG_BYTES >> 20} MiB.")
    content = path.read_bytes() if path.exists() else b""
    if content.strip() and not is_log(content):
        raise InputError(
            f"{path}: holds something other than this server's log, and is left as it is. "
            "Name a new file with --ratings."
        )

    last_end = max(content.rfind(end) for end in LINE_ENDS)
    unfinished = content[last_end + 1 :]
    with suppress(InputError):
        load_json(unfinished, "")
        unfinished = b""
    finished = content.removesuffix(unfinished)
    log = read_log(finished, str(path), family=family) if finished.strip() else Log()
    if head:
        head.check(log, path)
    return log, finished, unfinished
