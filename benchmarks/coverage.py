"""How often a 95% interval holds the truth, by method and number of clusters. Seeded.

Each synthetic cluster has 5 to 25 rows with weights from 1 to 4, and its own recall, drawn from a beta
distribution with mean 0.7, so that rows of one cluster correlate at 0.2. Usage: coverage.py [SAMPLES]
"""

import math
import sys
from collections import Counter

import numpy as np

from jobs.stats import BootstrapSettings, Estimand, Sample, difference, estimate

CLUSTERS = (3, 5, 10, 20, 40)
METHODS = ("percentile", "rao-wu")
RESAMPLES = 1_000
# A positive's score is one standard deviation higher, less a shift that its cluster shares.
TRUTH = {
    "ratio": 0.7,
    "difference": 0.14,
    "median": 0.0,
    "auroc": (1 + math.erf(1 / math.sqrt(2 * 2.25))) / 2,
}


def simulate(random: np.random.Generator, clusters: int) -> tuple[Sample, dict[str, Estimand]]:
    cluster = np.repeat(np.arange(clusters), random.integers(5, 26, clusters))
    rows = len(cluster)
    sample = Sample.of(cluster, random.uniform(1, 4, rows))
    event = random.random(rows) < 0.6
    hit_a = random.random(rows) < random.beta(2.8, 1.2, clusters)[cluster]
    hit_b = hit_a & (random.random(rows) < random.beta(3.2, 0.8, clusters)[cluster])  # keeps 80% of the hits
    shift, noise = random.normal(0, 0.5, clusters)[cluster], random.normal(0, 1, rows)
    recall_a, recall_b = sample.ratio(event & hit_a, event), sample.ratio(event & hit_b, event)
    return sample, {
        "ratio": recall_a,
        "difference": difference(recall_a, recall_b),
        "median": sample.median(shift + noise),
        "auroc": sample.auroc(event * (1 - shift) + noise, event),
    }


def coverage(clusters: int, samples: int) -> dict[tuple[str, str], float]:
    """By estimand and method. A sample with no interval counts as a miss."""
    random, held = np.random.default_rng(clusters), Counter()
    for seed in range(samples):
        sample, estimands = simulate(random, clusters)
        for method in METHODS:
            settings = BootstrapSettings(RESAMPLES, seed, method)
            for name, each in estimate(sample.design, estimands, settings).items():
                held[name, method] += bool(each.ci and each.ci[0] <= TRUTH[name] <= each.ci[1])
    return {key: count / samples for key, count in held.items()}


if __name__ == "__main__":
    samples = int(sys.argv[1]) if sys.argv[1:] else 2_000
    shares = [coverage(clusters, samples) for clusters in CLUSTERS]
    print("| Estimand | Method |", " | ".join(map(str, CLUSTERS)), "|")
    print("|---" * (2 + len(CLUSTERS)) + "|")
    for name in TRUTH:
        for method in METHODS:
            print(f"| {name} | `{method}` |", " | ".join(f"{100 * s[name, method]:.1f}" for s in shares), "|")
