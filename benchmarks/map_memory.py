"""Peak memory of `submit map` and of `verify --recompute`, as the raster grows.

    python -m benchmarks.map_memory 4000 40000

The raster is a synthetic, sparse GeoTIFF of one band. It holds data along its diagonal, or with --full
everywhere. The model is one 1×1 convolution, so what is measured is the job and not a network.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from tests.support.linear import UTM, save_convolution
from tests.support.program import ROOT, clean_environment

SQUARE = 2000
FIRST_SQUARES = 2  # are filled each way, so that the smallest raster has no gap
MODEL = "--model", "m=m.onnx", "--bands", "all", "--mean", "100", "--std", "50"

# Runs a command, and prints the peak of its own process and that of its largest child, which is the pool's.
MEASURED = """
import resource, runpy, sys
try:
    runpy.run_module("jobs", run_name="__main__")
finally:
    own, children = (resource.getrusage(each) for each in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime
    print(own.ru_maxrss >> 10, children.ru_maxrss >> 10, round(seconds))
"""


def write_raster(path: Path, side: int, full: bool) -> None:
    rows, columns = np.ogrid[:SQUARE, :SQUARE]
    square = (1 + (rows // 40 * 37 + columns // 40 * 91) % 250).astype(np.uint8)
    shape = {"width": side, "height": side, "count": 1, "dtype": "uint8"}
    layout = {"tiled": True, "sparse_ok": True, "compress": "deflate"}
    with (
        rasterio.Env(GDAL_CACHEMAX=16 << 20),  # a child's peak starts at this process's own
        rasterio.open(path, "w", driver="GTiff", nodata=0, **shape, **layout, **UTM) as raster,
    ):
        for top in range(0, side, SQUARE):
            for left in range(0, side, SQUARE):
                if full or top == left or max(top, left) < FIRST_SQUARES * SQUARE:
                    height = min(SQUARE, side - top)
                    width = min(SQUARE, side - left)
                    raster.write(square[:height, :width], 1, window=Window(left, top, width, height))


def measure(folder: Path, *arguments: str) -> list[str]:
    environment = clean_environment(JOBS_STORE=folder / "store", PYTHONPATH=ROOT)
    command = [sys.executable, "-c", MEASURED, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.splitlines()[-1].split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", type=int, nargs="+")
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()

    print(f"Peak resident memory on {os.uname().sysname}, in MiB")
    print("| Side | Submitter and reducer | Pool process | CPU seconds | verify | CPU seconds |")
    for side in options.sides:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_raster(folder / "scene.tif", side, options.full)
            save_convolution(folder / "m.onnx", np.ones((1, 1, 1, 1)))
            own, pool, seconds = measure(
                folder, "submit", "map", "scene.tif", *MODEL, "--workers=1", "--out=out"
            )
            verifier, _, its_seconds = measure(folder, "verify", "out", "--recompute", "--inputs", ".")
        print(f"| {side:,} | {own} | {pool} | {seconds} | {verifier} | {its_seconds} |", flush=True)


if __name__ == "__main__":
    main()
