"""Finds the smallest study that reaches a goal, with few simulations.

A margin shrinks about as the square root of 1 / n − 1 / N. Each simulation therefore says where to look next,
between the largest size that failed and the smallest that passed.
"""

import math
from dataclasses import dataclass, replace

from jobs.planning.studies import FEWEST_STUDIES, Goal, Population, Prospect, prospect
from services.errors import InputError

LARGEST_SIMULATED = 100_000
LARGEST_PLANNED = 10**9
FIRST_SIZE = 50
ROUGH_STEPS = 3  # with few studies each, to come near the answer
MOST_GROWTH = 30  # in one step
CLOSE_ENOUGH = 0.03  # a simulation cannot tell sizes apart that are nearer than this


@dataclass(frozen=True)
class Found:
    prospect: Prospect
    is_extrapolated: bool = False


def smallest_study(population: Population, goal: Goal, seed: int) -> Found:
    largest = int(min(population.units, max(LARGEST_SIMULATED, population.smallest)))
    smallest = min(population.smallest, largest)
    size = min(max(FIRST_SIZE, smallest), largest)
    for _ in range(ROUGH_STEPS):
        rough = prospect(population, goal, size, seed, FEWEST_STUDIES)
        size = min(max(_next_size(population, goal, rough), smallest), largest)
        if size == largest:
            break

    failed = smallest - 1
    passed: Prospect | None = None
    while True:
        tried = prospect(population, goal, size, seed)
        if tried.chance >= goal.chance:
            passed = tried
        elif size == largest:
            return _extrapolated(population, goal, tried)
        else:
            failed = size

        step = max(1, math.floor(CLOSE_ENOUGH * size))
        if passed and passed.size - failed <= step:
            return Found(passed)
        highest = passed.size - step if passed else largest
        size = min(max(_next_size(population, goal, tried), failed + step), highest)
        size = max(size, failed + 1)


def _size_for_target(population: Population, goal: Goal, tried: Prospect) -> float:
    shrinking = (goal.target / tried.assured) ** 2
    variance = 1 / tried.size - 1 / population.units
    return 1 / (variance * shrinking + 1 / population.units)


def _next_size(population: Population, goal: Goal, tried: Prospect) -> int:
    if math.isinf(tried.assured):  # too many studies had no interval
        return 4 * tried.size
    if tried.assured <= 0:
        return tried.size // 2
    size = _size_for_target(population, goal, tried)
    return math.ceil(min(size, MOST_GROWTH * tried.size))


def _extrapolated(population: Population, goal: Goal, tried: Prospect) -> Found:
    """Past the largest simulated size, the square root alone decides. Where it errs, it asks for too many."""
    size = _size_for_target(population, goal, tried) if math.isfinite(tried.assured) else math.inf
    if size > LARGEST_PLANNED:
        raise InputError(f"No study of a practical size reaches {goal.target:g}. Check the figure's unit.")
    shrinking = abs(goal.target) / tried.assured
    extended = replace(
        tried,
        size=math.ceil(size),
        chance=goal.chance,
        assured=abs(goal.target),
        below=tried.below * shrinking,
        above=tried.above * shrinking,
    )
    return Found(extended, is_extrapolated=True)
