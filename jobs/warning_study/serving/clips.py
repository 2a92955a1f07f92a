"""Finds each task's video in the folder that `rate render` wrote, and groups the tasks into batches."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from jobs.rating.clips.record import RenderedClip, clip_file, moment_digest, read_clip
from jobs.rating.tasks import Batch, Task, Video
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment
from services.digests import digest_json
from services.errors import InputError

MISSING_NAMED = 5
LAST_FRAME_SECONDS = 0.25  # by which a clip may end early, since it ends with a whole frame


class Clips:
    def __init__(self, folder: Path, clips: Sequence[Clip], cuts: Sequence[str]) -> None:
        """`cuts` are those that `rate render` makes of each clip, such as `prefix` and `event`."""
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Make it with `holdout-jobs rate render`.")
        self._folder = folder
        self.videos: dict[tuple[str, str], Video] = {}  # by clip and cut
        self._missing = []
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
            _check_span(clip, rendered, path)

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

    @property
    def digest(self) -> str:
        return digest_json(sorted([*name, video.sha256] for name, video in self.videos.items()))

    @property
    def notices(self) -> list[str]:
        if not self._missing:
            return []
        names = ", ".join(self._missing[:MISSING_NAMED])
        more = ", …" if len(self._missing) > MISSING_NAMED else ""
        return [
            f"{len(self._missing):,} clips are not in {self._folder}, so nobody gets their tasks: "
            f"{names}{more}. Render them, and start the server again."
        ]


def _check_span(clip: Clip, rendered: RenderedClip, path: Path) -> None:
    """An event in the part of a span that no rater saw would be lost, and recall would be wrong."""
    if clip.span_seconds is None or "ends-early" in rendered.flags:  # `rate render` has warned of that
        return
    shown = rendered.duration - rendered.anchor
    if shown < clip.span_seconds - LAST_FRAME_SECONDS:
        raise InputError(
            f"{path}: shows {shown:.1f} s after its moment, and its span lasts {clip.span_seconds:g} s, so "
            "raters would miss events. Run `holdout-jobs rate render` again, with --study."
        )


def batches_of(
    assignments: Sequence[Assignment], task_of: Callable[[Assignment], Task], advice: Mapping[str, str]
) -> list[Batch]:
    """Calibration comes first, and then the phases by their numbers."""
    tasks = defaultdict(list)
    for assignment in assignments:
        tasks[assignment.batch].append(task_of(assignment))
    names = sorted(tasks, key=lambda name: (name != CALIBRATION, len(name), name))
    return [Batch(name, tasks[name], name == CALIBRATION, advice.get(name, "")) for name in names]
