"""S1: the alert union's events, less those near an earlier anchor."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from jobs.formats.tables import doubts
from jobs.notes import Note
from jobs.warning_study.protocol import columns
from jobs.warning_study.sampling import wordings
from jobs.warning_study.sampling.allocation import Budget, Cell, Stratum, allocate, stratify
from jobs.warning_study.sampling.drawing import Fleet
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import Frame
from jobs.warning_study.streams.scores import get_moments
from jobs.warning_study.streams.timeline import Moments, is_near, moments_of, ticks

UNNAMED_SOURCE = "anchors"


@dataclass(frozen=True)
class Anchors:
    """Moments that were rated or looked at before this study."""

    moments: Moments
    by_source: dict[str, Moments]
    cautions: list[Note]

    @classmethod
    def read(cls, exposure: Exposure) -> Self:
        if not exposure.run.inputs.has("exclude"):
            return cls(np.empty(0, dtype=np.int64), {}, [])
        table = columns.small_table(exposure.run.inputs, "exclude", ["route", "t"])
        scores = exposure.scores
        test_routes = {}
        for route, number in scores.route_numbers.items():
            if scores.devices["test"][number] is not None:
                test_routes[route] = number
        routes = np.array([test_routes.get(route, -1) for route in table.text("route")], dtype=int)
        is_known = routes >= 0
        times = columns.seconds(table)
        moments = moments_of(routes[is_known], times[is_known])

        sources = np.full(len(table), UNNAMED_SOURCE)
        if table.has("source"):
            sources = table.text("source", optional=True).fill_null(UNNAMED_SOURCE).to_numpy()
        sources = sources[is_known]
        by_source = {}
        for source in sorted(set(sources)):
            by_source[str(source)] = np.sort(moments[sources == source])

        cautions = doubts.of_sheet(table)
        if not is_known.all():
            cautions.append(wordings.ANCHORS_OFF_ROUTE(anchors=np.sum(~is_known)))
        if off_time := _far_from_every_row(moments, exposure):
            cautions.append(wordings.ANCHORS_OFF_TIME(anchors=off_time))
        return cls(np.sort(moments), by_source, cautions)


def _far_from_every_row(anchors: Moments, exposure: Exposure) -> int:
    """How many exclude nothing, as where their times are milliseconds."""
    settings = exposure.study.sampling
    reach = ticks(max(settings.exclusion, settings.silent_distance) + exposure.step)
    for stream in exposure.scores.streams["test"].values():
        rows = get_moments(exposure.run.blobs, stream.moments)
        anchors = anchors[~is_near(anchors, rows, reach)]
    return len(anchors)


@dataclass(frozen=True)
class Events:
    cells: dict[Cell, Moments]
    quotas: dict[Cell, int]
    excluded: dict[str, int]  # by the anchors' source; an event near two counts under the first

    @classmethod
    def of(cls, frames: Mapping[str, Frame], anchors: Anchors, exposure: Exposure) -> Self:
        study = exposure.study
        reach = ticks(study.sampling.exclusion)
        cells = {}
        quotas = {}
        excluded: Counter[str] = Counter()
        for regime, frame in frames.items():
            for cell, events in frame.cells.items():
                for source, marks in anchors.by_source.items():
                    is_excluded = is_near(events, marks, reach)
                    excluded[source] += int(is_excluded.sum())
                    events = events[~is_excluded]
                cells[regime, cell] = events
                quotas[regime, cell] = study.quota(cell)
        return cls(cells, quotas, dict(excluded))

    def strata(self, fleet: Fleet, cap: int) -> list[Stratum]:
        strata = stratify(self.cells, self.quotas, fleet.device_of_route, pool_up_to=cap)
        allocate(strata, Budget(self.quotas, cap))
        return strata
