"""The clips as columns: their weights, their labels, and what each system did at each point."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.protocol.labels import Consensus
from jobs.warning_study.protocol.manifest import Clip
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.exposure import Alerting
from jobs.warning_study.streams.timeline import (
    NEVER,
    Moments,
    first_between,
    is_near,
    moments_of,
    routes_of,
    seconds_of,
    ticks,
)


@dataclass(frozen=True)
class Response:
    """One system at one point. With thinning, each column is a mean over the replicates."""

    detected: Floats  # it alerted in the window round the onset
    lead: Floats  # seconds from its first alert there to the onset; 0 if there is none
    fired: Floats  # it alerted in the window round the anchor


@dataclass(frozen=True)
class Clips:
    rows: Sequence[Clip]
    labels: Consensus
    anchor_scores: Mapping[str, Floats]
    anchors: Moments

    @cached_property
    def weights(self) -> Floats:
        return np.array([clip.weight for clip in self.rows])

    @cached_property
    def calibration(self) -> Flags:
        return np.array([clip.calibration for clip in self.rows])

    @cached_property
    def is_event(self) -> Flags:
        """An event whose onset is known, which is what recall and lead time need."""
        flags: Flags = (self.labels.event == 1) & ~np.isnan(self.labels.onset)
        return flags

    @cached_property
    def is_judged(self) -> Flags:
        return ~np.isnan(self.labels.warranted)

    @cached_property
    def _sets(self) -> np.ndarray:
        return np.array([clip.set for clip in self.rows])

    @cached_property
    def _regimes(self) -> np.ndarray:
        return np.array([clip.regime for clip in self.rows])

    def in_sets(self, *names: str) -> Flags:
        return np.isin(self._sets, names)

    def in_regime(self, regime: str) -> Flags:
        flags: Flags = (self._regimes == regime) | (regime == POOLED)
        return flags


@dataclass(frozen=True)
class Responses:
    plain: dict[tuple[str, str], Response]  # by system and point
    thinned: dict[tuple[str, str], Response]  # only where the system is at its floor in some regime

    @classmethod
    def of(cls, clips: Clips, alerting: Alerting) -> Self:
        study, regimes = alerting.exposure.study, alerting.exposure.regimes
        plain, thinned = {}, {}
        for system in study.systems:
            for point in (each.name for each in study.points):
                alerts = {regime: [alerting.alerts(system, regime, point)] for regime in regimes}
                plain[system, point] = _response(clips, alerts, study)
                if at_floor := [regime for regime in regimes if alerting.keep(system, regime, point)]:
                    replicates = {regime: alerting.thinned(system, regime, point) for regime in at_floor}
                    thinned[system, point] = _response(clips, {**alerts, **replicates}, study)
        return cls(plain, thinned)


def _response(clips: Clips, replicates: Mapping[str, Iterable[Moments]], study: Study) -> Response:
    columns = np.zeros((3, len(clips.rows)))
    for regime, alert_sets in replicates.items():
        rows = clips.in_regime(regime)
        anchors, onsets = clips.anchors[rows], np.nan_to_num(clips.labels.onset[rows])
        at_onset = moments_of(routes_of(anchors), onsets)
        window = (at_onset - ticks(study.analysis.before_onset), at_onset + ticks(study.analysis.after_onset))
        total, count = np.zeros((3, len(anchors))), 0
        for alerts in alert_sets:
            first = first_between(alerts, *window)
            total[0] += first != NEVER
            total[1] += np.where(first != NEVER, onsets - seconds_of(first), 0)
            total[2] += is_near(anchors, alerts, ticks(study.sampling.window))
            count += 1
        columns[:, rows] = total / count
    return Response(*columns)
