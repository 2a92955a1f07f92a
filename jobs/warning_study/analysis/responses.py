"""What each system did about each clip at each operating point: whether it alerted, and how early."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.protocol.sampling_settings import Sampling
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.streams import timeline
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.timeline import Moments, ticks


@dataclass(frozen=True)
class Response:
    """One system at one point, with a value for each clip. With thinning, it is a mean of the replicates."""

    detected: Floats  # it alerted in the window round the onset
    lead: Floats  # seconds from its first alert there to the onset; 0 if there is none
    fired: Floats  # it alerted in the window round the anchor


@dataclass(frozen=True)
class Responses:
    plain: dict[tuple[str, str], Response]  # by system and point
    thinned: dict[tuple[str, str], Response]  # only where the system is at its floor in some regime

    @classmethod
    def of(cls, clips: Clips, alerting: Alerting) -> Self:
        study = alerting.study
        plain = {}
        thinned = {}
        for system, point in product(study.systems, study.point_names):
            as_they_are = {}
            replicates = {}
            for regime in alerting.regimes:
                as_they_are[regime] = [alerting.alerts(system, regime, point)]
                if alerting.is_at_floor(system, regime, point):
                    replicates[regime] = alerting.thinned(system, regime, point)

            plain[system, point] = _mean_response(clips, as_they_are, study)
            if replicates:
                thinned[system, point] = _mean_response(clips, {**as_they_are, **replicates}, study)
        return cls(plain, thinned)

    @property
    def is_flagged(self) -> Flags:
        """Some system, at some point, alerted in the window round the clip's onset."""
        detections = [response.detected for response in self.plain.values()]
        flags: Flags = np.sum(detections, axis=0) > 0
        return flags


def _mean_response(clips: Clips, replicates: Mapping[str, Iterable[Moments]], study: Study) -> Response:
    """`replicates` has, for each regime, one or more sets of alerts."""
    columns = np.zeros((3, len(clips.rows)))
    for regime, alert_sets in replicates.items():
        rows = clips.in_regime(regime)
        anchors = clips.anchors[rows]
        onsets = np.nan_to_num(clips.labels.onset[rows])  # no estimate reads a clip that has no onset
        count = 0
        for alerts in alert_sets:
            columns[:, rows] += _respond(alerts, anchors, onsets, study)
            count += 1
        columns[:, rows] /= count
    detected, lead, fired = columns
    return Response(detected, lead, fired)


def _respond(alerts: Moments, anchors: Moments, onsets: Floats, study: Study) -> Floats:
    """The three columns of a `Response`, for one set of alerts."""
    at_onset = timeline.moments_of(timeline.routes_of(anchors), onsets)
    start = at_onset - ticks(study.analysis.before_onset)
    end = at_onset + ticks(study.analysis.after_onset)
    first_alert = timeline.first_between(alerts, start, end)

    detected = first_alert != timeline.NEVER
    lead = np.where(detected, onsets - timeline.seconds_of(first_alert), 0)
    return np.array([detected, lead, _fired(alerts, anchors, study.sampling)], dtype=float)


def _fired(alerts: Moments, anchors: Moments, settings: Sampling) -> Flags:
    """An alert can be near two anchors. The repaired design counts it only in its own event."""
    if not settings.is_repaired:
        return timeline.is_near(anchors, alerts, ticks(settings.window))
    first = timeline.first_between(alerts, anchors, anchors + ticks(settings.same_event))
    has_fired: Flags = first != timeline.NEVER
    return has_fired
