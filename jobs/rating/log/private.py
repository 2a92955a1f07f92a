"""The folder beside a log that only its server reads: `ratings.jsonl.private/`.

It holds the key from which every link is made, and a note of the log's last line. No job needs it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from jobs.rating.log.history import Log
from services.errors import MismatchError


def private_folder(log_path: Path) -> Path:
    return log_path.with_name(f"{log_path.name}.private")


@dataclass(frozen=True)
class Head:
    """A line that the server has written. A chain cannot show that its own end was cut off, but this can."""

    line: int
    hash: str

    @staticmethod
    def path(log_path: Path) -> Path:
        return private_folder(log_path) / "head"

    @classmethod
    def read(cls, log_path: Path) -> "Head | None":
        """None if there is no such note, or if a power cut has spoilt it."""
        try:
            text = cls.path(log_path).read_text(errors="replace")
        except OSError:
            return None
        found = re.fullmatch(r"(\d{12}) ([0-9a-f]{64})\n", text)
        return cls(int(found[1]), found[2]) if found else None

    def as_bytes(self) -> bytes:
        """Always of one length, so that it can be overwritten in place."""
        return f"{self.line:012d} {self.hash}\n".encode()

    def check(self, log: Log, log_path: Path) -> None:
        lines = len(log.entries)
        if lines < self.line:
            fault = f"has {lines:,} lines, but the rating server wrote {self.line:,}"
        elif log.entries[self.line - 1].stamp.hash != self.hash:
            fault = "is not the log that the rating server wrote"
        else:
            return
        raise MismatchError(
            f"{log_path}: {fault}. Put the whole log back. To go on without what is lost, delete "
            f"{self.path(log_path)}."
        )
