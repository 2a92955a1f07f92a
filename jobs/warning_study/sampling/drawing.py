"""From allocated strata to clips with their inclusion probabilities, and to each cell's coverage."""

from collections import Counter, defaultdict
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
    """The routes and devices of a split, which moments and strata know by their numbers."""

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

    @classmethod
    def joined(cls, parts: Sequence["Drawn"]) -> Self:
        clips = []
        cells = []
        for part in parts:
            clips += part.clips
            cells += part.cells
        return cls(clips=clips, cells=cells, removed_by_guard=sum(part.removed_by_guard for part in parts))


def draw(
    name: str,
    strata: Sequence[Stratum],
    quotas: Mapping[Cell, int],
    fleet: Fleet,
    seed: int,
    guard: Guard,
) -> Drawn:
    """A simple random sample from each stratum of the set `name`."""
    cell_sizes: Counter[Cell] = Counter()
    regime_sizes: Counter[str] = Counter()
    for stratum in strata:
        regime, _ = stratum.cell
        cell_sizes[stratum.cell] += len(stratum.units)
        regime_sizes[regime] += len(stratum.units)

    clips = []
    all_removed = 0
    for stratum in strata:
        if not stratum.draws:
            continue
        regime, cell = stratum.cell
        group = "(pooled)" if stratum.device is None else fleet.devices[stratum.device]
        chance = Chance(seed, name, regime, cell, group)
        places, removed = guard.draw(stratum.units, stratum.draws, chance)
        all_removed += removed

        chosen = stratum.units[sorted(places)]
        for route, t in zip(routes_of(chosen), seconds_of(chosen).tolist(), strict=True):
            clip = Clip(
                set=name,
                regime=regime,
                device=fleet.devices[fleet.device_of_route[route]],
                route=fleet.routes[route],
                t=t,
                cell=cell,
                pi=len(places) / len(stratum.units),
                N_cell=cell_sizes[stratum.cell],
                N_set=regime_sizes[regime],
                stratum=f"{name}/{regime}/{cell}/{group}",
                pi_exact=not removed,
            )
            clips.append(clip)

    cells = []
    for (regime, cell), quota in quotas.items():
        size = cell_sizes[regime, cell]
        cells.append(CellCount(set=name, regime=regime, cell=cell, N_cell=size, quota=quota))
    return Drawn(clips=with_coverage(clips), cells=cells, removed_by_guard=all_removed)


def with_coverage(clips: Sequence[Clip]) -> list[Clip]:
    """A cell's covered units are those that its clips stand for: the sum of 1/π."""
    covered: dict[tuple[str, str, str], float] = defaultdict(float)
    for clip in clips:
        covered[clip.set, clip.regime, clip.cell] += clip.inverse_pi

    updated = []
    for clip in clips:
        if clip.N_cell:
            units = round(covered[clip.set, clip.regime, clip.cell], 6)
            clip = clip.model_copy(update={"N_covered_cell": units})
        updated.append(clip)
    return updated
