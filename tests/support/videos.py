"""Synthetic videos for a manifest's routes. Each frame shows its own number.

The top fifth of a frame is the number in binary, as 24 black or white bars. Below it is a road with a car
that drifts from side to side. Frame n of a route is the one at n / FPS seconds.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from jobs.formats.tables import read_table, write_csv

FPS = 5
WIDTH = 192
HEIGHT = 108
BITS = 24
BAR_HEIGHT = HEIGHT // 5
HORIZON = HEIGHT // 2
MARGIN_SECONDS = 11  # on either side of a clip's t


def write_videos(manifest: Path, folder: Path, *, margin: float = MARGIN_SECONDS, fps: int = FPS) -> Path:
    """Write `folder/videos/*.mp4`, and return their table, `folder/videos.csv`.

    A route may last hours, so only the stretches around its clips are filmed, each as a file of its own.
    """
    table = read_table(manifest, str(manifest), ["route", "t"])
    anchors = defaultdict(list)
    for route, t in zip(table.text("route"), table.numbers("t"), strict=True):
        anchors[route].append(t)

    (folder / "videos").mkdir(parents=True, exist_ok=True)
    rows: list[tuple[str, str, float]] = []
    for route, times in anchors.items():
        for numbers in _stretches(times, margin, fps):
            file = f"videos/{len(rows):04}.mp4"
            write_video(folder / file, numbers, fps)
            rows.append((route, file, numbers.start / fps))
    path = folder / "videos.csv"
    path.write_bytes(write_csv(["route", "file", "start"], rows))
    return path


def _stretches(times: Iterable[float], margin: float, fps: int) -> list[range]:
    """The numbers of the frames to film. Stretches that touch are joined."""
    stretches: list[range] = []
    for t in sorted(times):
        first = max(0, math.floor(t - margin)) * fps
        stop = math.ceil(t + margin) * fps
        if stretches and first <= stretches[-1].stop:
            first = stretches.pop().start
        stretches.append(range(first, stop))
    return stretches


def write_video(path: Path, numbers: Iterable[int], fps: int = FPS) -> None:
    with av.open(str(path.absolute()), "w") as file:
        stream = file.add_stream("libx264", rate=fps, options={"preset": "ultrafast", "g": str(2 * fps)})
        assert isinstance(stream, av.VideoStream)
        stream.width = WIDTH
        stream.height = HEIGHT
        stream.thread_count = 1
        for number in numbers:
            file.mux(stream.encode(numbered_frame(number, fps)))
        file.mux(stream.encode())


def numbered_frame(number: int, fps: int = FPS) -> av.VideoFrame:
    planes = np.full((HEIGHT * 3 // 2, WIDTH), 128, np.uint8)  # the brightness, and below it no colour
    picture = planes[:HEIGHT]
    bits = (number >> np.arange(BITS)[::-1]) & 1
    picture[:BAR_HEIGHT] = np.repeat(np.where(bits, 235, 16), WIDTH // BITS)
    picture[BAR_HEIGHT:HORIZON] = 190
    picture[HORIZON:] = 80

    seconds = number / fps
    dash = HORIZON + round(seconds * 30) % (HEIGHT - HORIZON)
    picture[dash : dash + 10, WIDTH // 2 - 1 : WIDTH // 2 + 1] = 220
    car = WIDTH // 2 + round(50 * math.sin(seconds / 2))
    picture[HORIZON - 4 : HORIZON + 14, car - 14 : car + 14] = 30
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")


def frame_number(grey: NDArray[np.uint8]) -> int:
    """Read the number back from a frame's brightness, at any size."""
    height, width = grey.shape
    number = 0
    for bit in range(BITS):
        column = int((bit + 0.5) * width / BITS)
        is_white = grey[height // 10, column] > 128
        number = 2 * number + int(is_white)
    return number


def frame_numbers(path: Path) -> list[tuple[float, int]]:
    """Each frame of a video or a clip: its time there, and the number that it shows."""
    frames = []
    with av.open(str(path.absolute())) as file:
        for frame in file.decode(video=0):
            grey = np.asarray(frame.to_ndarray(format="gray"), np.uint8)
            frames.append((frame.time, frame_number(grey)))
    return frames
