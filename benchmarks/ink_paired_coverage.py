"""How often the interval of a difference between two ink maps holds the truth, where that is hardest.

The two maps are close. One fails on a few tiles, and the other is a little worse on all of them. A sample
that misses the failures makes the first look both better and surer than it is.
"""

import argparse

import numpy as np
from ink_coverage import FIRST_INK_BIN, SCORES, TILE_PIXELS, histograms

from jobs.ink_validation.scoring.estimands import TITLES, estimands_of
from jobs.stats import Sample, difference, korn_graubard
from jobs.stats.engine import point_estimate

POPULATION = 6000
FAILING_SHARE = 0.03  # of the tiles
LEVEL = 0.95

# The mean logit of sound ink, and by how much a failure moves the logits of ink and of background.
POPULATIONS = {
    "A good map misses ink": (1.5, -6, 0),
    "A map near 1 misses ink": (3.5, -6, 0),
    "A map near 1 takes a whole tile for ink": (3.5, 0, 6),
}


def draw_population(random, ink_logit, ink_shift, background_shift):
    """The counts by class, tile and bin of the map that fails, and of the steady one."""
    ink = random.lognormal(7, 1, POPULATION).clip(1, TILE_PIXELS / 2).astype(int)
    ink_means = random.normal(ink_logit, 0.6, POPULATION)
    background_means = random.normal(-ink_logit - 1, 0.3, POPULATION)
    fails = random.random(POPULATION) < FAILING_SHARE

    maps = []
    for harm in (fails, 1 / 6):
        own_ink = ink_means + ink_shift * harm + random.normal(0, 0.3, POPULATION)
        own_background = background_means + background_shift * harm + random.normal(0, 0.2, POPULATION)
        background_counts = histograms(random, TILE_PIXELS - ink, own_background)
        maps.append(np.array([background_counts, histograms(random, ink, own_ink)]))
    return maps


def differences(maps):
    tiles = Sample.of_clusters(maps[0].shape[1])
    first, second = (estimands_of(tiles, each, each @ SCORES, FIRST_INK_BIN, 0.0) for each in maps)
    return tiles.design, [difference(first[metric], second[metric]) for metric in TITLES]


def coverage(random, maps, tiles, samples):
    """For each figure. The limits of `korn-graubard` need no resamples."""
    _, of_population = differences(maps)
    truths = [point_estimate(each) for each in of_population]
    held = np.zeros(len(truths))
    for _ in range(samples):
        drawn = random.integers(POPULATION, size=tiles)
        design, estimands = differences([each[:, drawn] for each in maps])
        for index, estimand in enumerate(estimands):
            low, high = korn_graubard.limits(design, estimand.shares, LEVEL, is_paired=True)
            held[index] += low <= truths[index] <= high
    return held / samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--tiles", type=int, nargs="+", default=[20, 40, 60, 180])
    options = parser.parse_args()

    print("| Population | Tiles |", " | ".join(TITLES.values()), "|")
    print("|---" * (len(TITLES) + 2) + "|")
    for seed, (name, population) in enumerate(POPULATIONS.items()):
        random = np.random.default_rng(seed)
        maps = draw_population(random, *population)
        for tiles in options.tiles:
            cells = [f"{100 * each:.0f}" for each in coverage(random, maps, tiles, options.samples)]
            print(f"| {name} | {tiles} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
