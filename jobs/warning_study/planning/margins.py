"""The margin that a recall's interval is expected to have, and the cheapest sample that reaches a wanted one.

A margin is half of the 95% interval's width. `benchmarks/warning_coverage.py` checks these by simulation.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from jobs.warning_study.protocol.unseen import unseen_ratio, widened
from services.errors import InputError

STEP = 10  # clips that are added at a time
MAX_COUNT = 10_000  # that study.toml takes in one setting
# The interval for shares imagines one more device, which makes it this much wider than a t interval.
WIDENING = 1.05


@dataclass(frozen=True)
class Group:
    """Units that are drawn at one rate, with the events that they are guessed to hold."""

    weight: float
    hits: float
    misses: float


def expected_margin(groups: Sequence[Group], devices: int) -> float:
    """With r for recall, a hit adds w (1 − r)² to the variance of the total, and a miss adds w r²."""
    from scipy.special import stdtrit

    events = sum(group.hits + group.misses for group in groups)
    recall = sum(group.hits for group in groups) / events
    variance = 0.0
    for group in groups:
        variance += group.weight * (group.hits * (1 - recall) ** 2 + group.misses * recall**2)

    # On the scale of log odds, a limit cannot pass 0 or 1.
    error = WIDENING * math.sqrt(variance) / events
    reach = float(stdtrit(devices - 1, 0.975)) * error / (recall * (1 - recall))
    factor = math.exp(min(reach, 50))
    odds = recall / (1 - recall)
    interval = odds / (odds + factor), odds / (odds + 1 / factor)

    heaviest = max(group.weight for group in groups if group.misses)
    low, high = widened(recall, interval, unseen_ratio(heaviest, events))
    return (high - low) / 2


def cheapest(
    least: Mapping[str, int],
    most: Mapping[str, int],
    margin_of: Callable[[Mapping[str, int]], float],
    wanted: float,
) -> dict[str, int]:
    """Starts from `least`, and keeps adding clips wherever they narrow the interval most."""
    limits = {name: min(count, MAX_COUNT) for name, count in most.items()}
    best = margin_of(limits)
    if best > wanted:
        raise InputError(
            f"--margin: {wanted:g} is out of reach. Even {sum(limits.values()):,} clips give {best:.3f}. "
            "Ask for a wider margin, or record more."
        )

    counts = {name: min(count, limits[name]) for name, count in least.items()}
    while margin_of(counts) > wanted:
        choices = []
        for name, count in counts.items():
            if count < limits[name]:
                choices.append({**counts, name: min(count + STEP, limits[name])})
        counts = min(choices, key=margin_of)
    return counts


def require_between(option: str, value: float, low: float, high: float) -> None:
    if not low < value < high:
        raise InputError(
            f"{option}: {value:g} is out of range. Give a number above {low:g} and under {high:g}."
        )
