"""Thresholds, sampling and analysis, beside the plain pandas and Python version that the tests compare with.

    python -m benchmarks.warning_study [--scale 10 --no-plain]

The fleet is synthetic: 1.1 million rows times the scale, in one CSV file, with 3 systems and 320 clips.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

from jobs.demo.fleet import Fleet
from jobs.stats import Design
from jobs.stats.draws import Draws
from tests.warning_study import plain
from tests.warning_study.inline import FILES, Folder

SYSTEMS = ["A", "B", "C"]
STEPS = {"operating-points": "thresholds.json", "sample": "manifest.csv", "warning-study": "results.csv"}


@contextmanager
def timed(times, name):
    started = time.perf_counter()
    yield
    times[name] = time.perf_counter() - started


def show(title, times):
    steps = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
    print(f"{title}: {sum(times.values()):.2f} s ({steps})", flush=True)


def ours(folder, fleet):
    times = {}
    for job, output in STEPS.items():
        with timed(times, job):
            folder.run(job, keep=output, scores="scores.csv")
        if job == "sample":
            folder.label_truly(fleet)
    return times


def peer(folder):
    times = {}
    with timed(times, "operating-points"):
        streams = plain.streams_of(pd.read_csv(folder / "scores.csv"))
        thresholds = plain.thresholds_of(streams, SYSTEMS)
    with timed(times, "sample"):
        anchors = list(pd.read_csv(folder / "anchors.csv").itertuples(index=False, name=None))
        quotas = {"A": 14, "B": 14, "C": 14, "A+B": 12, "A+C": 10, "B+C": 10, "A+B+C": 6}
        plain.draw(plain.frame_of(streams, thresholds, anchors), quotas)
    with timed(times, "warning-study"):
        manifest, labels = pd.read_csv(folder / "manifest.csv"), pd.read_csv(folder / "consensus.csv")
        clips = plain.observe(streams, thresholds, manifest, labels)
        hours = {regime: plain.hours(rows) for (split, regime), rows in streams.items() if split == "test"}
        draws = Draws(Design.from_ids(clips["device"]), "percentile", 0).multiplicities(0, 2000)
        plain.intervals(clips, lambda rows: plain.all_variants(rows, SYSTEMS, hours), draws)
    assert thresholds == json.loads((folder / "thresholds.json").read_bytes())["thresholds"]
    return times


def commands(folder):
    """Each whole command, from an empty store, with the peak memory of all its processes together."""
    times, peak = {}, 0
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JOBS_")}
    for job in STEPS:
        files = {"study": "study.toml", **FILES[job], "scores": "scores.csv"}
        command = [
            sys.executable,
            "-m",
            "jobs",
            "submit",
            job,
            *(f"--{name}={file}" for name, file in files.items()),
        ]
        with timed(times, job):
            process = psutil.Popen(
                command,
                cwd=folder.path,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(
                        peak, sum(each.memory_info().rss for each in [process, *process.children(True)])
                    )
                time.sleep(0.05)
        assert process.returncode == 0, command
    return times, peak


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--no-plain", action="store_true")
    options = parser.parse_args()
    fleet = Fleet.generate({"val": 30 * options.scale, "test": 160 * options.scale}, devices=49)
    print(f"{len(fleet.scores):,} rows")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(Path(scratch, "study")).start(fleet)
        fleet.scores.write_csv(folder / "scores.csv")
        own = ours(folder, fleet)
        show("In one process", own)
        if not options.no_plain:
            other = peer(folder)
            show("Plain pandas and Python", other)
            print(f"{sum(other.values()) / sum(own.values()):.1f} times as fast")
        times, peak = commands(folder)
        show(f"Whole commands, at most {peak / 2**20:,.0f} MiB", times)


if __name__ == "__main__":
    main()
