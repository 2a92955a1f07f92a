"""One line of the log, and its hash.

An answer's line has the item's id, `rater`, `task` and the form's values at the top level, as a rating from
any other tool has. Whatever the server adds stands under one key, `rating_log`:

    {"clip_id": "c1", "rater": "R1", "task": "prefix", "prompt_warranted_now": "A",
     "rating_log": {"entry": "answer", "line": 3, "time": "…", "previous": "…", "hash": "…"}}

`hash` is the SHA-256 of the line's RFC 8785 form without that key, and `previous` is the hash of the line
before. So saving the file with other spaces or line ends breaks nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from jobs.formats.documents import Document
from jobs.rating.tasks import Answer, Key
from services.digests import digest_json

STAMP = "rating_log"
FORMAT = 1
NO_HASH = "0" * 64  # the first line's `previous`

Kind = Literal[
    "start",  # the server began, for the first time or with other inputs
    "open",  # a batch was opened
    "shown",  # the media of a task that waits for another answer was sent, for the first time
    "answer",
    "ruling",  # an adjudicator's answer
    "pause",
    "rubric",
    "recalibrate",  # the calibration tasks were given out again, during a pause
    "practice",  # an answer to one of those. It enters no label, since its rater knew the item
    "resume",
    "revoke",  # a rater's link
    "issue",  # a new link
    "close",  # no line can follow
]


class Stamp(Document, frozen=True):
    entry: Kind
    line: int
    time: str
    previous: str
    hash: str

    # Of `start`.
    format: int | None = None
    family: str | None = None
    item_key: str | None = None
    release: str | None = None
    inputs: dict[str, str] = {}

    # Of `open`, and `batch` also of an answer.
    batch: str | None = None
    tasks: int | None = None
    digest: str | None = None
    calibration: bool = False

    # Of an answer, and `after` also of `shown`.
    after: str | None = None
    final: bool = False
    replaces: int | None = None  # the line that it corrects

    text: str | None = None  # of `pause` and `rubric`
    person: str | None = None  # of `revoke` and `issue`


@dataclass(frozen=True)
class Entry:
    stamp: Stamp
    fields: Mapping[str, Any]  # the rest of the line

    def key(self, item_key: str) -> Key:
        return Key(self.fields["rater"], self.fields[item_key], self.fields["task"])

    def answer(self, item_key: str) -> Answer:
        values = {}
        for name, value in self.fields.items():
            if name not in (item_key, "rater", "task"):
                values[name] = value
        return Answer(self.stamp.line, *self.key(item_key), values, is_ruling=self.stamp.entry == "ruling")


def hash_of(line: Mapping[str, Any]) -> str:
    stamp = {name: value for name, value in line[STAMP].items() if name != "hash"}
    return digest_json({**line, STAMP: stamp})
