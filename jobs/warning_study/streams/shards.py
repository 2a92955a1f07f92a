"""The shards that read score streams: one for each system and regime."""

import numpy as np
from pydantic import BaseModel

from jobs.runtime import Stage
from jobs.warning_study.protocol.study import Point, Split
from jobs.warning_study.streams.alerts import Trace
from jobs.warning_study.streams.scores import get_floats, get_moments, put_array
from jobs.warning_study.streams.timeline import is_near
from services.blobs import Blobs
from services.digests import Digest


class StoredTrace(BaseModel, frozen=True):
    moments: Digest
    scores: Digest
    hours: float


class Traces(BaseModel, frozen=True):
    system: str
    regime: str
    cooldown: int
    splits: dict[Split, StoredTrace]

    def read(self, blobs: Blobs) -> dict[Split, Trace]:
        return {
            split: Trace(
                get_moments(blobs, at.moments), get_floats(blobs, at.scores), at.hours, self.cooldown
            )
            for split, at in self.splits.items()
        }


class ToFit(BaseModel, frozen=True):
    traces: Traces
    points: list[Point]
    iterations: int


class Fitted(BaseModel, frozen=True):
    thresholds: list[float]


def fit(shard: ToFit, blobs: Blobs) -> Fitted:
    traces = shard.traces.read(blobs)
    found = [traces[point.split].threshold_for(point.rate, shard.iterations) for point in shard.points]
    return Fitted(thresholds=found)


class ToAlert(BaseModel, frozen=True):
    traces: Traces
    points: list[Point]
    thresholds: list[float]


class AtPoint(BaseModel, frozen=True):
    threshold: float
    alerts: Digest  # in the test split
    loads: dict[Split, float]
    keep: float | None  # where the system is at its floor: the share of alerts that thinning keeps


class Alerted(BaseModel, frozen=True):
    points: dict[str, AtPoint]
    floors: dict[Split, float]


def alert(shard: ToAlert, blobs: Blobs) -> Alerted:
    traces = shard.traces.read(blobs)
    floors = {split: trace.floor() for split, trace in traces.items()}
    points = {}
    for point, threshold in zip(shard.points, shard.thresholds, strict=True):
        alerts = {split: trace.alerts(threshold) for split, trace in traces.items()}
        loads = {split: len(alerts[split]) / trace.hours for split, trace in traces.items()}
        fitted_on = point.split if point.split in traces else "test"
        is_at_floor = loads[fitted_on] == floors[fitted_on] > point.rate
        points[point.name] = AtPoint(
            threshold=threshold,
            alerts=put_array(blobs, alerts["test"]),
            loads=loads,
            keep=point.rate / floors[fitted_on] if is_at_floor else None,
        )
    return Alerted(points=points, floors=floors)


class ToLookUp(BaseModel, frozen=True):
    trace: StoredTrace
    anchors: Digest
    reach: int


class LookedUp(BaseModel, frozen=True):
    scores: list[float | None]  # none where no row is within reach of the anchor


def look_up(shard: ToLookUp, blobs: Blobs) -> LookedUp:
    """The score of the row nearest to each anchor, and of the earlier row in a tie."""
    moments, scores = get_moments(blobs, shard.trace.moments), get_floats(blobs, shard.trace.scores)
    anchors = get_moments(blobs, shard.anchors)
    after = np.searchsorted(moments, anchors)
    before, after = np.maximum(after - 1, 0), np.minimum(after, len(moments) - 1)
    nearest = np.where(np.abs(moments[before] - anchors) <= np.abs(moments[after] - anchors), before, after)
    is_found = is_near(anchors, moments, shard.reach)
    pairs = zip(scores[nearest].tolist(), is_found, strict=True)
    return LookedUp(scores=[score if found else None for score, found in pairs])


def _label(shard: ToFit | ToAlert) -> str:
    return f"{shard.traces.system}, {shard.traces.regime}"


FIT = Stage("fit-thresholds", 1, ToFit, Fitted, fit, label=_label)
ALERT = Stage("alerts", 1, ToAlert, Alerted, alert, label=_label, checks_input=True)
LOOK_UP = Stage("anchor-scores", 1, ToLookUp, LookedUp, look_up, checks_input=True)
