"""Reads the frames of one video file, each with its time on the route.

A frame's time is its own timestamp, never its number times a nominal rate. So a varying frame rate, or
frames that are stored out of order, cannot bring a later frame into a clip.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import av
from av.container import InputContainer
from av.format import Flags

from jobs.rating.clips.canvas import Shape, shape_of
from jobs.rating.clips.cuts import MICROSECONDS
from jobs.rating.clips.videos import Video

SLACK = 1000  # microseconds. Matroska rounds its times to this
NO_TIMESTAMPS = cast(int, Flags.no_timestamps.value)  # a format's flag
LONGEST_LEAD = 0.15  # seconds. Encoders start the sound a little before the picture
USUAL_RATE = Fraction(25)
COUNT_INSTEAD = "If its frame rate is constant, give that in a column `fps` of the table of videos."


class VideoError(Exception):
    """A clip cannot be cut from its videos. The other clips are rendered all the same."""


@dataclass(frozen=True)
class Picture:
    """What a camera shows from `time` on. With no frame, its file has ended."""

    time: int
    frame: av.VideoFrame | None = None
    shape: Shape | None = None
    interval: int = 0  # the usual time between its file's frames


def read_pictures(video: Video, begin: int, end: int) -> Iterator[Picture]:
    """The file's pictures up to `end`, from some time before `begin` if the file starts early enough."""
    try:
        yield from _from_before(video, begin, end)
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{video.path} is damaged, or cannot be read: {error.strerror}.") from None


def _from_before(video: Video, begin: int, end: int) -> Iterator[Picture]:
    """In some formats a seek lands after its aim. Then aim further back, at last at the file's start."""
    if not video.path.is_file():
        raise VideoError(f"{video.path} is missing.")
    lead = 0
    while True:
        skip = 0 if video.fps else max(0, begin - video.start - lead)
        # A playlist may name addresses, and a video is only ever read from the disk.
        options = {"protocol_whitelist": "file"}
        with av.open(str(video.path), container_options=options, metadata_errors="ignore") as container:
            pictures = _File(video, container).pictures(skip, end)
            first = next(pictures, None)
            if first and (not skip or first.time <= begin):
                yield first
                yield from pictures
                return
        if not skip:
            return
        lead = max(2 * MICROSECONDS, 4 * lead)


class _File:
    def __init__(self, video: Video, container: InputContainer) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise VideoError(f"{video.path} holds no video that can be decoded.")
        has_no_times = container.format.flags & NO_TIMESTAMPS or stream.start_time is None
        if has_no_times and not video.fps:
            raise VideoError(f"{video.path} gives its frames no times. {COUNT_INSTEAD}")
        stream.thread_count = 1  # there is a process for each core, and threads would hide damage
        self._video = video
        self._container = container
        self._stream = stream
        self._origin = stream.start_time or 0
        self._tick = (stream.time_base or Fraction(1)) * MICROSECONDS
        rate = video.fps or stream.guessed_rate or stream.average_rate or USUAL_RATE
        self._interval = round(MICROSECONDS / rate)
        if not video.is_start_stated and not video.fps:
            self._check_lead()

    def _check_lead(self) -> None:
        """A player's clock starts with the sound. If t was read from it, a prefix would run on past t."""
        if self._container.start_time is None:
            return
        lead = float(self._origin * self._tick - self._container.start_time) / MICROSECONDS
        if lead > LONGEST_LEAD:
            raise VideoError(
                f"the picture of {self._video.path} begins {lead:.3f} s into the file. In the table of "
                f"videos, give it the `start` {lead:.3f} if t is the time that a player shows, or 0 if t "
                "counts from the first frame."
            )

    def pictures(self, skip: int, end: int) -> Iterator[Picture]:
        """From a key frame near `skip` microseconds into the file, until the time `end` on the route."""
        if skip:
            self._container.seek(self._origin + int(skip / self._tick), stream=self._stream)
        last = None
        for number, frame in enumerate(self._frames()):
            time = self._time_of(number, frame)
            if last and time < last.time:
                raise VideoError(f"{self._video.path} has times that run backwards. {COUNT_INSTEAD}")
            if time > end:
                return
            if frame.is_corrupt:
                raise self._damaged(f"{self._into_file(time)} into the file")
            shape = last.shape if last else shape_of(frame, self._stream.sample_aspect_ratio)
            last = Picture(time, frame, shape, self._interval)
            yield last

        if last:
            ending = self._ending(last)
            if ending <= end:
                yield Picture(ending)
        elif not skip:
            raise self._damaged("from its start")

    def _frames(self) -> Iterator[av.VideoFrame]:
        has_key_frame = False
        for packet in self._container.demux(self._stream):
            has_key_frame = has_key_frame or packet.is_keyframe
            if has_key_frame:
                yield from self._stream.decode(packet)
            elif self._video.fps:
                raise self._damaged("at its start, so its frames cannot be counted")

    def _time_of(self, number: int, frame: av.VideoFrame) -> int:
        video = self._video
        if video.fps:
            return video.start + round(number * MICROSECONDS / video.fps)
        if frame.pts is None:
            raise VideoError(f"{video.path} has a frame with no time. {COUNT_INSTEAD}")
        return video.start + round((frame.pts - self._origin) * self._tick)

    def _ending(self, last: Picture) -> int:
        """When the last frame ends. A file that stops long before its stated end was not copied whole."""
        assert last.frame
        if self._video.fps:
            return last.time + self._interval + SLACK
        duration = round(last.frame.duration * self._tick) or self._interval
        ending = last.time + duration + SLACK
        if self._video.start + self._stated_length() > ending + MICROSECONDS:
            raise self._damaged(f"{self._into_file(ending)} into the file, where it breaks off")
        return ending

    def _stated_length(self) -> int:
        if self._stream.duration:
            return round(self._stream.duration * self._tick)
        if len(self._container.streams) > 1:  # the sound may well go on for longer
            return 0
        return (self._container.duration or 0) - round(self._origin * self._tick)

    def _into_file(self, time: int) -> str:
        return f"{(time - self._video.start) / MICROSECONDS:.1f} s"

    def _damaged(self, where: str) -> VideoError:
        return VideoError(f"{self._video.path} is damaged {where}.")
