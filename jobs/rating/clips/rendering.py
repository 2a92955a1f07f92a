"""Renders all the clips of a manifest into a folder, one shard a clip, and skips those that are done.

The shards run on this machine alone, and read the videos where they lie. A run in the store would copy
every video there, and recordings of people often may not leave their machine. So the folder holds the truth.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from jobs.formats.documents import nearest
from jobs.formats.tables import write_csv
from jobs.rating.clips.cuts import Cut
from jobs.rating.clips.record import RenderedClip, read_clip, record_path
from jobs.rating.clips.stage import RENDER, Outcome, ToRender, render
from jobs.rating.clips.videos import Camera
from jobs.runtime.pool import Batches, Pool
from jobs.runtime.progress import Progress, Watcher
from jobs.runtime.shards import Result, StagePlan, result_key
from services.digests import digest_file
from services.errors import InputError
from services.records import read_record
from services.scratch import scratch_folder, staging_folder
from services.settings import Settings
from services.store import open_store

USUAL_HEIGHT = 720
LIST_FILE = "clips.csv"
POLL_SECONDS = 0.25


@dataclass
class Rendering:
    """How each cut ended, by its file's name."""

    clips: dict[str, RenderedClip] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    kept: int = 0  # of the clips, how many were there already


def render_clips(
    cuts: Sequence[Cut],
    cameras: Mapping[str, Sequence[Camera]],
    folder: Path,
    *,
    max_height: int = USUAL_HEIGHT,
    workers: int = 1,
    settings: Settings | None = None,
    watch: Watcher = lambda progress: None,
) -> Rendering:
    """`cameras` are by route. With one worker, the shards are computed in this process."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Choose another with --out.")
    rendering = Rendering()
    missing = []
    for cut in cuts:
        needed = [camera.during(*cut.span) for camera in cameras.get(cut.route, [])]
        shard = ToRender(cut=cut, cameras=needed, max_height=max_height, folder=folder.absolute())
        clip = _sound_clip(shard)
        if clip:
            rendering.clips[cut.file] = clip
        elif needed:
            missing.append(shard)
        else:
            hint = "" if rendering.problems else nearest(cut.route, cameras)  # finding it is slow
            rendering.problems[cut.file] = f"the table of videos has no route {cut.route!r}.{hint}"
    rendering.kept = len(rendering.clips)

    done = len(cuts) - len(missing)
    watch(Progress(RENDER.name, done, len(cuts), rendering.kept))
    for shard, outcome in _compute(missing, workers, settings or Settings()):
        cut = shard.cut
        clip = None if outcome.problem else read_clip(folder, cut.clip_id, cut.task)
        if clip:
            rendering.clips[cut.file] = clip
        else:
            rendering.problems[cut.file] = outcome.problem or "it was removed as soon as it was written."
        done += 1
        watch(Progress(RENDER.name, done, len(cuts), rendering.kept))

    _write_list(folder, cuts, rendering)
    return rendering


def _sound_clip(shard: ToRender) -> RenderedClip | None:
    """The clip, if the folder has it just as it is asked for. One that was cut otherwise is removed."""
    cut = shard.cut
    clip = None
    with suppress(InputError):  # a damaged record is made again
        clip = read_clip(shard.folder, cut.clip_id, cut.task)
    if clip is None:
        return None
    path = shard.folder / cut.file
    if clip.request != shard.request or clip.sha256 != digest_file(path):
        record_path(shard.folder, cut.clip_id, cut.task).unlink()
        path.unlink()
        return None
    return clip if clip.videos == shard.videos_digest() else None


def _compute(
    shards: Sequence[ToRender], workers: int, settings: Settings
) -> Iterator[tuple[ToRender, Outcome]]:
    if workers == 1 or not shards:
        for shard in shards:
            yield shard, render(shard)
        return

    planned = StagePlan.of(0, RENDER, shards, scope="").shards
    by_key = {each.key: shard for each, shard in zip(planned, shards, strict=True)}
    batches: Batches = deque([each] for each in planned)
    with scratch_folder("render") as scratch:
        # The pool hands results over through a store. They name the videos, so they are not kept.
        settings = settings.model_copy(update={"store": str(scratch)})
        with closing(open_store(settings)) as store, Pool(settings, "render", workers, quiet=False) as pool:
            while batches or pool.running:
                pool.feed(RENDER, batches, pool.size)
                for each, fault in pool.collect(batches, timeout=POLL_SECONDS):
                    if fault and fault.kind != "crashed":
                        raise fault.error()
                    if fault:  # a damaged file can crash or hang its decoder
                        yield by_key[each.key], Outcome(problem=fault.message)
                        continue
                    result = read_record(store, result_key(RENDER.name, each), Result)
                    assert result
                    yield by_key[each.key], Outcome.model_validate(result.value)


def _write_list(folder: Path, cuts: Sequence[Cut], rendering: Rendering) -> None:
    rows: list[Sequence[object]] = []
    for cut in cuts:
        clip = rendering.clips.get(cut.file)
        if clip:
            rows.append([cut.clip_id, cut.task, cut.file, clip.duration, clip.anchor, " ".join(clip.flags)])
        else:
            rows.append([cut.clip_id, cut.task, "", "", "", "not-rendered"])
    content = write_csv(["clip_id", "task", "file", "duration", "anchor", "flags"], rows)
    with staging_folder(folder / LIST_FILE) as staged:
        (staged / LIST_FILE).write_bytes(content)
        (staged / LIST_FILE).replace(folder / LIST_FILE)
