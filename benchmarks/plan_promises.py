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

from jobs.bootstrap import estimate as estimate_table
from jobs.map_accuracy.estimating.figures import estimate as estimate_map
from jobs.map_accuracy.labels.labelled import LabelledSample, Part, Population
from jobs.planning.maps import MapFigure, PilotMap
from jobs.planning.pilot_clusters import PilotClusters
from jobs.planning.plan import make_plan
from jobs.planning.request import Request
from jobs.planning.search import smallest_study
from jobs.planning.studies import FEWEST_STUDIES, Goal
from jobs.stats import BootstrapSettings, estimate

CHANCE = 0.8
PILOT_SIZES = (20, 50)
STUDIES_A_PILOT = 25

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

# By population: the margin, or for a difference None, which asks to detect the true one.
PILOT_GOALS = {
    "Recall Beta(2.8, 1.2)": 0.06,
    "Recall Beta(9, 1)": 0.025,
    "Recall Beta(3.8, 0.2)": 0.03,
    "5 to 25 rows, Beta(2.8, 1.2)": 0.04,
    "Two strata, weights 1 and 8": 0.03,
    "A tenth of clusters wholly missed": 0.07,
    "Very unequal sizes, Beta(2.8, 1.2)": 0.1,
    "Similar models": None,
    "Precisions, with different wholes": None,
    "Weighted rows at 90%": 0.06,
}

# The map's classes are the strata: their shares of the map, and each one's chances on the ground.
MAP_SHARES = np.array([0.02, 0.33, 0.65])
MAP_CHANCES = np.array([[0.8, 0.1, 0.1], [0.01, 0.92, 0.07], [0.005, 0.035, 0.96]])
MAP_GOALS = {
    "Overall accuracy, ±0.015": (MapFigure("overall_accuracy"), 0.015),
    "Area share of a class of 33%, ±0.015": (MapFigure("area_share", 1), 0.015),
    "Area share of a class of 2%, ±0.007": (MapFigure("area_share", 0), 0.007),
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


def check_guesses(studies: int) -> None:
    print_row("Guess", "Planned", "Promised", "Reached", "With a fifth fewer")
    print("|---" * 5 + "|")
    for name, guess in GUESSES.items():
        kind = "difference" if "gain" in guess else "margin"
        plan = make_plan(Request.checked(kind=kind, **guess))
        asked = {"new": {"kind": "mean", "y": "new", "where": "counts" if "prevalence" in guess else None}}
        if kind == "difference":
            asked |= {
                "old": {"kind": "mean", "y": "old"},
                "gain": {"kind": "difference", "of": ["new", "old"]},
            }
        options = {"cluster": "cluster", "population_size": guess.get("population_size")}
        options["resamples"] = 2000 if "sd" in guess else 2  # no share's limits depend on them

        random = np.random.default_rng(1)
        chances = []
        for size in (plan.prospect.size, round(0.8 * plan.prospect.size)):
            reached = []
            for seed in range(studies):
                found = estimate_table(guessed_rows(guess, size, random), asked, seed=seed, **options)
                reached.append(is_reached(found["gain" if kind == "difference" else "new"].ci, plan.goal))
            chances.append(fmean(reached))
        print_row(name, plan.prospect.size, *(f"{each:.0%}" for each in (plan.prospect.chance, *chances)))


def check_pilots(pilots: int) -> None:
    populations = {}
    for population in [*share_populations.differences(), *share_populations.shares()]:
        populations[population.name] = population
    print_row("Population", *(f"Pilots of {size}" for size in PILOT_SIZES))
    print("|---" * (1 + len(PILOT_SIZES)) + "|")
    for name, margin in PILOT_GOALS.items():
        population = populations[name]
        goal = Goal("margin", margin, CHANCE) if margin else Goal("difference", population.truth, CHANCE)
        print_row(name, *(after_pilots(population, goal, size, pilots) for size in PILOT_SIZES))


def after_pilots(population, goal: Goal, pilot_size: int, pilots: int) -> str:
    random = np.random.default_rng(pilot_size)
    settings = BootstrapSettings(2, 0, "korn-graubard")
    sizes = []
    reached = []
    for seed in range(pilots):
        design, estimand = draw(population, pilot_size, random)
        found = smallest_study(PilotClusters(design, estimand, settings), goal, seed, FEWEST_STUDIES)
        sizes.append(found.prospect.size)
        size = found.prospect.size + found.prospect.size % population.strata
        for _ in range(STUDIES_A_PILOT):
            design, estimand = draw(population, size, random)
            reached.append(is_reached(estimate(design, {"": estimand}, settings)[""].ci, goal))
    return f"{fmean(reached):.0%} ({median(sizes):,.0f})"


def map_sample(sizes, random: np.random.Generator) -> LabelledSample:
    pixels = MAP_SHARES * 1e7
    shows = np.eye(3, dtype=bool)
    population = Population(list("abc"), pixels, pixels, shows, shows * pixels, None, has_tiles=False)
    parts = []
    for stratum, size in enumerate(sizes):
        for found in random.choice(3, size, p=MAP_CHANCES[stratum]):
            parts.append(Part(len(parts), stratum, found, 1))
    return LabelledSample(list("abc"), population, np.repeat(np.arange(3), sizes), parts)


def check_maps(pilots: int) -> None:
    print_row("Map", "Pilots of 50 a stratum", "Pilots of 150 a stratum")
    print("|---" * 3 + "|")
    for name, (figure, margin) in MAP_GOALS.items():
        goal = Goal("margin", margin, CHANCE)
        print_row(name, *(after_map_pilots(figure, goal, each, pilots) for each in (50, 150)))


def after_map_pilots(figure: MapFigure, goal: Goal, each: int, pilots: int) -> str:
    random = np.random.default_rng(each)
    sizes = []
    reached = []
    for seed in range(pilots):
        pilot = PilotMap(map_sample([each] * 3, random), figure)
        sizes.append(smallest_study(pilot, goal, seed, FEWEST_STUDIES).prospect.size)
        for _ in range(STUDIES_A_PILOT // 5):
            figures = estimate_map(map_sample(pilot.allocate(sizes[-1]), random), 0.95)
            of_class = figures.classes["abc"[figure.place]]
            found = figures.overall_accuracy if figure.kind == "overall_accuracy" else of_class.area_share
            reached.append(is_reached(found.figure.ci, goal))
    return f"{fmean(reached):.0%} ({median(sizes):,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400, help="for each plan from guesses")
    parser.add_argument("--pilots", type=int, default=40, help="for each population")
    parser.add_argument("--only", choices=["guesses", "pilots", "maps"])
    arguments = parser.parse_args()
    checks = {
        "guesses": lambda: check_guesses(arguments.studies),
        "pilots": lambda: check_pilots(arguments.pilots),
        "maps": lambda: check_maps(arguments.pilots),
    }
    for name, check in checks.items():
        if arguments.only in (None, name):
            check()
            print()


if __name__ == "__main__":
    main()
