"""A small warning study on a synthetic fleet, made ready for people to rate in the browser."""

from collections.abc import Iterator
from pathlib import Path

from jobs.demo.fleet import SYSTEMS, Fleet
from jobs.demo.road_videos import write_video
from jobs.demo.study_folder import read_rows, write_study
from jobs.demo.warning_study import CONFIG
from jobs.formats.tables import write_csv

SERVE = ["rate", "serve", "--study", "study.toml", "--manifest", "sample/manifest.csv", "--clips", "clips"]
SERVE += ["--rubric", "rubric.txt"]
AFTERWARDS = [["submit", "consensus", "--out", "consensus"], ["submit", "warning-study", "--out", "results"]]
REACH = 10.5  # seconds of video on each side of a clip's moment

SETTINGS = """\
[sampling]
allocation = { A = 1, B = 1, "A+B" = 3 }
silent_clips = 2
s3_hard = false
first_phase = 8
calibration = { S1 = 1, S2 = 1 }

[labels]
second_rating = 0.5
interim_clips = 6

[labels.fields]
event_type = ["hard_brake", "swerve"]
"""

RUBRIC = """\
These videos are synthetic. The only hazard is that the car ahead brakes hard: its lamps light up, and it \
comes nearer.

Up to the moment
A or S: the car is braking at the end of the clip. D: it is not. Q: you cannot tell.
If it is, mark the frame in which its lamps light up, and answer sustained and ongoing.

After the moment
Hard brake: the car brakes at any time in the clip. Mark the frame in which its lamps light up, or say \
that it is already going on.
"""


def demo_fleet() -> Fleet:
    systems = {name: SYSTEMS[name] for name in ("A", "B")}
    return Fleet.generate({"val": 6, "test": 12}, devices=12, systems=systems, seed=1)


def demo(folder: Path) -> Iterator[list[str]]:
    """Yields whole commands, where the other demos yield the arguments of `submit`."""
    fleet = demo_fleet()
    fleet.scores.write_parquet(folder / "scores.parquet")
    write_study(folder, "Two warning systems", 'systems = ["A", "B"]\nresamples = 1000\n', SETTINGS)
    config = [line for line in CONFIG.splitlines() if not line.startswith(("exclude", "candidates"))]
    (folder / "jobs.toml").write_text("\n".join(config) + "\n", encoding="utf-8")
    (folder / "rubric.txt").write_bytes(RUBRIC.encode())
    yield ["submit", "operating-points", "--out", "points"]
    yield ["submit", "sample", "--out", "sample"]

    _write_videos(folder, fleet)
    yield ["rate", "render", "--manifest", "sample/manifest.csv", "--videos", "videos.csv", "--out", "clips"]


def _write_videos(folder: Path, fleet: Fleet) -> None:
    """Only the stretches around the clips, since whole routes would take minutes to draw."""
    (folder / "videos").mkdir()
    rows: list[tuple[str, str, float]] = []
    for clip in read_rows(folder / "sample/manifest.csv"):
        route = clip["route"]
        start = round(float(clip["t"]) - REACH, 1)
        file = f"videos/{route}-{len(rows):02}.mp4"
        write_video(folder / file, route, start, 2 * REACH, fleet.hazards[route].tolist())
        rows.append((route, file, start))
    (folder / "videos.csv").write_bytes(write_csv(["route", "file", "start"], rows))
