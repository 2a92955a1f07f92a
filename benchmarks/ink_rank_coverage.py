"""How often a ranking's ranges hold every model's true rank, on synthetic populations of tiles.

Each of three segments is a population of tiles, and each sample draws as many tiles from each. The truth is
the order of the populations' own pooled AUCs, which scikit-learn gives.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from ink_coverage import SCORES, TILE_PIXELS, histograms
from sklearn.metrics import roc_auc_score

from jobs.ink_validation.ranking.ranks import Contender, standings
from jobs.ink_validation.scoring.estimands import auc_estimand
from jobs.stats import BootstrapSettings, Design, Sample
from jobs.stats.engine import Analysis, Resampler, point_estimate

POPULATION = 2000  # tiles in each segment
SEGMENT_SHIFTS = (-0.4, 0.0, 0.4)  # of the ink's logit: the segments differ in difficulty
RESAMPLES = 500
LEVEL = 0.95


@dataclass(frozen=True)
class Population:
    ink_logit: float
    step: float  # by which each model's logit of ink lies below the one before
    inked_share: float = 1.0  # of the tiles
    failing_share: float = 0.0  # of the tiles, on which a model misses the ink. Each has its own
    has_gamblers: bool = False  # every other model never fails, and is a little worse everywhere


POPULATIONS = {
    "all but tied": Population(0.5, 0.0),
    "evenly spread": Population(0.5, 0.12),
    "near 1, rare failures": Population(2.0, 0.02, failing_share=0.05),
    "near 1, half never fail": Population(1.5, 0.0, failing_share=0.03, has_gamblers=True),
    "near 1, sparse ink": Population(2.0, 0.02, inked_share=0.25, failing_share=0.05),
}


def draw_population(random, population, models):
    """For each model, the counts by class, tile and bin. The tiles lie segment after segment."""
    tiles = POPULATION * len(SEGMENT_SHIFTS)
    has_ink = random.random(tiles) < population.inked_share
    ink = random.lognormal(7, 1, tiles).clip(1, TILE_PIXELS / 2).astype(int) * has_ink
    ink_means = random.normal(population.ink_logit, 0.5, tiles) + np.repeat(SEGMENT_SHIFTS, POPULATION)
    background_means = random.normal(-population.ink_logit - 1, 0.3, tiles)

    maps = []
    for model in range(models):
        own = ink_means - model * population.step + random.normal(0, 0.3, tiles)
        if population.has_gamblers and model % 2:
            own -= 1.0
        else:
            own -= 6 * (random.random(tiles) < population.failing_share)
        background = histograms(random, TILE_PIXELS - ink, background_means + random.normal(0, 0.2, tiles))
        maps.append(np.array([background, histograms(random, ink, own)]))
    return maps


def true_auc(counts):
    by_class = counts.sum(axis=1)
    return roc_auc_score(np.repeat([0, 1], len(SCORES)), np.tile(SCORES, 2), sample_weight=by_class.ravel())


def contenders_of(design, maps, seed):
    tiles = Sample.numbered(design, np.arange(design.clusters))
    aucs = {}
    for model, counts in enumerate(maps):
        aucs[model] = auc_estimand(tiles, counts, 0.0)
    analysis = Analysis(design, aucs, BootstrapSettings(RESAMPLES, seed))
    values = analysis.values(Resampler(design, analysis.measures, "rao-wu", seed).measure(0, RESAMPLES))
    return [Contender(point_estimate(auc), values[model], auc.shares) for model, auc in aucs.items()]


def bootstrapped_ranges(contenders):
    """What is often done in its place: the percentiles of each model's rank in the resamples."""
    resampled = np.array([each.resampled for each in contenders])
    ranks = 1 + (-resampled).argsort(axis=0).argsort(axis=0)
    return np.quantile(ranks, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1, method="nearest")


def measure(random, maps, tiles, samples):
    truths = np.array([true_auc(counts) for counts in maps])
    true_ranks = 1 + (-truths).argsort().argsort()
    design = Design((tiles,) * len(SEGMENT_SHIFTS))
    firsts = np.repeat(POPULATION * np.arange(len(SEGMENT_SHIFTS)), tiles)
    outcomes = []
    for seed in range(samples):
        drawn = firsts + random.integers(POPULATION, size=design.clusters)
        contenders = contenders_of(design, [counts[:, drawn] for counts in maps], seed)
        found = standings(design, contenders, LEVEL)
        low, high = np.transpose([(each.best_rank, each.worst_rank) for each in found])
        plain_low, plain_high = bootstrapped_ranges(contenders)
        gaps = truths - truths[np.argmax([each.point for each in contenders])]
        gap_low, gap_high = np.transpose([each.from_best.ci for each in found])
        outcomes.append(
            [
                np.all((low <= true_ranks) & (true_ranks <= high)),
                np.all((gap_low <= gaps) & (gaps <= gap_high)),
                np.mean(high - low + 1),
                np.all((plain_low <= true_ranks) & (true_ranks <= plain_high)),
            ]
        )
    ranks, differences, width, plain = np.mean(outcomes, axis=0)
    return f"{ranks:.1%} | {differences:.1%} | {width:.1f} | {plain:.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=12)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--tiles", type=int, nargs="+", default=[20, 200], help="From each segment.")
    parser.add_argument("--only", choices=POPULATIONS, nargs="+", default=POPULATIONS)
    options = parser.parse_args()

    print("| Models | Tiles a segment | All ranks held | All differences held | Ranks in a range | Plain |")
    print("|---" * 6 + "|")
    for seed, (name, population) in enumerate(POPULATIONS.items()):
        if name not in options.only:
            continue
        random = np.random.default_rng(seed)
        maps = draw_population(random, population, options.models)
        for tiles in options.tiles:
            print(f"| {name} | {tiles} | {measure(random, maps, tiles, options.samples)} |", flush=True)


if __name__ == "__main__":
    main()
