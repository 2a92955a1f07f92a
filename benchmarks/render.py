"""`rate render` beside ffmpeg, on the same clips with the same encoder settings.

    python -m benchmarks.render --clips 12 --rounds 3

The video is synthetic: 1280×720 at 30 frames a second, with B-frames and noise. Each tool has as many
processes with one thread each, and the two take turns. The whole command is timed, with Python's start.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av

from jobs.rating.clips.encoding import PRESET, QUALITY
from tests.support.program import ROOT, clean_environment

RATE = 30
SECONDS = 30
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
ENCODER = f"-an -map_metadata -1 -c:v libx264 -preset {PRESET} -crf {QUALITY} -g {RATE} -bf 0 -threads 1"
CONTAINER = "-pix_fmt yuv420p -movflags +faststart"


def write_inputs(folder: Path, anchors: list[float]) -> None:
    source = f"testsrc2=size=1280x720:rate={RATE}:duration={SECONDS},noise=alls=4:allf=t"
    encoder = ["-c:v", "libx264", "-preset", "superfast", "-g", str(2 * RATE)]
    subprocess.run([*FFMPEG, "-f", "lavfi", "-i", source, *encoder, "video.mp4"], cwd=folder, check=True)
    (folder / "videos.csv").write_text("route,file\nroute,video.mp4\n")
    rows = [f"c{number},route,{t}\n" for number, t in enumerate(anchors)]
    (folder / "manifest.csv").write_text("clip_id,route,t\n" + "".join(rows))


def with_render(folder: Path, anchors: list[float], workers: int) -> None:
    files = ["--manifest", "manifest.csv", "--videos", "videos.csv", "--out", "clips"]
    command = [sys.executable, "-m", "jobs", "rate", "render", *files, f"--workers={workers}"]
    environment = clean_environment(PYTHONPATH=ROOT)
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def with_ffmpeg(folder: Path, anchors: list[float], workers: int) -> None:
    commands = []
    for number, t in enumerate(anchors):
        for task, start, still in (
            ("prefix", t - 10, ""),
            ("event", t, "-vf tpad=start_duration=1:start_mode=clone"),
        ):
            source = f"-filter_threads 1 -threads 1 -ss {start} -t 10 -i video.mp4"
            line = f"{source} {still} {ENCODER} {CONTAINER} clips/c{number}-{task}.mp4"
            commands.append([*FFMPEG, *line.split()])
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda command: subprocess.run(command, cwd=folder, check=True), commands))


def measure(tool: Callable[..., None], folder: Path, anchors: list[float], workers: int) -> list[float]:
    """Seconds on the clock, seconds of CPU, and the frames and megabytes written."""
    clips = folder / "clips"
    shutil.rmtree(clips, ignore_errors=True)
    clips.mkdir()
    started = time.perf_counter()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    tool(folder, anchors, workers)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = time.perf_counter() - started
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    frames = 0
    size = 0
    for path in clips.glob("*.mp4"):
        size += path.stat().st_size
        with av.open(str(path)) as file:
            frames += file.streams.video[0].frames
    return [wall, cpu, frames, size / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=12, help="rows of the manifest; each makes two files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    anchors = [round(10.5 + 9 * number / options.clips, 2) for number in range(options.clips)]

    runs: dict[Callable[..., None], list[list[float]]] = {with_render: [], with_ffmpeg: []}
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), anchors)
        for _ in range(options.rounds):
            for tool, figures in runs.items():
                figures.append(measure(tool, Path(name), anchors, options.workers))

    medians = []
    for tool, figures in runs.items():
        wall, cpu, frames, size = map(statistics.median, zip(*figures, strict=True))
        medians.append((wall, cpu))
        print(f"{tool.__name__}: {wall:.1f} s, {cpu:.1f} s of CPU, {frames:,.0f} frames, {size:.1f} MB")
    ours, theirs = medians
    load = os.getloadavg()[0]
    print(f"ratio: {ours[0] / theirs[0]:.2f} on the clock, {ours[1] / theirs[1]:.2f} in CPU; load {load:.1f}")


if __name__ == "__main__":
    main()
