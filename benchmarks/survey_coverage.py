"""How often the 95% interval holds the truth with a population size, known totals or replicate weights.

Usage: survey_coverage.py [--samples N] [--only TEXT]

The population is synthetic and seeded: 400 clusters of unequal sizes, drawn without replacement.
"""

import argparse

import numpy as np
import polars as pl
from share_coverage import print_row

from jobs.bootstrap import estimate
from services.errors import InputError

CLUSTERS = 400
FIGURES = {
    "Total": {"kind": "total", "y": "y"},
    "Mean": {"kind": "mean", "y": "y"},
    "Median": {"kind": "median", "y": "y"},
    "Share near 0.5": {"kind": "mean", "y": "y > 22"},
    "Share near 0.97": {"kind": "mean", "y": "hit"},
}


def make_population() -> pl.DataFrame:
    random = np.random.default_rng(0)
    sizes = np.ceil(random.lognormal(2, 0.7, CLUSTERS)).astype(int)
    cluster = np.repeat(np.arange(CLUSTERS), sizes)
    rows = len(cluster)
    kind = random.choice(3, rows, p=[0.6, 0.3, 0.1])
    x = random.gamma(4, 2, CLUSTERS)[cluster] + random.gamma(4, 2, rows)
    y = 5 + x + 3 * kind + random.normal(0, 2, CLUSTERS)[cluster] + random.normal(0, 3, rows)
    hit = random.random(rows) < random.beta(6, 0.2, CLUSTERS)[cluster]
    return pl.DataFrame({"cluster": cluster, "kind": kind, "x": x, "y": y, "hit": hit})


def with_jackknife(sample: pl.DataFrame) -> pl.DataFrame:
    clusters = sample["cluster"].unique().sort()
    n = len(clusters)
    replicates = {}
    for place, dropped in enumerate(clusters):
        replicates[f"rep{place}"] = pl.col("w") * (pl.col("cluster") != dropped) * n / (n - 1)
    return sample.with_columns(**replicates)


def coverage(population: pl.DataFrame, clusters: int, options: dict, samples: int) -> list[str]:
    truths = estimate(population, FIGURES, resamples=2)
    random = np.random.default_rng(clusters)
    held = dict.fromkeys(FIGURES, 0)
    refused = 0
    for seed in range(samples):
        drawn = random.choice(CLUSTERS, clusters, replace=False).tolist()
        sample = population.filter(pl.col("cluster").is_in(drawn)).with_columns(w=CLUSTERS / clusters)
        if "replicate_weights" in options:
            sample = with_jackknife(sample)
        try:
            found = estimate(sample, FIGURES, weight="w", resamples=200, seed=seed, **options)
        except InputError:  # the sample cannot be calibrated, and gets no interval
            refused += 1
            continue
        for name, each in found.items():
            held[name] += each.ci[0] <= truths[name].estimate <= each.ci[1]
    shares = [count / (samples - refused) for count in held.values()]
    return [f"{100 * share:.1f}" for share in (*shares, refused / samples)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--only", default="", help="the designs whose names hold this text")
    arguments = parser.parse_args()
    population = make_population()
    plain = {"cluster": "cluster"}
    counts = population.group_by("kind").len("total")
    totals = {"1": len(population), "x": population["x"].sum()}
    designs = [
        ("No survey option", 20, plain),
        ("Population size", 200, plain | {"population_size": CLUSTERS}),
        ("Population size", 360, plain | {"population_size": CLUSTERS}),
        ("Post-stratified", 20, plain | {"poststratify": counts}),
        ("Calibrated", 20, plain | {"calibrate": totals}),
        (
            "All three",
            100,
            plain | {"population_size": CLUSTERS, "poststratify": counts, "calibrate": {"x": totals["x"]}},
        ),
        ("Jackknife weights", 20, {"replicate_weights": "rep*", "replicate_method": "jk1"}),
    ]
    print_row("Design", "Clusters", *FIGURES, "Refused")
    print("|---" * (3 + len(FIGURES)) + "|")
    for name, clusters, options in designs:
        if arguments.only in name:
            print_row(name, clusters, *coverage(population, clusters, options, arguments.samples))


if __name__ == "__main__":
    main()
