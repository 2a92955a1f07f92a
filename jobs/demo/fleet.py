"""A synthetic fleet whose hazards are known, and systems that score it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.random import Generator

STEP = 0.2
ROUTE_ROWS = 3000
HAZARDS_AN_HOUR = 14
DECOYS_AN_HOUR = 40
# A clip shows a hazard if its anchor lies from this long before the onset to this long after, in seconds.
SEEN_BEFORE = 10
SEEN_AFTER = 3
TIMES = np.round(np.arange(ROUTE_ROWS) * STEP, 1)  # of each route's rows


class System(NamedTuple):
    notices: float  # the share of hazards that raise its score
    lead: float  # by how many seconds, on average
    gain: float = 1.0  # above 1, the score saturates


SYSTEMS = {"A": System(0.85, 4.0), "B": System(0.65, 2.5), "C": System(0.5, 1.0, gain=1.65)}


@dataclass(frozen=True)
class Fleet:
    scores: pl.DataFrame
    hazards: dict[str, np.ndarray]  # each route's onsets

    @classmethod
    def generate(
        cls,
        routes: Mapping[str, int],
        devices: int = 40,
        systems: Mapping[str, System] = SYSTEMS,
        regimes: tuple[str, ...] = ("manual", "engaged"),
        seed: int = 0,
    ) -> Self:
        """`routes` gives each split's ten-minute routes in each regime. Some devices drive far more."""
        random = np.random.default_rng(seed)
        usage = random.lognormal(0, 0.8, devices)
        frames: list[pl.DataFrame] = []
        hazards = {}
        for split, regime in product(routes, regimes):
            drivers = random.choice(devices, routes[split], p=usage / usage.sum())
            for device in drivers:
                route = f"route-{len(frames):05}"
                hazards[route], columns = _route(random, systems)
                names = {
                    "split": split,
                    "regime": regime,
                    "device": f"{split}-car-{device:02}",
                    "route": route,
                }
                frames.append(pl.DataFrame({**names, **columns}))
        return cls(pl.concat(frames), hazards)

    def onset(self, route: str, t: float) -> float | None:
        """The onset of the hazard that a clip at this moment shows, if it shows one."""
        for onset in self.hazards[route]:
            ahead = round(onset - t, 3)
            if -SEEN_AFTER <= ahead <= SEEN_BEFORE:
                return float(onset)
        return None


def _route(random: Generator, systems: Mapping[str, System]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """One route's hazards, and its columns. A decoy raises the scores, but is no hazard."""
    hazards = _moments(random, HAZARDS_AN_HOUR)
    decoys = _moments(random, DECOYS_AN_HOUR)
    phase = random.uniform(0, 6.3)
    speed = 11 + 11 * np.sin(TIMES / 70 + phase)
    columns = {"t": TIMES, "speed": np.round(speed, 1)}
    for name, system in systems.items():
        columns[name] = _scores(random, system, hazards, decoys)
    return hazards, columns


def _moments(random: Generator, an_hour: float) -> np.ndarray:
    slots = TIMES[100:-100:150]  # half a minute apart, so that no clip shows two
    is_taken = random.random(len(slots)) < an_hour / 120
    delays = STEP * random.integers(0, 50, is_taken.sum())
    moments: np.ndarray = np.round(slots[is_taken] + delays, 1)
    return moments


def _scores(random: Generator, system: System, hazards: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """Noise, with a bump before each hazard that the system notices, and at half of the decoys."""
    score = random.beta(2, 14, ROUTE_ROWS)
    is_noticed = random.random(len(hazards)) < system.notices
    for onset in hazards[is_noticed]:
        centre = onset - random.normal(system.lead, 1.5)
        score = np.maximum(score, _bump(centre, height=random.uniform(0.6, 1)))

    is_mistaken = random.random(len(decoys)) < 0.5
    for decoy in decoys[is_mistaken]:
        centre = decoy + random.normal(0, 2)
        score = np.maximum(score, _bump(centre, height=random.uniform(0.3, 0.85)))
    saturated = np.minimum(system.gain * score, 1)
    return np.round(saturated, 5)


def _bump(centre: float, height: float) -> np.ndarray:
    distance = (TIMES - centre) / 1.5
    shape: np.ndarray = height * np.exp(-0.5 * distance**2)
    return shape
