"""How often the ink validation's 95% intervals hold the truth, on synthetic populations of tiles.

Each sample draws tiles from a population of 4,000, whose own figures are the truth. A cell gives the coverage
in percent of rao-wu and then of korn-graubard, and the ratio of their mean widths.
"""

import argparse
from collections import defaultdict

import numpy as np
from scipy.special import expit, ndtr

from jobs.ink_validation.scoring.estimands import TITLES, estimands_of
from jobs.stats import BootstrapSettings, Sample, difference
from jobs.stats.engine import Analysis, Resampler, point_estimate

POPULATION = 4000
TILE_PIXELS = 128 * 128
METHODS = ("rao-wu", "korn-graubard")
PAIRED = ("roc_auc", "balanced_accuracy", "f1")

# Scores are normal on the logit scale, in 32 bins. The threshold is at 0.
EDGES = np.linspace(-8, 8, 33)
SCORES = expit((EDGES[:-1] + EDGES[1:]) / 2)
FIRST_INK_BIN = 16

# The share of tiles with ink, the mean logit of sound ink, and the share of tiles that the model gets wrong.
POPULATIONS = {
    "middling": (1.0, 0.5, 0.0),
    "near 1": (1.0, 2.5, 0.05),
    "near 1, sparse ink": (0.25, 2.5, 0.05),
}


def histograms(random, pixels, means):
    passed = ndtr(EDGES[1:-1] - means[:, None])
    chances = np.diff(passed, prepend=0, append=1)
    return random.multinomial(pixels, chances)


def draw_population(random, inked_share, ink_logit, failing_share):
    """The counts by class, tile and bin of a prediction, and of a control that is a little worse."""
    has_ink = random.random(POPULATION) < inked_share
    ink = random.lognormal(7, 1, POPULATION).clip(1, TILE_PIXELS / 2).astype(int) * has_ink
    ink_means = random.normal(ink_logit, 0.5, POPULATION)
    background_means = random.normal(-ink_logit - 1, 0.3, POPULATION)

    maps = []
    for _ in ("prediction", "control"):
        # Most of a good model's errors lie in a few tiles: missed ink, or fibres that it takes for ink.
        ink_means = ink_means - 5 * (random.random(POPULATION) < failing_share)
        background_means = background_means + 2.5 * (random.random(POPULATION) < failing_share)
        background_counts = histograms(random, TILE_PIXELS - ink, background_means)
        maps.append(np.array([background_counts, histograms(random, ink, ink_means)]))
        ink_means = ink_means - random.normal(0.3, 0.3, POPULATION)
    return maps


def all_estimands(maps):
    tiles = Sample.of_clusters(maps[0].shape[1])
    own, control = (estimands_of(tiles, each, each @ SCORES, FIRST_INK_BIN, 0.0) for each in maps)
    estimands = {title: own[metric] for metric, title in TITLES.items()}
    del estimands["IoU"]  # the job takes its limits from those of F1
    for metric in PAIRED:
        estimands[f"{TITLES[metric]}, paired"] = difference(own[metric], control[metric])
    return tiles.design, estimands


def measure(random, maps, tiles, samples):
    """For each figure, the text of its cell."""
    _, of_population = all_estimands(maps)
    truth = {name: point_estimate(each) for name, each in of_population.items()}
    intervals = defaultdict(list)
    for seed in range(samples):
        drawn = random.integers(POPULATION, size=tiles)
        design, estimands = all_estimands([each[:, drawn] for each in maps])
        measured = None
        for method in METHODS:
            analysis = Analysis(design, estimands, BootstrapSettings(250, seed, method))
            if measured is None:  # both methods draw the same resamples
                measured = Resampler(design, analysis.measures, method, seed).measure(0, 250)
            for name, estimate in analysis.estimates(measured).items():
                if estimate.ci:
                    intervals[name, method].append(estimate.ci)

    cells = {}
    for name, value in truth.items():
        coverage = []
        widths = []
        for method in METHODS:
            low, high = np.transpose(intervals[name, method])
            coverage.append(100 * np.mean((low <= value) & (value <= high)))
            widths.append(np.mean(high - low))
        cells[name] = f"{coverage[0]:.0f}, {coverage[1]:.0f}, ×{widths[1] / widths[0]:.1f}"
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--inked-tiles", type=int, nargs="+", default=[10, 20], help="On average.")
    options = parser.parse_args()

    random = np.random.default_rng(0)
    columns = {}
    for name, (inked_share, *model) in POPULATIONS.items():
        maps = draw_population(random, inked_share, *model)
        for inked in options.inked_tiles:
            tiles = round(inked / inked_share)
            columns[f"{name}, {inked}"] = measure(random, maps, tiles, options.samples)

    print("| Figure |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for figure in next(iter(columns.values())):
        print(f"| {figure} |", " | ".join(cells[figure] for cells in columns.values()), "|")


if __name__ == "__main__":
    main()
