"""Writes a clip in the form that every browser plays: H.264 in 8-bit 4:2:0, in MP4 with its index first."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from jobs.rating.clips.cuts import MICROSECONDS

TICKS = 90_000  # in a second of the clip's clock
PRESET = "veryfast"
QUALITY = 23  # x264's constant rate factor
COLOUR_MATRICES = (1, 5, 6, 9)  # BT.709, BT.601 twice, and BT.2020: those that a clip takes from its video

# With `bitexact`, not even the library's version is written.
_CONTAINER = {"movflags": "+faststart", "fflags": "+bitexact"}


def ticks(time: int) -> int:
    return round(time * TICKS / MICROSECONDS)


class Encoder:
    """Takes frames in order, each with its time on the clip's clock in microseconds."""

    def __init__(self, file: OutputContainer, size: tuple[int, int], rate: int, colours: int) -> None:
        # A key frame every second, and no B-frames, make stepping backwards quick.
        options = {"preset": PRESET, "crf": str(QUALITY), "g": str(rate), "bf": "0"}
        # Otherwise x264's AVX-512 code gives other bytes from run to run, by what lay in memory before.
        options["x264-params"] = "cpu-independent=1"
        stream = file.add_stream("libx264", rate=rate, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        stream.thread_count = 1  # so that the bytes do not depend on the machine's cores
        stream.time_base = Fraction(1, TICKS)
        stream.codec_context.time_base = Fraction(1, TICKS)
        if colours in COLOUR_MATRICES:
            stream.colorspace = colours
        self._file = file
        self._stream = stream
        self._durations: dict[int | None, int] = {}
        self._latest = -1
        self.duration = 0.0

    def add(self, frame: av.VideoFrame, start: int, stop: int) -> float:
        """Show the frame from `start` until the next one, or else until `stop`. Returns when it appears."""
        tick = max(ticks(start), self._latest + 1)
        duration = max(1, ticks(stop) - tick)
        frame.pts = tick
        frame.time_base = Fraction(1, TICKS)
        self._latest = tick
        self._durations[tick] = duration
        self.duration = round((tick + duration) / TICKS, 6)
        self.encode(frame)
        return round(tick / TICKS, 6)

    def encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._file.mux(packet)


@contextmanager
def new_clip(path: Path, size: tuple[int, int], rate: int, colours: int) -> Iterator[Encoder]:
    with av.open(str(path.absolute()), "w", format="mp4", container_options=_CONTAINER) as file:
        encoder = Encoder(file, size, rate, colours)
        yield encoder
        encoder.encode(None)
