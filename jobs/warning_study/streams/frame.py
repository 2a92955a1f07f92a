"""The frame that S1 is drawn from: every system's alerts, merged into events and sorted into cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from jobs.warning_study.protocol.sampling_settings import Sampling
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.timeline import Moments, is_near, spaced, ticks


@dataclass(frozen=True)
class Frame:
    """One regime's frame, before any exclusion."""

    alerts: Mapping[str, Moments]  # by system
    events: Moments  # each event's anchor, which is its first alert
    cells: dict[str, Moments]  # by the systems that alert near the anchor, such as A+C

    @classmethod
    def of(cls, alerts: Mapping[str, Moments], settings: Sampling) -> Self:
        all_alerts = np.unique(np.concatenate(list(alerts.values())))
        # A new event starts with an alert that is more than `same_event` after the last event's first.
        events = spaced(all_alerts, ticks(settings.same_event) + 1)

        # An event's pattern has one bit for each system that alerts near it.
        bits = {system: 1 << place for place, system in enumerate(alerts)}
        patterns = np.zeros(len(events), dtype=int)
        for system, bit in bits.items():
            has_alert = is_near(events, alerts[system], ticks(settings.window))
            patterns[has_alert] += bit

        cells = {}
        in_order = np.unique(patterns).tolist()
        for pattern in sorted(in_order, key=int.bit_count):
            members = [system for system, bit in bits.items() if pattern & bit]
            cells["+".join(members)] = events[patterns == pattern]
        return cls(alerts, events, cells)


def frames(alerting: Alerting) -> dict[str, Frame]:
    """By regime."""
    by_regime = {}
    for regime in alerting.regimes:
        alerts = {}
        for system in alerting.study.systems:
            alerts[system] = _frame_alerts(alerting, system, regime)
        by_regime[regime] = Frame.of(alerts, alerting.study.sampling)
    return by_regime


def _frame_alerts(alerting: Alerting, system: str, regime: str) -> Moments:
    """A system's alerts at its lowest threshold or, for a union frame, at all of them."""
    points = alerting.found[system, regime].points
    names = list(points)
    if alerting.study.sampling.frame == "lowest":
        names = [min(points, key=lambda name: points[name].threshold)]
    alerts = [alerting.alerts(system, regime, name) for name in names]
    return np.unique(np.concatenate(alerts))


@dataclass(frozen=True)
class Missed:
    """The alerts of one operating point that the frame lacks.

    A lower threshold does not give a superset of the alerts: an earlier alert starts the cooldown.
    """

    system: str
    regime: str
    point: str
    alerts: int
    not_frame_alerts: int
    outside_every_event: int


def missed_alerts(alerting: Alerting, by_regime: Mapping[str, Frame]) -> list[Missed]:
    window = ticks(alerting.study.sampling.window)
    missed = []
    for system, regime in alerting.exposure.cases:
        frame = by_regime[regime]
        for point in alerting.study.point_names:
            alerts = alerting.alerts(system, regime, point)
            is_frame_alert = is_near(alerts, frame.alerts[system], 0)
            is_in_event = is_near(alerts, frame.events, window)
            counts = Missed(
                system=system,
                regime=regime,
                point=point,
                alerts=len(alerts),
                not_frame_alerts=int(np.sum(~is_frame_alert)),
                outside_every_event=int(np.sum(~is_in_event)),
            )
            missed.append(counts)
    return missed
