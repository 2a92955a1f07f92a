"""The record of a rendered clip: `records/CLIP_ID-TASK.json`, in the folder of the clips.

All its times are seconds on the clip's own clock, as a player shows them. It names no route, device or file.
"""

from pathlib import Path
from typing import Literal

from jobs.formats.documents import Document, parse_json
from services.digests import digest_json

Flag = Literal["starts-late", "ends-early", "gap"]


class RenderedClip(Document, frozen=True):
    format: Literal[1] = 1
    clip_id: str
    task: str
    sha256: str  # of the MP4 file
    width: int
    height: int
    duration: float
    anchor: float  # where t lies. In an event clip, that is the end of the still
    hold: float  # for how long frame t is held still, before `anchor`
    frame_times: list[float]  # when each frame appears. The still counts as one frame
    flags: list[Flag]
    # These are hashes, and are for the server alone: a rater could try out routes and times against them.
    moment: str  # see `moment_digest`
    request: str  # of all that was asked for: the moment, the lengths, the videos' names and starts
    videos: str  # of the videos' sizes and dates

    @property
    def file(self) -> str:
        return clip_file(self.clip_id, self.task)


def moment_digest(route: str, t: float) -> str:
    """Tells whether a clip was cut for this row of a manifest, or for another with the same id."""
    return digest_json([route, round(t, 3)])


def clip_file(clip_id: str, task: str) -> str:
    return f"{clip_id}-{task}.mp4"


def record_path(folder: Path, clip_id: str, task: str) -> Path:
    return folder / "records" / f"{clip_id}-{task}.json"


def read_clip(folder: Path, clip_id: str, task: str) -> RenderedClip | None:
    """None unless the folder has both the clip and its record."""
    path = record_path(folder, clip_id, task)
    video = folder / clip_file(clip_id, task)
    if not path.is_file() or not video.is_file():
        return None
    return parse_json(path.read_bytes(), RenderedClip, str(path))
