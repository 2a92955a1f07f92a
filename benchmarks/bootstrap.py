"""The bootstrap beside scipy and svy: the engine in CPU time on one thread, and the command in wall time."""

import os

USERS_ENVIRONMENT = dict(os.environ)
for variable in ("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"):
    os.environ[variable] = "1"  # read when each library is imported

# ruff: noqa: E402
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bootstrap_svy
import numpy as np
import polars as pl
import scipy.stats
from bootstrap_workloads import MEDIUM, SMALL

import jobs.bootstrap
from jobs import stats

SVY_RESAMPLES = (100, 400)  # all of them would need 8 GB of replicate weights


def best_of(
    repeats: int, work: Callable[[], object], clock: Callable[[], float] = time.process_time
) -> float:
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def report(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what}: {ours:.3f} s; {peer} {theirs:.2f} s; {theirs / ours:.1f} times as fast")


def from_cluster_totals(table: pl.DataFrame) -> None:
    totals = table.group_by("cluster").agg((pl.exclude("w") * pl.col("w")).sum()).sort("cluster")
    y, x = (np.ascontiguousarray(totals.select(f"^{letter}\\d+$").to_numpy().T) for letter in "yx")

    def ours() -> dict[str, stats.Estimate]:
        sample = stats.Sample.of_clusters(MEDIUM.clusters)
        ratios = {str(number): sample.ratio(y[number], x[number]) for number in range(len(y))}
        settings = stats.BootstrapSettings(MEDIUM.resamples, method="percentile")
        return stats.estimate(sample.design, ratios, settings)

    def theirs(batch: int) -> np.ndarray:
        def ratio(y: np.ndarray, x: np.ndarray, axis: int) -> np.ndarray:
            return y.sum(axis) / x.sum(axis)

        options = {"paired": True, "axis": -1, "method": "percentile", "batch": batch, "rng": 0}
        return scipy.stats.bootstrap((y, x), ratio, n_resamples=MEDIUM.resamples, **options).standard_error

    np.testing.assert_allclose([each.se for each in ours().values()], theirs(50), rtol=0.05)
    best = min(best_of(2, lambda batch=batch: theirs(batch)) for batch in (3, 10, 50))
    report("Medium, from cluster totals", best_of(6, ours), "scipy, at its best batch size,", best)


def from_rows(table: pl.DataFrame) -> None:
    def ours() -> dict[str, stats.Estimate]:
        options = {"cluster": "cluster", "weight": "w", "resamples": MEDIUM.resamples}
        return jobs.bootstrap.estimate(table, MEDIUM.estimates(), **options)

    def theirs(resamples: int) -> list:
        return bootstrap_svy.estimate(table, MEDIUM.ratios, 0, resamples)

    np.testing.assert_allclose([e.estimate for e in ours().values()], [e.est for e in theirs(2)], rtol=1e-12)
    few, more = (best_of(2, lambda count=count: theirs(count)) for count in SVY_RESAMPLES)
    slope = (more - few) / (SVY_RESAMPLES[1] - SVY_RESAMPLES[0])
    peer = f"svy, extrapolated from {few:.2f} s and {more:.2f} s at {SVY_RESAMPLES} resamples,"
    report("Medium, from rows", best_of(6, ours), peer, more + slope * (MEDIUM.resamples - SVY_RESAMPLES[1]))


def whole_command(folder: Path) -> None:
    table = folder / "table.csv"
    SMALL.table().write_csv(table)
    arguments = SMALL.arguments(table)
    script = [bootstrap_svy.__file__, str(table), *map(str, (SMALL.ratios, SMALL.ranked, SMALL.resamples))]

    def run(arguments: list[str]) -> None:
        environment = USERS_ENVIRONMENT | {"JOBS_STORE": tempfile.mkdtemp(dir=folder)}  # nothing is cached
        subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)

    ours, theirs = (
        best_of(3, lambda each=each: run(each), time.perf_counter) for each in (arguments, script)
    )
    report("Small, the whole command", ours, "svy's script, with no AUROC,", theirs)


if __name__ == "__main__":
    medium = MEDIUM.table()
    from_cluster_totals(medium)
    from_rows(medium)
    with tempfile.TemporaryDirectory() as scratch:
        whole_command(Path(scratch))
