"""Populations of clusters, from which `share_coverage.py` draws its samples.

A population is a list of clusters, so its true share is known exactly: the ratio of its two sums.
Those made here are synthetic, and seeded. `read_population` reads a real one.
"""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

SIZE = 200_000  # clusters in each synthetic population


@dataclass(frozen=True)
class Population:
    """A row for each model, and a column for each cluster. Two models give a difference."""

    name: str
    parts: np.ndarray
    wholes: np.ndarray
    weights: np.ndarray
    strata: int = 1  # equal runs of the columns; a sample takes as many clusters from each
    has_false_alarms: bool = False  # in its wholes, as a precision, an F1 or an IoU has

    @property
    def truth(self) -> float:
        shares = (self.parts @ self.weights) / (self.wholes @ self.weights)
        if len(shares) == 1:
            return float(shares[0])
        return float(shares[0] - shares[1])


def population(name, parts, wholes, weights=None, strata=1) -> Population:
    parts = np.atleast_2d(parts).astype(float)
    wholes = np.broadcast_to(wholes, parts.shape).astype(float)
    if weights is None:
        weights = np.ones(parts.shape[1])
    return Population(name, parts, wholes, weights, strata)


def read_population(path: Path) -> Population:
    """A CSV file with each cluster's `hit` and `labelled` pixels."""
    with path.open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    hits = [float(row["hit"]) for row in rows]
    labelled = [float(row["labelled"]) for row in rows]
    return population(f"Real: {path.stem}", hits, labelled)


class Generator:
    """The ingredients of the synthetic populations."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.sizes = self.lognormal(7, 1)
        self.unequal_sizes = self.lognormal(7, 2)
        self.ones = np.ones(SIZE, dtype=int)
        self.in_second_stratum = np.arange(SIZE) >= SIZE // 2
        self.stratum_weights = np.where(self.in_second_stratum, 8.0, 1.0)

    def lognormal(self, mean: float, sigma: float) -> np.ndarray:
        return np.ceil(self.random.lognormal(mean, sigma, SIZE)).astype(int)

    def beta(self, a: float, b: float) -> np.ndarray:
        return self.random.beta(a, b, SIZE)

    def beta_around(self, means: np.ndarray, precision: float) -> np.ndarray:
        return self.random.beta(precision * means, precision * (1 - means))

    def happens(self, chance: float) -> np.ndarray:
        return self.random.random(SIZE) < chance

    def hits(self, sizes: np.ndarray, rates: np.ndarray | float) -> np.ndarray:
        return self.random.binomial(sizes, rates)


def shares() -> list[Population]:
    make = Generator(seed=1)
    sizes = make.sizes
    log_size = np.log(sizes) - 7
    worse_when_large = make.beta_around(1 / (1 + np.exp(log_size - 3)), 4)
    better_when_large = make.beta_around(1 / (1 + np.exp(-log_size - 1)), 4)
    sometimes_blind = np.where(make.happens(0.1), 0, make.beta(18, 2))
    by_stratum = np.where(make.in_second_stratum, make.beta(3.8, 0.2), make.beta(2.8, 1.2))
    events = make.random.poisson(0.7, SIZE)
    row_weights = make.random.lognormal(0, 1, SIZE)

    def clusters(name, sizes, rates, **design):
        return population(name, make.hits(sizes, rates), sizes, **design)

    return [
        clusters("Recall Beta(3.8, 0.2)", sizes, make.beta(3.8, 0.2)),
        clusters("Recall Beta(20, 0.2)", sizes, make.beta(20, 0.2)),
        clusters("Recall Beta(9, 1)", sizes, make.beta(9, 1)),
        clusters("Recall Beta(2.8, 1.2)", sizes, make.beta(2.8, 1.2)),
        clusters("Recall Beta(0.5, 0.5)", sizes, make.beta(0.5, 0.5)),
        clusters("Recall Beta(40, 10)", sizes, make.beta(40, 10)),
        clusters("False alarms Beta(0.1, 5)", make.lognormal(11, 0.2), make.beta(0.1, 5)),
        clusters("A tenth of clusters wholly missed", sizes, sometimes_blind),
        clusters("Very unequal sizes, Beta(3.8, 0.2)", make.unequal_sizes, make.beta(3.8, 0.2)),
        clusters("Very unequal sizes, Beta(2.8, 1.2)", make.unequal_sizes, make.beta(2.8, 1.2)),
        clusters("Large clusters do worse", sizes, worse_when_large),
        clusters("Large clusters do better", sizes, better_when_large),
        clusters("0.7 events a cluster, Beta(3.6, 0.4)", events, make.beta(3.6, 0.4)),
        clusters("5 to 25 rows, Beta(2.8, 1.2)", make.random.integers(5, 26, SIZE), make.beta(2.8, 1.2)),
        clusters("Two strata, weights 1 and 8", sizes, by_stratum, weights=make.stratum_weights, strata=2),
        clusters("Independent rows at 97%", make.ones, 0.97),
        clusters("Independent rows at 50%", make.ones, 0.5),
        clusters("Weighted rows at 90%", make.ones, 0.9, weights=row_weights),
    ]


def differences() -> list[Population]:
    make = Generator(seed=2)
    sizes = make.sizes
    middling = make.beta(2.8, 1.2)
    hits = make.hits(sizes, middling)
    high_hits = make.hits(sizes, make.beta(3.8, 0.2))
    other_high_hits = make.hits(sizes, make.beta(3.6, 0.4))
    similar_hits = make.hits(sizes, make.beta_around(0.02 + 0.93 * middling, 20))
    steady_losses = make.hits(hits, make.beta(4, 96))
    losses = make.hits(hits, make.beta(0.8, 3.2))
    rare_losses = make.hits(hits, make.happens(0.05) * make.beta(2, 2))
    high_losses = make.hits(high_hits, make.beta(0.1, 3.9))
    unequal_hits = make.hits(make.unequal_sizes, middling)
    unequal_losses = make.hits(unequal_hits, make.beta(0.8, 3.2))
    false_alarms = make.lognormal(5, 1.5)
    predicted = [hits + false_alarms, similar_hits + false_alarms + make.lognormal(4, 1.5)]
    precisions = population("Precisions, with different wholes", [hits, similar_hits], predicted)
    right = make.happens(0.9)
    in_first_group = make.happens(0.5)
    groups = np.array([in_first_group, ~in_first_group])

    return [
        population("Similar models", [hits, similar_hits], sizes),
        population("One loses a fifth of the hits", [hits, hits - losses], sizes),
        population("One loses a steady 4%", [hits, hits - steady_losses], sizes),
        population("They agree in 95% of clusters", [hits, hits - rare_losses], sizes),
        population("Both near 1, independent", [high_hits, other_high_hits], sizes),
        population("Both near 1, one loses 2.5%", [high_hits, high_hits - high_losses], sizes),
        population("Very unequal sizes", [unequal_hits, unequal_hits - unequal_losses], make.unequal_sizes),
        replace(precisions, has_false_alarms=True),
        population("Two strata, weights 1 and 8", [hits, hits - losses], sizes, make.stratum_weights, 2),
        population("Rows, 3% lost", [right, right & make.happens(0.97)], make.ones),
        population("Rows, independent at 90% and 80%", [right, make.happens(0.8)], make.ones),
        population("Two groups of clusters, unpaired", groups * [high_hits, hits], groups * sizes),
    ]


def later_checks() -> list[Population]:
    """Populations that played no part in choosing the constants of `korn-graubard`."""
    make = Generator(seed=3)
    sizes = make.lognormal(6, 0.5)
    hectares = make.random.gamma(0.7, 3, SIZE)
    objects = make.random.negative_binomial(1, 0.25, SIZE)
    mostly_perfect = np.where(make.happens(0.2), make.beta(2, 1), 1)
    rarely_blind = np.where(make.happens(0.05), 0, 1)
    oversampled = np.where(make.in_second_stratum, 0.02, 0.6)
    rates = make.beta(8, 2)
    hits = make.hits(sizes, rates)
    near_hits = make.hits(sizes, rates)
    rare_losses = make.hits(near_hits, make.happens(0.1) * make.beta(2, 4))
    found = make.hits(objects, make.beta(19, 1))
    ones = make.ones

    return [
        population("Hectares, Beta(0.3, 3)", hectares * make.beta(0.3, 3), hectares),
        population("3 objects a cluster, Beta(19, 1)", found, objects),
        population("Four fifths of clusters perfect", make.hits(sizes, mostly_perfect), sizes),
        population("5% wholly missed, the rest perfect", make.hits(sizes, rarely_blind), sizes),
        population("Rare rows, oversampled", make.hits(ones, oversampled), ones, make.stratum_weights, 2),
        population("Noise, and a loss in a tenth of clusters", [hits, near_hits - rare_losses], sizes),
        population("Objects, 4% lost", [found, make.hits(found, 0.96)], objects),
        population("Independent Beta(8, 2) and Beta(7, 3)", [hits, make.hits(sizes, make.beta(7, 3))], sizes),
    ]


def paired_ratios() -> list[Population]:
    """Differences of precision, F1 and IoU. A cluster of false alarms brings its own whole with it."""
    make = Generator(seed=4)
    labelled = make.lognormal(7, 0.5)
    sparse = make.sizes * make.happens(0.5)
    objects = make.random.poisson(4, SIZE)
    rows = make.happens(0.3).astype(int)

    def model(labelled, recall, false_alarms):
        return make.hits(labelled, recall), false_alarms

    def with_bursts(counts, chance, sizes):
        hits, false_alarms = counts
        return hits, false_alarms + make.happens(chance) * sizes

    good = model(labelled, make.beta(38, 2), make.lognormal(3, 1))
    other = model(labelled, make.beta(36, 4), make.lognormal(4, 1))
    poor = model(labelled, make.beta(2, 2), make.lognormal(7, 1))
    on_sparse = model(sparse, make.beta(9, 1), make.lognormal(3, 1.5))
    of_objects = model(objects, 0.9, make.random.poisson(0.3, SIZE))
    of_rows = [model(rows, recall, make.hits(1 - rows, rate)) for recall, rate in ((0.9, 0.03), (0.85, 0.1))]
    pairs = {
        "independent errors": (labelled, good, other),
        "a good and a poor model": (labelled, good, poor),
        "bursts in 10% of clusters": (labelled, good, with_bursts(good, 0.1, make.lognormal(7, 0.5))),
        "bursts in 5% of clusters": (labelled, good, with_bursts(other, 0.05, make.lognormal(7, 0.5))),
        "large bursts in 10%": (labelled, good, with_bursts(good, 0.1, make.lognormal(8, 0.5))),
        "half the clusters blank": (sparse, on_sparse, with_bursts(on_sparse, 0.3, make.lognormal(5, 1.5))),
        "objects, bursts in 10%": (objects, of_objects, with_bursts(of_objects, 0.1, objects + 2)),
        "rows": (rows, *of_rows),
    }
    populations = []
    for name, (truth, first, second) in pairs.items():
        hits = np.array([first[0], second[0]])
        false_alarms = np.array([first[1], second[1]])
        populations.append(population(f"Precision, {name}", hits, hits + false_alarms))
        populations.append(population(f"F1, {name}", 2 * hits, hits + false_alarms + truth))
        populations.append(population(f"IoU, {name}", hits, false_alarms + truth))
    return [replace(each, has_false_alarms=True) for each in populations]
