"""From allocated strata to clips with their inclusion probabilities, and to each cell's coverage."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from jobs.stats.arrays import Integers
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.sampling.allocation import Cell, Stratum
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.timeline import routes_of, seconds_of


@dataclass(frozen=True)
class Fleet:
    routes: Sequence[str]
    devices: Sequence[str]
    device_of_route: Integers

    @classmethod
    def of(cls, routes: Sequence[str], owners: Sequence[str | None]) -> Self:
        devices, numbers = np.unique([owner or "" for owner in owners], return_inverse=True)
        return cls(routes, devices.tolist(), numbers)


class CellCount(BaseModel, frozen=True):
    set: str
    regime: str
    cell: str
    N_cell: int
    quota: int


class Drawn(BaseModel, frozen=True):
    clips: list[Clip]
    cells: list[CellCount]
    removed_by_guard: int = 0


def draw(
    name: str, strata: Sequence[Stratum], quotas: Mapping[Cell, int], fleet: Fleet, seed: int, guard: Guard
) -> Drawn:
    """A simple random sample from each stratum of the set `name`."""
    sizes: Counter[Cell] = Counter()
    regime_sizes: Counter[str] = Counter()
    for stratum in strata:
        sizes[stratum.cell] += len(stratum.units)
        regime_sizes[stratum.cell[0]] += len(stratum.units)
    clips, all_removed = [], 0
    for stratum in (each for each in strata if each.draws):
        regime, cell = stratum.cell
        group = "(pooled)" if stratum.device is None else fleet.devices[stratum.device]
        places, removed = guard.draw(stratum.units, stratum.draws, Chance(seed, name, regime, cell, group))
        all_removed += removed
        chosen = stratum.units[sorted(places)]
        clips += [
            Clip(
                set=name,
                regime=regime,
                device=fleet.devices[fleet.device_of_route[route]],
                route=fleet.routes[route],
                t=t,
                cell=cell,
                pi=len(places) / len(stratum.units),
                N_cell=sizes[stratum.cell],
                N_set=regime_sizes[regime],
                stratum=f"{name}/{regime}/{cell}/{group}",
                pi_exact=not removed,
            )
            for route, t in zip(routes_of(chosen), seconds_of(chosen).tolist(), strict=True)
        ]
    cells = [
        CellCount(set=name, regime=regime, cell=cell, N_cell=sizes[regime, cell], quota=quota)
        for (regime, cell), quota in quotas.items()
    ]
    return Drawn(clips=with_coverage(clips), cells=cells, removed_by_guard=all_removed)


def with_coverage(clips: Sequence[Clip]) -> list[Clip]:
    """A cell's covered units are those that its clips stand for: the sum of 1/π."""
    covered: dict[tuple[str, str, str], float] = {}
    for clip in clips:
        key = (clip.set, clip.regime, clip.cell)
        covered[key] = covered.get(key, 0) + 1 / (clip.pi or 1)
    return [
        clip.model_copy(update={"N_covered_cell": round(covered[clip.set, clip.regime, clip.cell], 6)})
        if clip.N_cell
        else clip
        for clip in clips
    ]
