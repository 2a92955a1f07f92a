"""What the planner asks of a population, and what it learns from the studies that it draws there."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from jobs.stats.arrays import Floats

# Large studies vary less in shape and cost more, so fewer of them are simulated.
MOST_STUDIES = 1_000
FEWEST_STUDIES = 200
UNITS_SIMULATED = 2_000_000


class Outcome(NamedTuple):
    """One simulated study."""

    truth: float
    estimate: float
    low: float
    high: float


NO_INTERVAL = Outcome(math.nan, math.nan, math.nan, math.nan)


class Population(Protocol):
    @property
    def smallest(self) -> int:
        """The fewest units whose interval is more than descriptive."""

    @property
    def units(self) -> float:
        """How many there are in all, where the interval allows for that. Otherwise infinity."""

    @property
    def allowance(self) -> float:
        """What to multiply the simulated variances by, for what a pilot cannot show. For guesses it is 1."""

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        """Draw that many units, and give them their interval."""


@dataclass(frozen=True)
class Goal:
    """A margin to stay within, or a difference to detect, in the share `chance` of all studies."""

    kind: Literal["margin", "difference"]
    target: float  # a difference has a sign
    chance: float

    def reaches(self, outcomes: Floats) -> Floats:
        """For each study, what must stay below the target's size. It is infinite if there is no interval.

        For a margin it is half the interval's width. For a difference, it is how far the limit on the side of
        zero falls short of the truth: if by less than the difference, then the interval leaves out zero.
        """
        truth, _, low, high = outcomes.T
        if self.kind == "margin":
            reaches = (high - low) / 2
        elif self.target > 0:
            reaches = truth - low
        else:
            reaches = high - truth
        return np.where(np.isnan(reaches), np.inf, reaches)


@dataclass(frozen=True)
class Prospect:
    """What studies of one size can expect."""

    size: int
    studies: int  # that were simulated
    chance: float  # of reaching the goal
    assured: float  # the margin that the goal's share of them stay within, or the difference that they detect
    # The medians of how far the limits lie from the estimate.
    below: float
    above: float


def prospect(
    population: Population, goal: Goal, size: int, seed: int, studies: int | None = None
) -> Prospect:
    if studies is None:
        studies = max(FEWEST_STUDIES, min(MOST_STUDIES, UNITS_SIMULATED // size))
    random = np.random.default_rng([seed, size])
    outcomes = np.array([population.study(size, random) for _ in range(studies)])
    reaches = goal.reaches(outcomes) * math.sqrt(population.allowance)
    _, estimates, lows, highs = outcomes[np.isfinite(reaches)].T
    has_intervals = len(estimates) > 0
    return Prospect(
        size=size,
        studies=studies,
        chance=float(np.mean(reaches <= abs(goal.target))),
        assured=float(np.quantile(reaches, goal.chance, method="inverted_cdf")),
        below=float(np.median(estimates - lows)) if has_intervals else math.inf,
        above=float(np.median(highs - estimates)) if has_intervals else math.inf,
    )
