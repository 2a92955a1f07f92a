"""A plan's view of the scores: the regimes, their hours, and what each system does in them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from jobs.formats.documents import nearest
from jobs.formats.tables import Table
from jobs.runtime import Run
from jobs.stats.arrays import Floats
from jobs.warning_study.protocol.manifest import Clip
from jobs.warning_study.protocol.registration import STUDY
from jobs.warning_study.protocol.study import DEFAULT_STEP, SPLITS, Split, Study
from jobs.warning_study.streams.alerts import thinnings
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.scores import READ_SCORES, Scores, ScoresFile, get_moments, put_array
from jobs.warning_study.streams.shards import ALERT, LOOK_UP, Alerted, StoredTrace, ToAlert, ToLookUp, Traces
from jobs.warning_study.streams.timeline import Moments, moments_of, ticks
from services.errors import InputError

Thresholds = Mapping[str, Mapping[str, Mapping[str, float]]]  # by system, regime and point
HEADLINE_REGIME = "manual"  # unless study.toml lists the regimes, headline first
STEP_TOLERANCE = 0.05


@dataclass(frozen=True)
class Exposure:
    run: Run
    study: Study
    scores: Scores
    regimes: list[str]

    @classmethod
    def read(cls, run: Run, study: Study, needed: Sequence[Split] = ("test",)) -> Self:
        file = ScoresFile(scores=run.inputs.digest("scores"), systems=study.systems, regimes=study.regimes)
        scores = run.one(READ_SCORES, file)
        found = {regime for streams in scores.streams.values() for regime in streams}
        regimes = study.regimes or sorted(found, key=lambda each: (each.casefold() != HEADLINE_REGIME, each))
        for split in needed:
            if absent := [regime for regime in regimes if regime not in scores.streams[split]]:
                raise InputError(f"scores: the regime {absent[0]!r} has no rows in the {split} split.")
        for split, declared in study.hours.items():
            for regime in sorted(set(declared) - set(regimes)):
                hint = nearest(regime, regimes)
                raise InputError(f"{STUDY}, hours.{split}: the scores have no regime {regime!r}.{hint}")
        self = cls(run, study, scores, regimes)
        if study.alerts.step is None and (gap := self._other_gap()):
            raise InputError(
                f"scores: rows are mostly {gap:g} s apart, and hours are rows × {DEFAULT_STEP} s. "
                f"Set step = {gap:g} under [alerts] in study.toml."
            )
        return self

    @property
    def step(self) -> float:
        return self.study.alerts.step or DEFAULT_STEP

    @property
    def cases(self) -> list[tuple[str, str]]:
        return [(system, regime) for system in self.study.systems for regime in self.regimes]

    def hours(self, regime: str, split: Split = "test") -> float:
        declared = self.study.hours.get(split, {}).get(regime)
        return declared or self.scores.streams[split][regime].rows * self.step / 3600

    def traces(self, system: str, regime: str) -> Traces:
        splits = {
            split: StoredTrace(moments=at.moments, scores=at.scores[system], hours=self.hours(regime, split))
            for split in SPLITS
            if (at := self.scores.streams[split].get(regime))
        }
        return Traces(system=system, regime=regime, cooldown=ticks(self.study.alerts.cooldown), splits=splits)

    def alerted(self, thresholds: Thresholds) -> "Alerting":
        points = self.study.points
        shards = [
            ToAlert(
                traces=self.traces(system, regime),
                points=points,
                thresholds=[thresholds[system][regime][point.name] for point in points],
            )
            for system, regime in self.cases
        ]
        return Alerting(self, dict(zip(self.cases, self.run.map(ALERT, shards), strict=True)))

    def moments(self, clips: Sequence[Clip]) -> Moments:
        return moments_of(
            [self.scores.route_numbers[clip.route] for clip in clips], [each.t for each in clips]
        )

    def check_places(self, table: Table, routes: Sequence[str], devices: Sequence[str]) -> None:
        device_of = dict(zip(self.scores.routes, self.scores.devices["test"], strict=True))
        owners = np.array([device_of.get(route) or "" for route in routes])
        table.refuse(owners == "", "route", "is not a route of the scores' test split.")
        table.refuse(owners != np.array(devices), "device", "is not this route's device in the scores.")

    def anchor_scores(self, clips: Sequence[Clip]) -> dict[str, Floats]:
        """Each system's score at each clip's anchor: NaN where its regime has no row within a step."""
        moments, regimes = self.moments(clips), np.array([clip.regime for clip in clips])
        anchors = {regime: put_array(self.run.blobs, moments[regimes == regime]) for regime in self.regimes}
        shards = [
            ToLookUp(
                trace=self.traces(*case).splits["test"], anchors=anchors[case[1]], reach=ticks(self.step)
            )
            for case in self.cases
        ]
        scores = {system: np.empty(len(clips)) for system in self.study.systems}
        for (system, regime), found in zip(self.cases, self.run.map(LOOK_UP, shards), strict=True):
            scores[system][regimes == regime] = np.array(found.scores, dtype=float)
        return scores

    def checked_anchor_scores(self, table: Table, clips: Sequence[Clip]) -> dict[str, Floats]:
        """The same for a table's rows, each of which must have a score."""
        scores = self.anchor_scores(clips)
        complaint = f"has no score within {self.step:g} s, on this route and in this regime."
        table.refuse(np.isnan(scores[self.study.systems[0]]), "t", complaint)
        return scores

    def cautions(self) -> list[str]:
        cautions = []
        if gap := self._other_gap():
            cautions.append(f"Rows are mostly {gap:g} s apart, but each counts for {self.step:g} s.")
        devices = zip(self.scores.devices["val"], self.scores.devices["test"], strict=True)
        if shared := sum(val is not None and val == test for val, test in devices):
            cautions.append(f"{shared:,} routes are in both splits, so validation has seen part of the test.")
        return cautions

    def _other_gap(self) -> float | None:
        gaps = [each.usual_gap for streams in self.scores.streams.values() for each in streams.values()]
        return next((gap for gap in gaps if gap and abs(gap / self.step - 1) > STEP_TOLERANCE), None)


@dataclass(frozen=True)
class Alerting:
    """What each system does in each regime at frozen thresholds."""

    exposure: Exposure
    found: dict[tuple[str, str], Alerted]

    def alerts(self, system: str, regime: str, point: str) -> Moments:
        return get_moments(self.exposure.run.blobs, self.found[system, regime].points[point].alerts)

    def keep(self, system: str, regime: str, point: str) -> float | None:
        return self.found[system, regime].points[point].keep

    def thinned(self, system: str, regime: str, point: str) -> Iterator[Moments]:
        study = self.exposure.study
        chance = Chance(study.seed, "thinning", system, regime, point)
        alerts, keep = self.alerts(system, regime, point), self.keep(system, regime, point) or 1.0
        return thinnings(alerts, keep, study.alerts.thinning_replicates, chance)

    def thinned_load(self, system: str, regime: str, point: str) -> float:
        return fmean(map(len, self.thinned(system, regime, point))) / self.exposure.hours(regime)

    def rows(self) -> list[dict[str, object]]:
        """The table of operating points."""
        rows: list[dict[str, object]] = []
        for (system, regime), alerted in self.found.items():
            for point in self.exposure.study.points:
                at = alerted.points[point.name]
                thinned = self.thinned_load(system, regime, point.name) if at.keep else None
                rows.append(
                    {"system": system, "regime": regime, "point": point.name, "threshold": at.threshold}
                    | {f"{split}_load": at.loads.get(split) for split in SPLITS}
                    | {f"{split}_floor": alerted.floors.get(split) for split in SPLITS}
                    | {"at_floor": at.keep is not None, "keep": at.keep, "thinned_test_load": thinned}
                )
        return rows
