"""Measures how often the 95% interval of a mean IoU, and of its paired difference, holds the truth.

    python benchmarks/mean_iou_coverage.py [--studies 500]

A study draws clusters from a synthetic population, with replacement. The truth is the population's own mean
over all its classes, so a study that draws none of a rare class is judged against a mean that has it.
"""

import argparse
from collections import Counter

import numpy as np

from jobs.stats import BootstrapSettings, Sample, difference, estimate
from jobs.stats.averages import average_of_defined

POPULATION = 4000
CLUSTERS = (10, 30, 100)
METHODS = {"korn-graubard": 2, "rao-wu": 200}  # with their resamples. The first's limits need none

# For each class: the share of clusters that have it, its usual pixels there, and its usual recall.
POPULATIONS = {
    "common": [(1, 60_000, 0.97), (0.9, 8000, 0.9), (0.8, 5000, 0.8), (0.7, 2000, 0.7), (0.6, 1000, 0.6)],
    "rare": [(1, 60_000, 0.97), (0.8, 5000, 0.9), (0.2, 1000, 0.7), (0.1, 500, 0.5), (0.03, 300, 0.3)],
}


def synthetic(classes, random):
    """Hits and unions, each by model, cluster and class. The second model is a little better."""
    presence, usual_pixels, usual_recall = np.transpose(classes)
    shape = POPULATION, len(classes)
    is_present = random.random(shape) < presence
    labelled = np.ceil(is_present * usual_pixels * random.lognormal(0, 0.8, shape))
    difficulty = random.normal(0, 0.8, (POPULATION, 1)) + random.normal(0, 0.8, shape)
    spurious = random.random(shape) < presence / 5

    hits = []
    unions = []
    for skill in (0.0, 0.3):
        log_odds = np.log(usual_recall / (1 - usual_recall)) + skill - difficulty
        recall = 1 / (1 + np.exp(-log_odds - random.normal(0, 0.4, shape)))
        beside = labelled * (1 - recall) * random.lognormal(-0.7, 0.5, shape)
        elsewhere = spurious * usual_pixels * (1 - usual_recall) * random.lognormal(-0.7, 1, shape)
        hits.append(np.floor(labelled * recall))
        unions.append(labelled + np.floor(beside + elsewhere))
    return np.array(hits), np.array(unions)


def mean_iou(sample, hits, unions):
    ious = []
    for parts, wholes in zip(hits.T, unions.T, strict=True):
        ious.append(sample.where(wholes > 0).ratio(parts, wholes, unit=1))
    return average_of_defined(ious)


def measure(hits, unions, clusters, studies, random):
    """Each method's coverage and mean width, and the share of studies that lack a class."""
    first, second = (hits.sum(axis=1) / unions.sum(axis=1)).mean(axis=1)
    truths = {"mean": first, "difference": second - first}
    sums = Counter()
    for study in range(studies):
        drawn = random.integers(hits.shape[1], size=clusters)
        sample = Sample.of_clusters(clusters)
        means = [mean_iou(sample, hits[model, drawn], unions[model, drawn]) for model in range(2)]
        estimands = {"mean": means[0], "difference": difference(means[1], means[0])}
        sums["lack a class"] += not unions[0, drawn].any(axis=0).all()
        for method, resamples in METHODS.items():
            settings = BootstrapSettings(resamples=resamples, seed=study, method=method)
            for name, found in estimate(sample.design, estimands, settings).items():
                low, high = found.ci or (np.nan, np.nan)
                sums[f"{method} {name} covers"] += low <= truths[name] <= high
                sums[f"{method} {name} width"] += high - low
    return {name: total / studies for name, total in sums.items()}


def show(title, figures):
    cells = [f"{name} {100 * value:.1f}" for name, value in figures.items()]
    print(f"{title}: {'; '.join(cells)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    studies = parser.parse_args().studies
    random = np.random.default_rng(0)
    for name, classes in POPULATIONS.items():
        hits, unions = synthetic(classes, random)
        for clusters in CLUSTERS:
            show(f"{name}, {clusters} clusters", measure(hits, unions, clusters, studies, random))


if __name__ == "__main__":
    main()
