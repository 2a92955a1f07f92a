"""The alert union: every system's alerts, merged into events and sorted into pattern cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from jobs.warning_study.protocol.study import Sampling
from jobs.warning_study.streams.exposure import Alerting
from jobs.warning_study.streams.timeline import Moments, is_near, spaced, ticks


@dataclass(frozen=True)
class Frame:
    """One regime's frame, before any exclusion."""

    alerts: Mapping[str, Moments]  # by system
    events: Moments  # each event's anchor, which is its first alert
    cells: dict[str, Moments]  # by the systems that alert near the anchor, such as A+C

    @classmethod
    def of(cls, alerts: Mapping[str, Moments], settings: Sampling) -> Self:
        events = spaced(np.unique(np.concatenate(list(alerts.values()))), ticks(settings.same_event) + 1)
        patterns = np.zeros(len(events), dtype=int)
        for bit, marks in enumerate(alerts.values()):
            patterns[is_near(events, marks, ticks(settings.window))] += 1 << bit
        cells = {
            "+".join(name for bit, name in enumerate(alerts) if pattern >> bit & 1): events[
                patterns == pattern
            ]
            for pattern in sorted(set(patterns.tolist()), key=lambda each: (each.bit_count(), each))
        }
        return cls(alerts, events, cells)


def frames(alerting: Alerting) -> dict[str, Frame]:
    study = alerting.exposure.study

    def frame_alerts(system: str, regime: str) -> Moments:
        points = alerting.found[system, regime].points
        lowest = min(points, key=lambda name: points[name].threshold)
        names = points if study.sampling.frame == "union" else [lowest]
        return np.unique(np.concatenate([alerting.alerts(system, regime, name) for name in names]))

    return {
        regime: Frame.of({system: frame_alerts(system, regime) for system in study.systems}, study.sampling)
        for regime in alerting.exposure.regimes
    }


@dataclass(frozen=True)
class Missed:
    """A lower threshold does not give a superset of the alerts: an earlier alert starts the cooldown."""

    system: str
    regime: str
    point: str
    alerts: int
    not_frame_alerts: int
    outside_every_event: int


def missed_alerts(alerting: Alerting, by_regime: Mapping[str, Frame]) -> list[Missed]:
    study, missed = alerting.exposure.study, []
    for system, regime in alerting.exposure.cases:
        frame = by_regime[regime]
        for point in study.points:
            alerts = alerting.alerts(system, regime, point.name)
            strangers = int((~is_near(alerts, frame.alerts[system], 0)).sum())
            outside = int((~is_near(alerts, frame.events, ticks(study.sampling.window))).sum())
            missed.append(Missed(system, regime, point.name, len(alerts), strangers, outside))
    return missed
