"""The stage `render`. Each shard writes one clip and then its record, each whole or not at all."""

from pathlib import Path

from pydantic import BaseModel

from jobs.formats.documents import dump_json
from jobs.rating.clips.canvas import Canvas
from jobs.rating.clips.cuts import MICROSECONDS, Cut, microseconds
from jobs.rating.clips.decoding import SLACK, VideoError
from jobs.rating.clips.encoding import TICKS, Encoder, new_clip, ticks
from jobs.rating.clips.footage import Footage, Moment
from jobs.rating.clips.record import RenderedClip, moment_digest, record_path
from jobs.rating.clips.videos import Camera
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import digest_file, digest_json
from services.errors import InputError
from services.scratch import staging_folder

VERSION = 1
MAX_RATE = 120
LONGEST_LAST_FRAME = 200_000  # microseconds


class ToRender(BaseModel, frozen=True):
    cut: Cut
    cameras: list[Camera]
    max_height: int
    folder: Path

    @property
    def request(self) -> str:
        """The same wherever the folders lie, so that a study can be moved."""
        sources = []
        for camera in self.cameras:
            for video in camera.videos:
                sources.append([camera.name, video.path.name, str(video.start), video.fps])
        return digest_json([VERSION, self.cut.model_dump(), self.max_height, sources])

    def videos_digest(self) -> str:
        """Hashing the videos themselves would take longer than cutting the clips."""
        files = []
        for camera in self.cameras:
            for video in camera.videos:
                if video.path.is_file():
                    status = video.path.stat()
                    files.append([status.st_size, str(status.st_mtime_ns)])
        return digest_json(files)


class Outcome(BaseModel, frozen=True):
    problem: str = ""  # why there is no clip


def render(shard: ToRender, _: Blobs | None = None) -> Outcome:
    cut = shard.cut
    target = shard.folder / cut.file
    record = record_path(shard.folder, cut.clip_id, cut.task)
    try:
        with staging_folder(record) as staged:
            clip = _write_clip(shard, staged / target.name)
            (staged / record.name).write_bytes(dump_json(clip.model_dump()))
            record.unlink(missing_ok=True)  # a kill must not leave the old record beside the new clip
            (staged / target.name).replace(target)
            (staged / record.name).replace(record)
    except VideoError as error:
        return Outcome(problem=str(error))
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}.") from None
    return Outcome()


def _write_clip(shard: ToRender, path: Path) -> RenderedClip:
    cut = shard.cut
    videos = shard.videos_digest()
    footage = Footage(cut, shard.cameras)
    firsts = footage.first_pictures
    canvas = Canvas([picture.shape for picture in firsts if picture.shape], shard.max_height)
    interval = min(picture.interval for picture in firsts)
    interval = min(max(interval, MICROSECONDS // MAX_RATE), LONGEST_LAST_FRAME)
    assert firsts[0].frame
    colours = firsts[0].frame.colorspace

    begin, _ = cut.span
    origin = max(begin, min(picture.time for picture in firsts))
    frame_times: list[float] = []
    with new_clip(path, (canvas.width, canvas.height), round(MICROSECONDS / interval), colours) as encoder:
        for moment in footage.moments():
            is_too_brief = moment.stop - moment.start < SLACK and moment.stop < cut.span[1]
            if moment.is_frame_t or not is_too_brief:
                start = moment.start if frame_times else origin
                frame_times.append(_show(encoder, canvas, cut, moment, start, origin, interval))

    anchor = microseconds(cut.t) - origin + microseconds(cut.hold)
    return RenderedClip(
        clip_id=cut.clip_id,
        task=cut.task,
        sha256=digest_file(path),
        width=canvas.width,
        height=canvas.height,
        duration=encoder.duration,
        anchor=round(ticks(anchor) / TICKS, 6),
        hold=cut.hold,
        frame_times=frame_times,
        flags=sorted(footage.flags),
        moment=moment_digest(cut.route, cut.t),
        request=shard.request,
        videos=videos,
    )


def _show(
    encoder: Encoder, canvas: Canvas, cut: Cut, moment: Moment, start: int, origin: int, interval: int
) -> float:
    """Add a moment's picture to the clip, and return when it appears there."""
    frames = []
    for picture in moment.pictures:
        frames.append((picture.frame, picture.shape) if picture and picture.frame and picture.shape else None)
    frame = canvas.draw(frames)

    hold = microseconds(cut.hold)
    start = start - origin + hold
    # A frame at the very end of the cut would last no time at all, and a player would never show it.
    stop = max(moment.stop - origin + hold, start + interval)
    if not (hold and moment.is_frame_t):
        return encoder.add(frame, start, stop)

    # The still is repeated at the video's own rate, since some players stall on one long frame.
    for time in range(0, hold - interval // 2, interval):
        encoder.add(frame, time, max(hold, moment.stop - origin + hold))
    return 0.0


RENDER = Stage(name="render", version=VERSION, arguments=ToRender, result=Outcome, compute=render)
