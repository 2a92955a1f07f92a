"""S1: the alert union's events, less those near an earlier anchor."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from jobs.warning_study.protocol import columns
from jobs.warning_study.sampling.allocation import Budget, Cell, Stratum, allocate, stratify
from jobs.warning_study.sampling.drawing import Fleet
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import Frame
from jobs.warning_study.streams.timeline import Moments, is_near, moments_of, ticks


@dataclass(frozen=True)
class Anchors:
    """Moments that were rated or looked at before this study."""

    moments: Moments
    by_source: dict[str, Moments]
    off_route: int  # anchors on routes that the test split lacks

    @classmethod
    def read(cls, exposure: Exposure) -> Self:
        if not exposure.run.inputs.has("exclude"):
            return cls(np.empty(0, dtype=np.int64), {}, 0)
        table = columns.small_table(exposure.run.inputs, "exclude", ["route", "t"])
        numbers, owners = exposure.scores.route_numbers, exposure.scores.devices["test"]
        routes = np.array([numbers.get(route, -1) for route in table.text("route")], dtype=int)
        is_known = np.array([route >= 0 and owners[route] is not None for route in routes], dtype=bool)
        moments = moments_of(routes[is_known], columns.seconds(table)[is_known])
        sources = np.full(len(moments), "anchors")
        if table.has("source"):
            sources = table.text("source", optional=True).fill_null("anchors").to_numpy()[is_known]
        by_source = {str(source): np.sort(moments[sources == source]) for source in sorted(set(sources))}
        return cls(np.sort(moments), by_source, int((~is_known).sum()))


@dataclass(frozen=True)
class Events:
    cells: dict[Cell, Moments]
    quotas: dict[Cell, int]
    excluded: dict[str, int]  # by the anchors' source; an event near two counts under the first

    @classmethod
    def of(cls, frames: Mapping[str, Frame], anchors: Anchors, exposure: Exposure) -> Self:
        cells: dict[Cell, Moments] = {}
        excluded: Counter[str] = Counter()
        for regime, frame in frames.items():
            for cell, events in frame.cells.items():
                for source, marks in anchors.by_source.items():
                    is_excluded = is_near(events, marks, ticks(exposure.study.sampling.exclusion))
                    excluded[source] += int(is_excluded.sum())
                    events = events[~is_excluded]
                cells[regime, cell] = events
        return cls(cells, {cell: exposure.study.quota(cell[1]) for cell in cells}, dict(excluded))

    def strata(self, fleet: Fleet, cap: int) -> list[Stratum]:
        strata = stratify(self.cells, self.quotas, fleet.device_of_route, pool_up_to=cap)
        allocate(strata, Budget(self.quotas, cap))
        return strata
