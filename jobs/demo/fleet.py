"""A synthetic fleet whose hazards are known, and systems that score it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

STEP = 0.2
ROUTE_ROWS = 3000
HAZARDS_AN_HOUR = 14
DECOYS_AN_HOUR = 40
SEEN_BEFORE, SEEN_AFTER = 10, 3  # seconds round its onset in which a clip shows a hazard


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
        for split, count in routes.items():
            for regime in regimes:
                for device in random.choice(devices, count, p=usage / usage.sum()):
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
        shown = [onset for onset in self.hazards[route] if -SEEN_AFTER <= round(onset - t, 3) <= SEEN_BEFORE]
        return float(shown[0]) if shown else None


def _route(
    random: np.random.Generator, systems: Mapping[str, System]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    t = np.round(np.arange(ROUTE_ROWS) * STEP, 1)

    def moments(an_hour: float) -> np.ndarray:
        slots = t[100:-100:150]  # half a minute apart, so that no clip shows two
        chosen = slots[random.random(len(slots)) < an_hour / 120]
        jittered: np.ndarray = np.round(chosen + STEP * random.integers(0, 50, len(chosen)), 1)
        return jittered

    def bump(centre: float, height: float) -> np.ndarray:
        shape: np.ndarray = height * np.exp(-0.5 * ((t - centre) / 1.5) ** 2)
        return shape

    hazards, decoys = moments(HAZARDS_AN_HOUR), moments(DECOYS_AN_HOUR)
    columns = {"t": t, "speed": np.round(np.maximum(0, 11 + 11 * np.sin(t / 70 + random.uniform(0, 6.3))), 1)}
    for name, system in systems.items():
        score = random.beta(2, 14, ROUTE_ROWS)
        for onset in hazards[random.random(len(hazards)) < system.notices]:
            score = np.maximum(score, bump(onset - random.normal(system.lead, 1.5), random.uniform(0.6, 1)))
        for decoy in decoys[random.random(len(decoys)) < 0.5]:
            score = np.maximum(score, bump(decoy + random.normal(0, 2), random.uniform(0.3, 0.85)))
        columns[name] = np.round(np.minimum(system.gain * score, 1), 5)
    return hazards, columns
