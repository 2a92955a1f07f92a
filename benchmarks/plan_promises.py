"""Whether `plan` keeps its promises: how often a study of the planned size reaches its goal. Seeded.

Usage: plan_promises.py [--studies N] [--pilots N] [--only guesses|pilots|maps]

Every study here is drawn apart from the planner, and gets its interval from the code that the jobs run.
Every plan is made for a chance of 80%.
"""

import argparse
from statistics import fmean, median

import numpy as np
import share_populations
from share_coverage import draw, print_row

from jobs.map_accuracy.estimating.figures import estimate as estimate_map
from jobs.map_accuracy.labels.labelled import LabelledSample, Part, Population
from jobs.planning.maps import MapFigure, PilotMap
from jobs.planning.pilot_clusters import PilotClusters
from jobs.planning.plan import make_plan
from jobs.planning.request import Request
from jobs.planning.studies import Goal, prospect
from jobs.stats import BootstrapSettings, Design, Sample, difference, estimate

CHANCE = 0.8
PILOT_SIZES = (20, 50)
CLUSTERS_AFTER_A_PILOT = 150
MAP_PILOT_SIZES = (50, 150)  # in each stratum
PIXELS_AFTER_A_PILOT = 1500
STUDIES_A_PROMISE = 50  # fewer than `plan` simulates, since the pilots differ far more

GUESSES = {
    "A share of 0.5, ±0.05": {"share": 0.5, "margin": 0.05},
    "A share of 0.98, ±0.01": {"share": 0.98, "margin": 0.01},
    "0.9 in clusters of 20, ±0.03": {"share": 0.9, "margin": 0.03, "cluster_size": 20, "correlation": 0.1},
    "A recall of 0.8, 10% positives, ±0.08": {"share": 0.8, "margin": 0.08, "prevalence": 0.1},
    "0.7 among 500 items, ±0.04": {"share": 0.7, "margin": 0.04, "population_size": 500},
    "A mean with an SD of 10, ±1.5": {"sd": 10, "margin": 1.5},
    "A gain of 0.03 on 0.85": {"share": 0.85, "gain": 0.03, "disagreement": 0.08},
    "A gain of 0.05, clusters of 10": {
        "share": 0.8,
        "gain": 0.05,
        "disagreement": 0.15,
        "cluster_size": 10,
        "correlation": 0.2,
    },
    "A gain of 0.05 among 400 items": {
        "share": 0.8,
        "gain": 0.05,
        "disagreement": 0.15,
        "population_size": 400,
    },
    "A gain of 2 in a mean, SD 10": {"sd": 10, "gain": 2},
}

# A margin is promised for a share, and for a difference the smallest one that is detected.
PILOT_POPULATIONS = [
    "Recall Beta(2.8, 1.2)",
    "Recall Beta(3.8, 0.2)",
    "5 to 25 rows, Beta(2.8, 1.2)",
    "Very unequal sizes, Beta(2.8, 1.2)",
    "Similar models",
    "Weighted rows at 90%",
    # These played no part in choosing the allowance for unseen clusters.
    "Recall Beta(9, 1)",
    "Two strata, weights 1 and 8",
    "A tenth of clusters wholly missed",
    "Precisions, with different wholes",
]

# The map's classes are the strata: their shares of the map, and each one's chances on the ground.
MAP_SHARES = np.array([0.02, 0.33, 0.65])
MAP_CHANCES = np.array([[0.8, 0.1, 0.1], [0.01, 0.92, 0.07], [0.005, 0.035, 0.96]])
MAP_FIGURES = {
    "Overall accuracy": MapFigure("overall_accuracy"),
    "Area of a class of 33%": MapFigure("area_share", 1),
    "Area of a class of 2%": MapFigure("area_share", 0),
}


def is_reached(ci, goal: Goal) -> bool:
    if ci is None:
        return False
    low, high = ci
    if goal.kind == "margin":
        return (high - low) / 2 <= goal.target
    return low > 0 if goal.target > 0 else high < 0


def guessed_rows(guess: dict, clusters: int, random: np.random.Generator) -> dict:
    """A table with a row an item, from a population in which the guesses are true."""
    sizes = np.ones(clusters, dtype=int)
    if "cluster_size" in guess:  # gamma sizes, where the planner's are lognormal
        sizes = np.rint(random.gamma(4, guess["cluster_size"] / 4, clusters)).astype(int)
    cluster = np.repeat(np.arange(clusters), sizes)
    if "sd" in guess:
        return {
            "cluster": cluster,
            "new": random.normal(guess.get("gain", 0), guess["sd"], clusters),
            "old": 0 * cluster,
        }

    share, gain, disagreement = guess["share"], guess.get("gain", 0), guess.get("disagreement", 0)
    lost = (disagreement - gain) / 2
    chances = np.array([share - lost, lost + gain, lost, 1 - share - lost - gain])  # both, new, old, neither
    if "population_size" in guess:
        everything = np.repeat(np.arange(4), np.rint(chances * guess["population_size"]).astype(int))
        kinds = random.choice(everything, clusters, replace=False)
    else:
        own = np.tile(chances, (clusters, 1))
        if "correlation" in guess:
            own = random.dirichlet(chances * (1 / guess["correlation"] - 1), clusters)
        kinds = (random.random(len(cluster))[:, None] > own.cumsum(axis=1)[cluster]).sum(axis=1)
    counts = random.random(len(cluster)) < guess.get("prevalence", 1)
    return {"cluster": cluster, "new": kinds <= 1, "old": kinds % 2 == 0, "counts": counts}


def interval_of(rows: dict, guess: dict, clusters: int, seed: int):
    populations = (guess["population_size"],) if "population_size" in guess else ()
    sample = Sample.numbered(Design((clusters,), populations=populations), rows["cluster"])
    if "prevalence" in guess:
        sample = sample.where(rows["counts"])
    estimand = sample.mean(rows["new"])
    if "gain" in guess:
        estimand = difference(estimand, sample.mean(rows["old"]))
    resamples = 1000 if "sd" in guess else 2  # no share's limits depend on them
    return estimate(sample.design, {"": estimand}, BootstrapSettings(resamples, seed, "korn-graubard"))[""].ci


def check_guesses(studies: int) -> None:
    print_row("Guess", "Planned", "Promised", "Reached", "With a fifth fewer")
    print("|---" * 5 + "|")
    for name, guess in GUESSES.items():
        kind = "difference" if "gain" in guess else "margin"
        plan = make_plan(Request.checked(kind=kind, **guess))
        random = np.random.default_rng(1)
        chances = []
        for size in (plan.prospect.size, round(0.8 * plan.prospect.size)):
            reached = []
            for seed in range(studies):
                rows = guessed_rows(guess, size, random)
                reached.append(is_reached(interval_of(rows, guess, size, seed), plan.goal))
            chances.append(fmean(reached))
        print_row(name, plan.prospect.size, *(f"{each:.0%}" for each in (plan.prospect.chance, *chances)))


def kept(promises: list[float], reaches: list[float]) -> str:
    """How often a real study kept a pilot's promise, and the median promise's variance over the right one."""
    chance = np.mean(np.less_equal.outer(reaches, promises))
    caution = (median(promises) / np.quantile(reaches, CHANCE)) ** 2
    return f"{chance:.0%} ×{caution:.1f}"


def check_pilots(pilots: int, studies: int) -> None:
    populations = {}
    for population in [*share_populations.differences(), *share_populations.shares()]:
        populations[population.name] = population
    print_row("Population", *(f"Pilots of {size}" for size in PILOT_SIZES))
    print("|---" * (1 + len(PILOT_SIZES)) + "|")
    for name in PILOT_POPULATIONS:
        print_row(name, *after_pilots(populations[name], pilots, studies))


def after_pilots(population, pilots: int, studies: int) -> list[str]:
    random = np.random.default_rng(1)
    settings = BootstrapSettings(2, 0, "korn-graubard")
    goal = Goal("margin" if len(population.parts) == 1 else "difference", 1, CHANCE)
    truth = population.truth
    reaches = []
    for _ in range(studies):
        design, estimand = draw(population, CLUSTERS_AFTER_A_PILOT, random)
        low, high = estimate(design, {"": estimand}, settings)[""].ci
        reaches.append((high - low) / 2 if goal.kind == "margin" else truth - low)

    cells = []
    for size in PILOT_SIZES:
        promises = []
        for seed in range(pilots):
            pilot = PilotClusters(*draw(population, size, random), settings)
            promises.append(prospect(pilot, goal, CLUSTERS_AFTER_A_PILOT, seed, STUDIES_A_PROMISE).assured)
        cells.append(kept(promises, reaches))
    return cells


def map_sample(sizes, random: np.random.Generator) -> LabelledSample:
    pixels = MAP_SHARES * 1e7
    shows = np.eye(3, dtype=bool)
    population = Population(list("abc"), pixels, pixels, shows, shows * pixels, None, has_tiles=False)
    parts = []
    for stratum, size in enumerate(sizes):
        for found in random.choice(3, size, p=MAP_CHANCES[stratum]):
            parts.append(Part(len(parts), stratum, found, 1))
    return LabelledSample(list("abc"), population, np.repeat(np.arange(3), sizes), parts)


def check_maps(pilots: int, studies: int) -> None:
    random = np.random.default_rng(1)
    reaches = {name: [] for name in MAP_FIGURES}
    for _ in range(studies):
        figures = estimate_map(map_sample([PIXELS_AFTER_A_PILOT // 3] * 3, random), 0.95)
        for name, figure in MAP_FIGURES.items():
            of_class = figures.classes["abc"[figure.place]]
            found = figures.overall_accuracy if figure.kind == "overall_accuracy" else of_class.area_share
            low, high = found.figure.ci
            reaches[name].append((high - low) / 2)

    print_row("Map", *(f"Pilots of {size} a stratum" for size in MAP_PILOT_SIZES))
    print("|---" * (1 + len(MAP_PILOT_SIZES)) + "|")
    goal = Goal("margin", 1, CHANCE)
    for name, figure in MAP_FIGURES.items():
        cells = []
        for size in MAP_PILOT_SIZES:
            promises = []
            for seed in range(pilots):
                pilot = PilotMap(map_sample([size] * 3, random), figure)
                promises.append(prospect(pilot, goal, PIXELS_AFTER_A_PILOT, seed, STUDIES_A_PROMISE).assured)
            cells.append(kept(promises, reaches[name]))
        print_row(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400, help="real ones, for each plan")
    parser.add_argument("--pilots", type=int, default=60, help="for each population")
    parser.add_argument("--only", choices=["guesses", "pilots", "maps"])
    arguments = parser.parse_args()
    checks = {
        "guesses": lambda: check_guesses(arguments.studies),
        "pilots": lambda: check_pilots(arguments.pilots, arguments.studies),
        "maps": lambda: check_maps(arguments.pilots, arguments.studies),
    }
    for name, check in checks.items():
        if arguments.only in (None, name):
            check()
            print()


if __name__ == "__main__":
    main()
