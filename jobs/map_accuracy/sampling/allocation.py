"""Shares the sample's size among the strata. No random number enters, so π = drawn / units is exact."""

import heapq
import math
from collections.abc import Mapping
from typing import TypeVar

from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from jobs.map_accuracy.sampling.spec import Sizes
from services.errors import InputError

Number = TypeVar("Number", int, float)


def _for_each_stratum(given: Mapping[str, Number], units: Mapping[str, int], flag: str) -> dict[str, Number]:
    names = {name_key(name): name for name in units}
    sizes = ", ".join(f"{name} ({count:,} units)" for name, count in units.items())
    listed = f"The strata are: {sizes}."
    found = {}
    for name, number in given.items():
        if name_key(name) not in names:
            raise InputError(f"{flag} {name}: there is no such stratum.{nearest(name, units)} {listed}")
        found[names[name_key(name)]] = number
    for name in units:
        if name not in found:
            raise InputError(f"{flag}: give it for the stratum {name!r} too. {listed}")
    return {name: found[name] for name in units}


def _given(sizes: Sizes, units: Mapping[str, int]) -> dict[str, int]:
    drawn = _for_each_stratum(sizes.given, units, "--allocate")
    for name, count in drawn.items():
        if count > units[name]:
            raise InputError(f"--allocate {name}={count}: that stratum has only {units[name]:,} units.")
        if count < min(sizes.least, units[name]):
            raise InputError(f"--allocate {name}={count}: is below --least {sizes.least}. Draw more there.")
    return drawn


def _weights(sizes: Sizes, units: Mapping[str, int]) -> dict[str, float]:
    if sizes.allocation == "equal":
        return dict.fromkeys(units, 1.0)
    if sizes.allocation == "proportional":
        return {name: float(count) for name, count in units.items()}
    shares = _for_each_stratum(sizes.expected, units, "--expect")
    return {name: units[name] * math.sqrt(share * (1 - share)) for name, share in shares.items()}


def allocate(sizes: Sizes, units: Mapping[str, int]) -> dict[str, int]:
    """How many to draw from each stratum, given how many units each has."""
    if sizes.allocation == "given":
        return _given(sizes, units)
    if sizes.total > sum(units.values()):
        raise InputError(f"--size {sizes.total}: the map has only {sum(units.values()):,} units.")
    drawn = {name: min(sizes.least, count) for name, count in units.items()}
    needed = sum(drawn.values())
    if needed > sizes.total:
        raise InputError(
            f"--size {sizes.total}: {len(units)} strata with --least {sizes.least} need {needed:,} units. "
            "Raise the first, or lower the second."
        )

    # Webster's rule: each further unit goes to the stratum with the most weight for each one that it has.
    weights = _weights(sizes, units)
    waiting: list[tuple[float, int, str]] = []

    def queue(place: int, name: str) -> None:
        if drawn[name] < units[name]:
            heapq.heappush(waiting, (-weights[name] / (drawn[name] + 0.5), place, name))

    for place, name in enumerate(units):
        queue(place, name)
    for _ in range(sizes.total - needed):
        _, place, name = heapq.heappop(waiting)
        drawn[name] += 1
        queue(place, name)
    return drawn
