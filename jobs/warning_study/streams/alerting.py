"""The stage that finds each system's alerts at frozen thresholds, and a plan's view of its results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from pydantic import BaseModel

from jobs.reports.sheet import Sheet
from jobs.runtime import Stage
from jobs.stats.arrays import Floats
from jobs.warning_study.protocol.study import Point, Split, Study
from jobs.warning_study.streams.alerts import thinnings
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.float32 import as_stored
from jobs.warning_study.streams.scores import get_floats, get_moments, put_array
from jobs.warning_study.streams.timeline import Moments
from jobs.warning_study.streams.traces import Traces
from services.blobs import Blobs
from services.digests import Digest

Thresholds = Mapping[str, Mapping[str, Mapping[str, float]]]  # by system, regime and point


class ToAlert(BaseModel, frozen=True):
    traces: Traces
    points: list[Point]
    thresholds: list[float]


class AtPoint(BaseModel, frozen=True):
    threshold: float
    alerts: Digest  # in the test split
    loads: dict[Split, float]  # alerts an hour
    keep: float | None  # where the system is at its floor: the share of alerts that thinning keeps


class Alerted(BaseModel, frozen=True):
    points: dict[str, AtPoint]
    floors: dict[Split, float]  # the load at the greatest score


def alert(shard: ToAlert, blobs: Blobs) -> Alerted:
    traces = shard.traces.read(blobs)
    floors = {split: trace.floor() for split, trace in traces.items()}
    points = {}
    for point, threshold in zip(shard.points, shard.thresholds, strict=True):
        alerts = {}
        loads = {}
        for split, trace in traces.items():
            alerts[split] = trace.alerts(threshold)
            loads[split] = len(alerts[split]) / trace.hours

        fitted_on = point.split if point.split in traces else "test"
        floor = floors[fitted_on]
        is_at_floor = loads[fitted_on] == floor and floor > point.rate
        points[point.name] = AtPoint(
            threshold=threshold,
            alerts=put_array(blobs, alerts["test"]),
            loads=loads,
            keep=point.rate / floor if is_at_floor else None,
        )
    return Alerted(points=points, floors=floors)


ALERT = Stage(
    name="alerts",
    version=1,
    arguments=ToAlert,
    result=Alerted,
    compute=alert,
    label=lambda shard: shard.traces.label,
    checks_input=True,
)


def _scores_of(system: str, exposure: Exposure) -> Iterator[Floats]:
    for by_regime in exposure.scores.streams.values():
        for stream in by_regime.values():
            yield get_floats(exposure.run.blobs, stream.scores[system])


@dataclass(frozen=True)
class Alerting:
    """What each system does in each regime at frozen thresholds."""

    exposure: Exposure
    found: dict[tuple[str, str], Alerted]  # by system and regime
    given: Thresholds  # as the file has them; `found` has those that were compared

    @classmethod
    def at(cls, thresholds: Thresholds, exposure: Exposure) -> Self:
        study = exposure.study
        shards = []
        for system, regime in exposure.cases:
            by_point = thresholds[system][regime]
            compared = []
            for name in study.point_names:
                compared.append(as_stored(by_point[name], _scores_of(system, exposure)))
            shard = ToAlert(
                traces=exposure.traces(system, regime),
                points=study.points,
                thresholds=compared,
            )
            shards.append(shard)
        results = exposure.run.map(ALERT, shards)
        return cls(exposure, dict(zip(exposure.cases, results, strict=True)), thresholds)

    @property
    def study(self) -> Study:
        return self.exposure.study

    @property
    def regimes(self) -> list[str]:
        return self.exposure.regimes

    def _at_point(self, system: str, regime: str, point: str) -> AtPoint:
        return self.found[system, regime].points[point]

    def alerts(self, system: str, regime: str, point: str) -> Moments:
        digest = self._at_point(system, regime, point).alerts
        return get_moments(self.exposure.run.blobs, digest)

    def is_at_floor(self, system: str, regime: str, point: str) -> bool:
        """Whether even the system's greatest score alerts more often than the point's target."""
        return self._at_point(system, regime, point).keep is not None

    def thinned(self, system: str, regime: str, point: str) -> Iterator[Moments]:
        """The alerts of each replicate, thinned at random from the floor to the target."""
        alerts = self.alerts(system, regime, point)
        keep = self._at_point(system, regime, point).keep or 1.0
        chance = Chance(self.study.seed, "thinning", system, regime, point)
        return thinnings(alerts, keep, self.study.alerts.thinning_replicates, chance)

    def thinned_load(self, system: str, regime: str, point: str) -> float:
        counts = [len(alerts) for alerts in self.thinned(system, regime, point)]
        return fmean(counts) / self.exposure.hours(regime)

    def sheet(self) -> Sheet:
        """The table of operating points."""
        rows = []
        for system, regime in self.found:
            for point in self.study.point_names:
                rows.append(self._row(system, regime, point))
        return Sheet.of(rows)

    def _row(self, system: str, regime: str, point: str) -> dict[str, object]:
        found = self._at_point(system, regime, point)
        floors = self.found[system, regime].floors
        is_at_floor = self.is_at_floor(system, regime, point)
        return {
            "system": system,
            "regime": regime,
            "point": point,
            "threshold": found.threshold,
            "val_load": found.loads.get("val"),
            "test_load": found.loads.get("test"),
            "val_floor": floors.get("val"),
            "test_floor": floors.get("test"),
            "at_floor": is_at_floor,
            "keep": found.keep,
            "thinned_test_load": self.thinned_load(system, regime, point) if is_at_floor else None,
        }
