"""Synthetic tables for the bootstrap's benchmarks."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Workload:
    rows: int
    clusters: int
    ratios: int
    resamples: int
    ranked: int = 0  # this many AUROCs, and as many medians

    def table(self, seed: int = 0) -> pl.DataFrame:
        """Every ratio has columns of its own, so that no total is shared."""
        random = np.random.default_rng(seed)
        columns = {
            "cluster": random.permutation(np.arange(self.rows) % self.clusters),
            "w": random.uniform(1, 30, self.rows).round(3),
        }
        for number in range(self.ratios):
            columns[f"x{number}"] = random.integers(1, 10, self.rows, dtype=np.int8)
            columns[f"y{number}"] = (columns[f"x{number}"] * random.random(self.rows)).round(2)
        for number in range(self.ranked):
            columns[f"score{number}"] = random.random(self.rows)
            columns[f"label{number}"] = random.random(self.rows) < columns[f"score{number}"]
        return pl.DataFrame(columns)

    def estimates(self) -> dict[str, dict[str, str]]:
        estimates = {f"ratio{n}": {"kind": "ratio", "y": f"y{n}", "x": f"x{n}"} for n in range(self.ratios)}
        for n in range(self.ranked):
            estimates[f"auroc{n}"] = {"kind": "auroc", "score": f"score{n}", "label": f"label{n}"}
            estimates[f"median{n}"] = {"kind": "median", "y": f"score{n}"}
        return estimates

    def arguments(self, table: Path) -> list[str]:
        """Write the estimates file beside the table, and give what follows `python`."""
        file = table.with_name("estimates.toml")
        with file.open("w") as stream:
            for name, definition in self.estimates().items():
                print(f"[{name}]", file=stream)
                stream.writelines(f"{key} = {json.dumps(value)}\n" for key, value in definition.items())
        options = ["--cluster", "cluster", "--weight", "w", "--resamples", str(self.resamples)]
        return ["-m", "jobs", "submit", "bootstrap", str(table), "--estimates", str(file), *options]


SMALL = Workload(rows=260, clusters=40, ratios=200, ranked=6, resamples=2_000)
MEDIUM = Workload(rows=100_000, clusters=2_000, ratios=20, resamples=10_000)
LARGE = Workload(rows=10_000_000, clusters=20_000, ratios=20, resamples=100_000)
