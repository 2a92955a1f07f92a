"""How many clips the repaired design of a warning study needs in one regime, from guesses about the fleet."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from jobs.warning_study.planning.margins import STEP, Group, cheapest, expected_margin, require_between
from jobs.warning_study.streams.exposure import SECONDS_AN_HOUR
from services.errors import InputError

LEAST_EVENTS = 30  # expected among the alert clips. A mean lead time's t interval needs about so many
MAX_AMOUNT = 1e7


@dataclass(frozen=True)
class Guesses:
    hours: float  # of the test split, in the regime
    events_per_hour: float
    alerts_per_hour: float  # of all systems together, with those that fire at one moment counted once
    flagged: float  # the share of events that some system warns of
    recall: float
    devices: int
    span: float = 10

    def __post_init__(self) -> None:
        require_between("--hours", self.hours, 0, MAX_AMOUNT)
        require_between("--events-per-hour", self.events_per_hour, 0, MAX_AMOUNT)
        require_between("--span", self.span, 0, SECONDS_AN_HOUR)
        require_between("--alerts-per-hour", self.alerts_per_hour, 0, SECONDS_AN_HOUR / self.span)
        require_between("--flagged", self.flagged, 0, 1)
        require_between("--recall", self.recall, 0, 1)
        require_between("--devices", self.devices, 1, MAX_AMOUNT)
        if self.recall > self.flagged:
            raise InputError(
                f"--recall: {self.recall:g} is above --flagged, {self.flagged:g}. One system cannot warn of "
                "more events than all of them do."
            )
        flagged_per_hour = self.flagged * self.events_per_hour
        if flagged_per_hour > self.alerts_per_hour:
            raise InputError(
                f"--alerts-per-hour: {self.alerts_per_hour:g} alerts cannot flag {flagged_per_hour:g} events "
                "an hour. Raise it, or lower --flagged."
            )

    @property
    def events(self) -> float:
        return self.hours * self.events_per_hour

    @property
    def units(self) -> dict[str, int]:
        """An alert cuts a span in two, so on average it makes half a span more."""
        alerts = self.hours * self.alerts_per_hour
        spans = self.hours * SECONDS_AN_HOUR / self.span + alerts / 2
        return {"alert_clips": math.ceil(alerts), "silent_spans": math.ceil(spans - alerts)}

    def margin(self, counts: Mapping[str, int]) -> float:
        units = self.units
        at_alerts = Group(
            weight=units["alert_clips"] / counts["alert_clips"],
            hits=self.events * self.recall,
            misses=self.events * (self.flagged - self.recall),
        )
        in_silence = Group(
            weight=units["silent_spans"] / counts["silent_spans"],
            hits=0,
            misses=self.events * (1 - self.flagged),
        )
        return expected_margin([at_alerts, in_silence], self.devices)


@dataclass(frozen=True)
class ClipPlan:
    alert_clips: int
    silent_spans: int
    clips: int
    margin: float  # that a recall is expected to have
    events: float  # that the clips are expected to hold


def plan_clips(guesses: Guesses, margin: float) -> ClipPlan:
    require_between("--margin", margin, 0, 0.5)
    units = guesses.units
    events_a_clip = guesses.events * guesses.flagged / units["alert_clips"]
    events_a_span = guesses.events * (1 - guesses.flagged) / units["silent_spans"]
    least = {
        "alert_clips": STEP * math.ceil(LEAST_EVENTS / events_a_clip / STEP),
        "silent_spans": STEP,
    }
    counts = cheapest(least, units, guesses.margin, margin)
    return ClipPlan(
        alert_clips=counts["alert_clips"],
        silent_spans=counts["silent_spans"],
        clips=sum(counts.values()),
        margin=guesses.margin(counts),
        events=counts["alert_clips"] * events_a_clip + counts["silent_spans"] * events_a_span,
    )
