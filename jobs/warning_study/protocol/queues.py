"""What raters get. A queue is built from a whitelist, and never from a clip's row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jobs.formats.tables import write_csv
from jobs.warning_study.protocol.clip import Clip
from services.digests import digest_json
from services.names import file_name

CALIBRATION = "calibration"


class Assignment(NamedTuple):
    batch: str
    rater: str
    clip_id: str
    task: str


def with_ids(clips: Iterable[Clip], seed: int) -> list[Clip]:
    """Name each clip by a hash of where it is. No set, cell, score or order of drawing goes into it."""
    named: dict[str, Clip] = {}
    for clip in clips:
        digest = digest_json([seed, clip.route, round(clip.t, 3)])
        while _id_of(digest) in named:  # a candidate may be the very moment of another clip
            digest = digest_json(digest)
        clip_id = _id_of(digest)
        named[clip_id] = clip.model_copy(update={"clip_id": clip_id})
    return list(named.values())


def _id_of(digest: str) -> str:
    return f"c{digest[:12]}"


def queue_files(assignments: Sequence[Assignment]) -> dict[str, bytes]:
    """A file for each batch and rater, in the order of the ids, which is as good as random."""
    queues = defaultdict(list)
    in_order = sorted(assignments, key=lambda assignment: assignment.clip_id)
    for batch, rater, clip_id, task in in_order:
        name = f"queues/{batch}/{file_name(rater)}.csv"
        queues[name].append((clip_id, task))

    files = {}
    for name in sorted(queues):
        files[name] = write_csv(["clip_id", "task"], queues[name])
    return files
