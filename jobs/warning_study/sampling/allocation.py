"""Sharing each cell's quota among strata, so that no draw can break a device's cap.

The allocation depends on the frame's counts and on no random number. So π = draws / units is exact.
"""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Integers
from jobs.warning_study.streams.timeline import Moments, routes_of

Cell = tuple[str, str]  # a regime, and a cell in it


@dataclass
class Stratum:
    cell: Cell
    device: int | None  # none for a pool of devices that are too small to reach the cap
    units: Moments
    draws: int = 0


def by_device(units: Moments, device_of_route: Integers) -> dict[int, Moments]:
    devices = device_of_route[routes_of(units)]
    order = np.argsort(devices, kind="stable")
    numbers, starts = np.unique(devices[order], return_index=True)
    groups = np.split(units[order], starts[1:])
    return dict(zip(numbers.tolist(), groups, strict=False))  # no units still make one empty group


def stratify(
    cells: Mapping[Cell, Moments], quotas: Mapping[Cell, int], device_of_route: Integers, pool_up_to: int
) -> list[Stratum]:
    """One stratum for each cell and device.

    Devices with at most `pool_up_to` units in all share one, unless their share of the quota is a whole draw.
    """
    by_cell = {}
    totals: Counter[int] = Counter()
    for cell, units in cells.items():
        by_cell[cell] = by_device(units, device_of_route)
        for device, own in by_cell[cell].items():
            totals[device] += len(own)

    strata = []
    for cell, devices in by_cell.items():
        pooled = []
        for device, units in devices.items():
            may_reach_cap = totals[device] > pool_up_to
            earns_a_draw = quotas[cell] * len(units) >= len(cells[cell])
            if may_reach_cap or earns_a_draw:
                strata.append(Stratum(cell, device, units))
            else:
                pooled.append(units)
        if pooled:
            units = np.sort(np.concatenate(pooled))
            strata.append(Stratum(cell, None, units))
    return strata


class Budget:
    """What the cells' quotas and the devices' caps still allow."""

    def __init__(self, quotas: Mapping[Cell, int], cap: int, spent_on: Sequence[Stratum] = ()) -> None:
        self._left = Counter(quotas)
        self._cap = cap
        self._used: Counter[int | None] = Counter()
        for stratum in spent_on:
            self._used[stratum.device] += stratum.draws

    def spend(self, stratum: Stratum) -> bool:
        """Give the stratum one more draw, if it may have one."""
        is_capped = stratum.device is not None and self._used[stratum.device] >= self._cap
        is_exhausted = stratum.draws == len(stratum.units)
        if is_capped or is_exhausted or not self._left[stratum.cell]:
            return False
        stratum.draws += 1
        self._left[stratum.cell] -= 1
        self._used[stratum.device] += 1
        return True


def allocate(strata: Sequence[Stratum], budget: Budget) -> None:
    """Cover as many units as the budget can, and share what is left in proportion to size."""
    largest_first = sorted(strata, key=lambda stratum: -len(stratum.units))
    # Where devices are few, the large cells would use up their caps and leave a small cell with no clip.
    started: set[Cell] = set()
    for stratum in largest_first:
        if stratum.cell not in started and budget.spend(stratum):
            started.add(stratum.cell)

    for stratum in largest_first:
        if not stratum.draws:
            budget.spend(stratum)

    # Each further draw goes to the stratum with the greatest claim. One that may not draw leaves the heap.
    waiting: list[tuple[float, int]] = []
    for place, stratum in enumerate(largest_first):
        if stratum.draws:
            heapq.heappush(waiting, (-_claim(stratum), place))
    while waiting:
        _, place = heapq.heappop(waiting)
        stratum = largest_first[place]
        if budget.spend(stratum):
            heapq.heappush(waiting, (-_claim(stratum), place))


def _claim(stratum: Stratum) -> float:
    return len(stratum.units) / (stratum.draws + 0.5)  # Webster's rule favours neither large nor small
