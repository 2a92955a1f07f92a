"""How often the 95% interval of a share holds the truth, under `korn-graubard` and under `rao-wu`. Seeded.

Usage: share_coverage.py [FOLDER] [--samples N] [--clusters N ...] [--only TEXT]

FOLDER holds real populations: CSV files with a row for each cluster, and the columns `hit` and `labelled`.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import share_populations
from share_populations import Population

from jobs.stats import BootstrapSettings, Design, Estimand, Sample, difference, estimate

CLUSTERS = (10, 20, 50, 100)
RESAMPLES = 400  # only `rao-wu` depends on them
COVERS = 0.91  # widths are averaged where `rao-wu` reaches this


@dataclass(frozen=True)
class Cell:
    """The result for one population and one number of clusters."""

    coverage: float
    rao_wu_coverage: float
    relative_width: float  # the mean width, over that of `rao-wu`


def draw(population: Population, clusters: int, random: np.random.Generator) -> tuple[Design, Estimand]:
    """Draw clusters with replacement, equally many from each stratum."""
    each = clusters // population.strata
    stratum_size = len(population.weights) // population.strata
    stratum = np.repeat(np.arange(population.strata), each)
    drawn = stratum * stratum_size + random.integers(stratum_size, size=clusters)

    design = Design((each,) * population.strata)
    sample = Sample.numbered(design, np.arange(clusters), population.weights[drawn])
    shares = []
    for parts, wholes in zip(population.parts, population.wholes, strict=True):
        share = sample.ratio(parts[drawn], wholes[drawn])
        shares.append(share.with_false_alarms() if population.has_false_alarms else share)
    if len(shares) == 1:
        return design, shares[0]
    return design, difference(*shares)


def measure(population: Population, clusters: int, samples: int) -> Cell:
    """A sample with no interval counts as a miss."""
    random = np.random.default_rng(clusters)
    truth = population.truth
    held = {"korn-graubard": 0, "rao-wu": 0}
    widths = {"korn-graubard": 0.0, "rao-wu": 0.0}
    for seed in range(samples):
        design, estimand = draw(population, clusters, random)
        estimands = {"korn-graubard": estimand, "rao-wu": estimand.not_a_share()}
        settings = BootstrapSettings(RESAMPLES, seed, "korn-graubard")
        for method, found in estimate(design, estimands, settings).items():
            if found.ci:
                low, high = found.ci
                held[method] += low <= truth <= high
                widths[method] += high - low
    return Cell(
        coverage=held["korn-graubard"] / samples,
        rao_wu_coverage=held["rao-wu"] / samples,
        relative_width=widths["korn-graubard"] / widths["rao-wu"],
    )


def print_table(title: str, populations: list[Population], sizes: list[int], samples: int) -> None:
    print_row(title, *sizes)
    print("|---" * (1 + len(sizes)) + "|")
    cells = []
    for population in populations:
        row = [measure(population, clusters, samples) for clusters in sizes]
        print_row(population.name, *map(shown, row))
        cells += row

    coverage = fmean(cell.coverage for cell in cells)
    rao_wu_coverage = fmean(cell.rao_wu_coverage for cell in cells)
    print(f"\nMean coverage is {coverage:.1%}, against {rao_wu_coverage:.1%}.")
    widths = [cell.relative_width for cell in cells if cell.rao_wu_coverage >= COVERS]
    if widths:
        print(f"Where `rao-wu` covers {COVERS:.0%}, the mean relative width is {fmean(widths):.2f}.")
    print()


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def shown(cell: Cell) -> str:
    return f"{100 * cell.coverage:.1f} ({100 * cell.rao_wu_coverage:.0f}) ×{cell.relative_width:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--samples", type=int, default=2_000)
    parser.add_argument("--clusters", type=int, nargs="+", default=CLUSTERS)
    parser.add_argument("--only", default="", help="the populations whose names hold this text")
    arguments = parser.parse_args()
    if any(clusters < 4 or clusters % 2 for clusters in arguments.clusters):
        parser.error("Give even numbers of clusters, from 4, so that they split into two strata.")
    if arguments.samples < 100:
        parser.error("Give 100 samples or more.")

    real = []
    if arguments.folder:
        for path in sorted(arguments.folder.glob("*.csv")):
            real.append(share_populations.read_population(path))
        if not real:
            parser.error(f"{arguments.folder} holds no CSV file.")

    tables = {
        "Share": share_populations.shares() + real,
        "Difference": share_populations.differences(),
        "Later check": share_populations.later_checks(),
        "Paired ratio": share_populations.paired_ratios(),
    }
    for title, populations in tables.items():
        chosen = [each for each in populations if arguments.only in each.name]
        if chosen:
            print_table(title, chosen, arguments.clusters, arguments.samples)


if __name__ == "__main__":
    main()
