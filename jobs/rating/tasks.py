"""A task: one rater looks at one item, as pictures or a video, and fills in a form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jobs.rating.forms import Form
from services.digests import digest_bytes, digest_json
from services.errors import MismatchError


@dataclass(frozen=True)
class Picture:
    load: Callable[[], bytes]  # called in a thread, whenever the picture is asked for
    caption: str = ""
    media_type: str = "image/png"


@dataclass(frozen=True)
class Video:
    """An MP4 file. Its *anchor* is the moment that was sampled, from which marks are measured."""

    path: Path
    sha256: str
    frame_times: Callable[[], list[float]]  # when each frame appears, which a browser cannot tell
    anchor: float  # seconds into the file
    hold: float = 0  # seconds for which the anchor's frame then stands still
    pauses_at_anchor: bool = False

    def load(self) -> bytes:
        """A file that was swapped could show what the rater must not see."""
        content = self.path.read_bytes()
        if digest_bytes(content) != self.sha256:
            raise MismatchError(
                f"{self.path}: is not the clip that was rendered. Render it, and serve again."
            )
        return content


class Key(NamedTuple):
    """What tells one task from all others."""

    rater: str
    item: str
    kind: str


@dataclass(frozen=True)
class Task:
    """The browser gets its form, its media and its context, and nothing else."""

    rater: str
    item: str  # the family's id for a clip, a region or a point
    kind: str  # such as `prefix`. A rater has at most one task of each kind for an item
    form: Form
    media: Video | Sequence[Picture] | None  # None if it is missing: the task then waits in no queue
    context: Sequence[str] = ()  # lines above the form, such as the answers that an adjudicator weighs
    after: str | None = None  # the kind of task on this item that this rater must have answered first
    final: bool = False  # otherwise a rater may correct their latest answer, until someone rules on it
    subject: str = ""  # what the item is, such as its place or a hash. It cannot change once it is open

    @property
    def key(self) -> Key:
        return Key(self.rater, self.item, self.kind)


@dataclass(frozen=True)
class Batch:
    """Tasks that the owner opens together. The first batch is open from the start."""

    name: str
    tasks: Sequence[Task]
    calibration: bool = False  # everyone must finish it before the next batch can be opened
    advice: str = ""  # what the owner should do before opening it

    @property
    def digest(self) -> str:
        return digest_of_tasks((task.key, task.subject) for task in self.tasks)


def digest_of_tasks(tasks: Iterable[tuple[Key, str]]) -> str:
    """A hash of who rates what, from each task's key and subject. The log holds one for each open batch."""
    return digest_json(sorted([*key, subject] for key, subject in tasks))


@dataclass(frozen=True)
class Answer:
    """One answer, as the log holds it."""

    line: int
    rater: str
    item: str
    kind: str
    values: Mapping[str, Any]
    is_ruling: bool = False  # it answers a task from `RatingStudy.disputes`

    @property
    def key(self) -> Key:
        return Key(self.rater, self.item, self.kind)
