"""What a route's cameras show during a cut, moment by moment, across all their files."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, groupby, pairwise

from jobs.rating.clips.cuts import MICROSECONDS, Cut, microseconds
from jobs.rating.clips.decoding import SLACK, Picture, VideoError, read_pictures
from jobs.rating.clips.record import Flag
from jobs.rating.clips.videos import Camera

SEAM = 250_000  # a shorter break between two files is bridged by the last frame, and not shown as black
LONG_FRAME = MICROSECONDS  # a frame that stays for longer is a gap in the recording


@dataclass(frozen=True)
class Moment:
    """A stretch of the route in which no camera's picture changes."""

    start: int
    stop: int
    pictures: Sequence[Picture | None]  # one for each camera, or None while it shows nothing
    is_frame_t: bool


class Footage:
    """Its `flags` are complete once all its moments have been taken."""

    def __init__(self, cut: Cut, cameras: Sequence[Camera]) -> None:
        self._cut = cut
        self._cameras = cameras
        self._begin, self._end = cut.span
        self._anchor = microseconds(cut.t)
        self.flags: set[Flag] = set()
        self.first_pictures: list[Picture] = []
        self._changes = []
        for place, camera in enumerate(cameras):
            pictures = _from_time(self._joined(camera), self._begin)
            pictures = dropwhile(lambda picture: picture.frame is None, pictures)
            first = next(pictures, None)
            if first is None or first.time > self._anchor:
                raise self._no_frame_t(camera)
            self.first_pictures.append(first)
            self._changes.append(self._watched(place, chain([first], pictures)))

    def moments(self) -> Iterator[Moment]:
        beyond = (self._end + 1, ())
        for (start, pictures), (stop, _) in pairwise(chain(self._states(), [beyond])):
            is_frame_t = start <= self._anchor < stop
            if is_frame_t and None in pictures:
                raise self._no_frame_t(self._cameras[pictures.index(None)])
            has_ended = stop > self._end and not any(pictures)
            if not has_ended:
                yield Moment(start, min(stop, self._end), pictures, is_frame_t)

    def _states(self) -> Iterator[tuple[int, tuple[Picture | None, ...]]]:
        """What all cameras show, each time that one of them changes."""
        showing: list[Picture | None] = [None] * len(self._cameras)
        merged = heapq.merge(*self._changes, key=lambda change: change[0])
        for time, changes in groupby(merged, key=lambda change: change[0]):
            for _, place, picture in changes:
                showing[place] = picture if picture.frame else None
            yield time, tuple(showing)

    def _joined(self, camera: Camera) -> Iterator[Picture]:
        for video, following in pairwise([*camera.videos, camera.next_video]):
            assert video
            end = min(self._end, following.start - 1) if following else self._end
            for picture in read_pictures(video, self._begin, end):
                is_seam = picture.frame is None and following and following.start - picture.time <= SEAM
                if not is_seam:
                    yield picture

    def _watched(self, place: int, pictures: Iterator[Picture]) -> Iterator[tuple[int, int, Picture]]:
        """One camera's changes: when, which camera, and to what. On the way it notes what is lacking."""
        previous = None
        for picture in pictures:
            if previous is None:
                if picture.time > self._begin + SLACK:
                    self.flags.add("starts-late")
            elif previous.frame is None or picture.time - previous.time > LONG_FRAME:
                self.flags.add("gap")
            previous = picture
            yield max(picture.time, self._begin), place, picture

        assert previous
        if previous.frame is None:
            self.flags.add("ends-early")
        elif self._end - previous.time > LONG_FRAME:
            self.flags.add("gap")

    def _no_frame_t(self, camera: Camera) -> VideoError:
        cut = self._cut
        source = f"camera {camera.name!r} of route {cut.route!r}" if camera.name else f"route {cut.route!r}"
        files = ", ".join(str(video.path) for video in camera.videos)
        looked_in = f" It is not in {files}." if files else ""
        return VideoError(
            f"{source} has no video at t = {cut.t:.15g} s.{looked_in} Check the column `start`."
        )


def _from_time(pictures: Iterator[Picture], begin: int) -> Iterator[Picture]:
    """The picture that is showing at `begin`, if there is one, and all later ones."""
    showing: list[Picture] = []
    for picture in pictures:
        if picture.time > begin:
            return chain(showing, [picture], pictures)
        showing = [picture]
    return iter(showing)
