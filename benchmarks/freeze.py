"""Does a freeze grow linearly? The whole command, on synthetic studies a factor of ten apart.

    python benchmarks/freeze.py [--crops 1000 10000]

Each study has a hundred reference centres a crop, scattered over 200 by 200 km, and two reviews.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jobs.demo.positive_holdout import paint_scenes, write_study
from jobs.formats.snapshot import CENTRES, DECLARATION, MANIFEST, fingerprint

CENTRES_A_CROP = 100
SIDE = 64


def scatter_references(folder: Path, count: int) -> str:
    """Replace the training snapshot's records, and return its new fingerprint."""
    record = json.loads((folder / MANIFEST).read_text().splitlines()[0])
    record |= {"georeference": None, "building_ids": [], "id": "@"}
    line = json.dumps(record) + "\n"
    (folder / MANIFEST).write_text("".join(line.replace("@", str(index)) for index in range(count)))
    places = np.random.default_rng(0).uniform((7, 51), (10, 52.8), (count, 2)).round(7).tolist()
    (folder / CENTRES).parent.mkdir()
    with (folder / CENTRES).open("w") as centres:
        for index, place in enumerate(places):
            centres.write(f'{{"id": "{index}", "approximate_center": {place}, "center_crs": "EPSG:4326"}}\n')
    return fingerprint((folder / DECLARATION).read_bytes(), (folder / MANIFEST).read_bytes())


def prepare(folder: Path, crops: int) -> None:
    write_study(
        folder, list(paint_scenes(1, 1, SIDE)), list(paint_scenes(2, crops, SIDE)), {"model": b"unused"}
    )
    protocol = json.loads((folder / "protocol.json").read_text())
    protocol["reference_dataset_fingerprints"] = [
        scatter_references(folder / "training", CENTRES_A_CROP * crops)
    ]
    protocol["review_limits"] = {"vertices": 100 * crops, "bytes": 256 << 20}
    (folder / "protocol.json").write_text(json.dumps(protocol))


def freeze(folder: Path) -> tuple[float, float]:
    """Seconds, and the MiB of the largest process at its peak."""
    command = [sys.executable, "-m", "jobs", "submit", "freeze-positive-holdout", "candidates", "frozen"]
    command += [
        "--protocol=protocol.json",
        "--review=review-a.json",
        "--review=review-b.json",
        "--exclude=training",
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JOBS_")}
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The freeze failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crops", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--prepare", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.prepare:
        prepare(arguments.prepare, arguments.crops[0])
        return
    for crops in arguments.crops:
        with tempfile.TemporaryDirectory() as folder:
            # In another process, or the freeze would inherit this one's peak of memory.
            subprocess.run([sys.executable, __file__, f"--prepare={folder}", f"--crops={crops}"], check=True)
            seconds, memory = freeze(Path(folder))
        print(
            f"{crops:,} crops, {CENTRES_A_CROP * crops:,} centres: {seconds:.1f} s, {memory:,.0f} MiB",
            flush=True,
        )


if __name__ == "__main__":
    main()
