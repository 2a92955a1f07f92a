"""Ten million rows: wall time, the largest process's memory, and what a second worker gains.

Usage: bootstrap_large.py [parquet|csv]. It needs about 6 GB of temporary disk space.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import polars as pl
from bootstrap_workloads import LARGE

PIECES = 20


def write_table(path: Path) -> None:
    piece = replace(LARGE, rows=LARGE.rows // PIECES)
    files = [path.with_name(f"piece-{number}.parquet") for number in range(PIECES)]
    for number, file in enumerate(files):
        piece.table(seed=number).write_parquet(file, compression="lz4")
    rows = pl.scan_parquet(files)
    rows.sink_csv(path) if path.suffix == ".csv" else rows.sink_parquet(path)


def run(table: Path, workers: int, seed: int) -> float:
    """Print the run's figures, and return the seconds from planning the resamples to storing the last."""
    store = table.with_name("store")
    command = [sys.executable, *LARGE.arguments(table), "--workers", str(workers), "--seed", str(seed)]
    start = time.perf_counter()
    environment = os.environ | {"JOBS_STORE": str(store)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        messages = job.stderr.read().decode()
        _, status, usage = os.wait4(job.pid, 0)  # its peak is that of the largest process below it too
    if status:
        sys.exit(messages)
    whole = time.perf_counter() - start
    planned = max(path.stat().st_mtime for path in store.glob("runs/**/stages/001-*"))
    resampling = max(path.stat().st_mtime for path in store.glob("results/resample/*")) - planned
    print(f"workers {workers}: {whole:.1f} s, resampling {resampling:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB")
    return resampling


def main(table: Path) -> None:
    # In a process of its own, since a child starts with its parent's peak memory.
    writer = multiprocessing.get_context("spawn").Process(target=write_table, args=(table,))
    writer.start()
    writer.join()
    print(f"{table.name}, {table.stat().st_size / 1e9:.2f} GB. The second run reuses the first one's totals.")
    two, one = run(table, workers=2, seed=0), run(table, workers=1, seed=1)
    print(f"Two workers resample {one / two:.2f} times as fast as one.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "table").with_suffix(f".{sys.argv[1] if sys.argv[1:] else 'parquet'}"))
