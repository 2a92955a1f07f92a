"""An allocation of a state validation's windows that gives recall a wanted margin.

The frame gives the cells' sizes. The guessed hits are spread evenly over the rows of the positive states,
and the guessed misses over all other rows. No cell gets fewer windows than the study gives it now.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats
from jobs.warning_study.planning.margins import Group, cheapest, expected_margin, require_between
from jobs.warning_study.protocol.state_settings import State, state_of
from jobs.warning_study.state.frame import Frame
from jobs.warning_study.state.quotas import quotas_of
from jobs.warning_study.streams.timeline import routes_of
from services.errors import InputError


@dataclass(frozen=True)
class WindowPlan:
    allocation: dict[str, int]
    cap: int
    windows: int  # with the top-up
    margin: float  # that recall is expected to have
    present_margin: float  # under the study's own allocation
    rows_in_no_cell: int


class _Cells:
    """The frame's cells and their halves, with the events that each is guessed to hold."""

    def __init__(self, frame: Frame, settings: State, prevalence: float, recall: float) -> None:
        self._halves: Counter[tuple[str, str]] = Counter()  # rows, by cell and half
        self.rows: Counter[str] = Counter()
        for stratum in frame.strata:
            self._halves[stratum.cell, stratum.half] += len(stratum.units)
            self.rows[stratum.cell] += len(stratum.units)
        self._half_counts = Counter(cell for cell, _ in self._halves)
        self._positive = {cell for cell in self.rows if state_of(cell) in settings.positive}
        self._devices = max(2, len([device for device in frame.fleet.devices if device]))

        positive_rows = sum(self.rows[cell] for cell in self._positive)
        other_rows = self.rows.total() - positive_rows
        hits = self.rows.total() * prevalence * recall
        misses = self.rows.total() * prevalence * (1 - recall)
        if hits > positive_rows or misses > other_rows:
            raise InputError(
                f"--prevalence and --recall make {hits:,.0f} hits and {misses:,.0f} misses, but the frame "
                f"has {positive_rows:,} rows in positive states and {other_rows:,} in others."
            )
        self._hits_a_row = hits / positive_rows
        self._misses_a_row = misses / other_rows

    def margin(self, allocation: Mapping[str, int]) -> float:
        groups = []
        for (cell, _), rows in self._halves.items():
            windows = allocation[cell] / self._half_counts[cell]
            weight = max(1, rows / windows)
            if cell in self._positive:
                groups.append(Group(weight, hits=rows * self._hits_a_row, misses=0))
            else:
                groups.append(Group(weight, hits=0, misses=rows * self._misses_a_row))
        return expected_margin(groups, self._devices)


def plan_windows(
    frame: Frame, settings: State, *, prevalence: float, recall: float, margin: float
) -> WindowPlan:
    require_between("--prevalence", prevalence, 0, 1)
    require_between("--recall", recall, 0, 1)
    require_between("--margin", margin, 0, 0.5)
    if not frame.strata:
        raise InputError("--frame: no validation row is in a cell that state.allocation draws from.")
    cells = _Cells(frame, settings, prevalence, recall)

    # Every stratum needs a window, or its rows would be in no figure.
    strata = Counter(stratum.cell for stratum in frame.strata)
    least = {cell: max(settings.allocation[cell], strata[cell]) for cell in strata}
    counts = cheapest(least, cells.rows, cells.margin, margin)

    planned = settings.model_copy(update={"allocation": {**settings.allocation, **counts}})
    by_device = _windows_by_device(frame, planned)
    return WindowPlan(
        allocation=planned.allocation,
        cap=max(settings.cap, math.ceil(by_device.max())),  # a cap that binds would make the weights uneven
        windows=round(by_device.sum()),
        margin=cells.margin(counts),
        present_margin=cells.margin(least),
        rows_in_no_cell=sum(frame.in_no_cell.values()),
    )


def _windows_by_device(frame: Frame, settings: State) -> Floats:
    """Those that each is expected to get if there is no cap."""
    fleet = frame.fleet
    windows = np.zeros(len(fleet.devices))
    for stratum, quota in zip(frame.strata, quotas_of(frame, settings), strict=True):
        devices = fleet.device_of_route[routes_of(stratum.units)]
        windows += np.bincount(devices, minlength=len(windows)) * quota / len(devices)
    return windows
