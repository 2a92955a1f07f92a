"""Finds each task's video in the folder that `rate render` wrote, and groups the tasks into batches."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from jobs.notes.filling import some
from jobs.rating.clips.record import RenderedClip, clip_file, moment_digest, read_clip
from jobs.rating.tasks import Batch, Task, Video
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment
from services.digests import digest_json
from services.errors import InputError

ROUNDING = 0.01  # seconds by which a clip may fall short of its length
LAST_FRAME = 0.25  # and by which its last frame may outlast it


class Clips:
    def __init__(self, folder: Path, clips: Sequence[Clip], cuts: Sequence[str], clip_after: float) -> None:
        """`cuts` are those that `rate render` makes of each clip, such as `prefix` and `event`."""
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Make it with `holdout-jobs rate render`.")
        self._folder = folder
        self._clip_after = clip_after
        self.videos: dict[tuple[str, str], Video] = {}  # by clip and cut
        self._missing = []
        self._flagged: list[str] = []
        for clip in clips:
            for cut in cuts:
                video = self._find(clip, cut)
                if video:
                    self.videos[clip.clip_id, cut] = video
                else:
                    self._missing.append(clip_file(clip.clip_id, cut))
        if not self.videos:
            raise InputError(
                f"{folder}: has none of this manifest's clips, such as {self._missing[0]} with its file "
                "under records/. Make them with `holdout-jobs rate render`."
            )

    def _find(self, clip: Clip, cut: str) -> Video | None:
        rendered = read_clip(self._folder, clip.clip_id, cut)
        if rendered is None:
            return None
        path = self._folder / clip_file(clip.clip_id, cut)
        is_named_right = (rendered.clip_id, rendered.task) == (clip.clip_id, cut)
        if not is_named_right or rendered.moment != moment_digest(clip.route, clip.t):
            raise InputError(
                f"{path}: was cut for another task, route or time than the manifest gives. "
                "Run `holdout-jobs rate render` with this manifest."
            )
        if cut == "event":
            self._check_length(rendered, path)
        if rendered.flags:
            self._flagged.append(path.name)

        def frame_times() -> list[float]:  # read again when needed, since all of them would fill the memory
            again = read_clip(self._folder, clip.clip_id, cut)
            if again is None:
                raise InputError(f"{path}: is gone.")
            return again.frame_times

        return Video(
            path=path,
            sha256=rendered.sha256,
            frame_times=frame_times,
            anchor=rendered.anchor - rendered.hold,
            hold=rendered.hold,
            pauses_at_anchor=cut == "state",
        )

    def _check_length(self, rendered: RenderedClip, path: Path) -> None:
        """The analysis takes "no event" to hold for all of `clip_after`, so a rater must see just that."""
        shown = rendered.duration - rendered.anchor
        is_short = shown < self._clip_after - ROUNDING and "ends-early" not in rendered.flags
        if is_short or shown > self._clip_after + LAST_FRAME:
            raise InputError(
                f"{path}: shows {shown:.1f} s after its moment, but the study's labels.clip_after is "
                f"{self._clip_after:g}. Run `holdout-jobs rate render` again, with --study."
            )

    @property
    def digest(self) -> str:
        return digest_json(sorted([*name, video.sha256] for name, video in self.videos.items()))

    @property
    def notices(self) -> list[str]:
        notices = []
        if self._missing:
            notices.append(
                f"{len(self._missing):,} clips are not in {self._folder}, so nobody gets their tasks: "
                f"{some(self._missing)}. Render them, and start the server again."
            )
        if self._flagged:
            notices.append(
                f"{len(self._flagged):,} clips lack a part of their video, and their answers count as if "
                f"they were whole: {some(self._flagged)}. {self._folder / 'clips.csv'} says what they lack."
            )
        return notices


def batches_of(
    assignments: Sequence[Assignment], task_of: Callable[[Assignment], Task], advice: Mapping[str, str]
) -> list[Batch]:
    """Calibration comes first, and then the phases by their numbers."""
    tasks = defaultdict(list)
    for assignment in assignments:
        tasks[assignment.batch].append(task_of(assignment))
    names = sorted(tasks, key=lambda name: (name != CALIBRATION, len(name), name))
    return [Batch(name, tasks[name], name == CALIBRATION, advice.get(name, "")) for name in names]
