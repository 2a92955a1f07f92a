"""The time and memory of `submit map-sample`, beside a bare read of the same map with rasterio.

    python -m benchmarks.map_sample 10000 40000 [--runs 3] [--flags "--tile 64"] [--strips]

The map is synthetic: patches of three classes with ragged edges, and a corner without data, as a GeoTIFF with
Deflate. Both sides are whole commands, so each pays for starting Python. They alternate, each `submit` has a
fresh store, and the medians are shown.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window
from scipy.ndimage import gaussian_filter

from tests.support.program import ROOT, clean_environment

SQUARE = 2048
BARE_READ = """
import sys, rasterio
with rasterio.Env(GDAL_CACHEMAX=32 << 20), rasterio.open(sys.argv[1]) as raster:
    for top in range(0, raster.height, 512):
        raster.read(1, window=((top, min(top + 512, raster.height)), (0, raster.width)))
"""
# A child's peak memory starts at its parent's, so each command is started from a small process.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss >> 10)
"""


def write_map(path: Path, side: int, strips: bool) -> None:
    random = np.random.default_rng(0)
    field = gaussian_filter(random.normal(size=(SQUARE, SQUARE)), 8, mode="wrap")
    field += random.normal(0, field.std() / 10, field.shape)
    square = np.digitize(field, np.quantile(field, [0.6, 0.98])).astype(np.uint8)
    band = np.tile(square, (1, side // SQUARE + 1))[:, :side]

    shape = {"width": side, "height": side, "count": 1, "dtype": "uint8", "nodata": 255}
    place = {"crs": "EPSG:25832", "transform": rasterio.Affine(10, 0, 300_000, 0, -10, 5_600_000)}
    layout = {} if strips else {"tiled": True, "blockxsize": 512, "blockysize": 512}
    with rasterio.open(
        path, "w", driver="GTiff", compress="deflate", zlevel=1, **shape, **place, **layout
    ) as out:
        for top in range(0, side, SQUARE):
            rows = band[: side - top].copy()
            rows[:, : max(0, side // 8 - top)] = 255
            out.write(rows, 1, window=Window(0, top, side, len(rows)))


def measure(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak MiB of the largest process."""
    with tempfile.TemporaryDirectory(dir=folder) as store:
        environment = clean_environment(JOBS_STORE=store, PYTHONPATH=ROOT)
        command = [sys.executable, "-c", MEASURED, sys.executable, *arguments]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    cpu, peak = map(float, done.stdout.split())
    return seconds, cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", type=int, nargs="+")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--flags", default="", help="More for `submit map-sample`.")
    parser.add_argument("--strips", action="store_true", help="A file in strips, and not in tiles.")
    options = parser.parse_args()

    submit = ["-m", "jobs", "submit", "map-sample", "map.tif", "--size=500", *shlex.split(options.flags)]
    print("| Side | Bare read | CPU | map-sample | CPU | Ratio | Of CPU | Peak memory | Load |")
    for side in options.sides:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_map(folder / "map.tif", side, options.strips)
            runs = []
            for _ in range(options.runs):
                runs.append([measure(folder, "-c", BARE_READ, "map.tif"), measure(folder, *submit)])
        (bare, bare_cpu, _), (own, own_cpu, peak) = np.median(runs, axis=0)
        times = " | ".join(f"{each:.1f} s" for each in (bare, bare_cpu, own, own_cpu))
        ratios = f"{own / bare:.2f} | {own_cpu / bare_cpu:.2f}"
        print(f"| {side:,} | {times} | {ratios} | {peak:.0f} MiB | {os.getloadavg()[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
