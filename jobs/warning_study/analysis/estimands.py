"""Every row of the results that has an interval. Nothing selects among them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jobs.stats import Estimand, Sample, difference, mixture
from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.analysis.clips import Clips, Response, Responses
from jobs.warning_study.protocol.manifest import NATURAL_SETS
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.exposure import Alerting

MAIN, NO_CALIBRATION, S2_MOMENTS, THINNED, EQUAL_WEIGHT = VARIANTS = (
    "main",
    "without_calibration",
    "s2_moments",
    "thinned",
    "equal_weight",
)


class Key(NamedTuple):
    estimand: str
    system: str  # or A-B for a difference; empty where no system is involved
    regime: str
    point: str  # empty where no threshold is involved
    variant: str


@dataclass(frozen=True)
class Planned:
    estimand: Estimand
    weighted_sets: tuple[str, ...] = ()  # those whose coverage stands beside it; none if it is unweighted
    s2_share: float | None = None  # of its weight


@dataclass(frozen=True)
class Domain:
    """The clips that an estimate uses."""

    sample: Sample
    weighted_sets: tuple[str, ...]
    s2_share: float | None

    def plan(self, estimand: Estimand) -> Planned:
        return Planned(estimand, self.weighted_sets, self.s2_share)


class Scope:
    """The estimands of one regime, or of all of them pooled, under one set of weights."""

    def __init__(self, clips: Clips, everyone: Sample, weights: Floats, rows: Flags, hours: float) -> None:
        self._clips, self._hours = clips, hours
        self._unweighted = everyone.where(rows)
        self._weighted = replace(everyone, weights=weights, used=rows & (weights > 0))  # never S3
        candidates = clips.in_sets("S3", "S3_hard")
        self.events = self._domain(clips.is_event, NATURAL_SETS)
        self.judged = self._domain(clips.is_judged, NATURAL_SETS)
        self.alerts = self._domain(clips.is_judged & clips.in_sets("S1"), ("S1",))
        self.silence = self._domain(clips.is_judged & clips.in_sets("S2"), ("S2",))
        self.all_events, self.s3_events = (self._domain(clips.is_event & each) for each in (True, candidates))
        self.all_judged, self.s3_judged = (
            self._domain(clips.is_judged & each) for each in (True, candidates)
        )

    def _domain(self, rows: Flags, sets: tuple[str, ...] = ()) -> Domain:
        sample = (self._weighted if sets else self._unweighted).where(rows)
        weights = sample.weights * sample.used
        has_share = sets == NATURAL_SETS and weights.any()
        share = float(weights[self._clips.in_sets("S2")].sum() / weights.sum()) if has_share else None
        return Domain(sample, sets, share)

    def _an_hour(self, domain: Domain, counts: Floats) -> Planned:
        return domain.plan(mixture([domain.sample.total(counts)], [1 / self._hours]))

    def at_point(self, response: Response) -> dict[str, Planned]:
        warranted, fired = self._clips.labels.warranted, response.fired
        means = {
            "event_recall": (self.events, response.detected),
            "lead_time_mean": (self.events, response.lead),
            "event_recall_unweighted": (self.all_events, response.detected),
            "lead_time_mean_unweighted": (self.all_events, response.lead),
            "event_recall_s3": (self.s3_events, response.detected),
            "lead_time_mean_s3": (self.s3_events, response.lead),
        }
        return {
            **{name: domain.plan(domain.sample.mean(column)) for name, (domain, column) in means.items()},
            "false_alarms_per_hour": self._an_hour(self.alerts, fired * (1 - warranted)),
            "precision": self.alerts.plan(self.alerts.sample.ratio(fired * warranted, fired)),
        }

    def median_lead(self, *responses: Response) -> Planned:
        """Of one system, or the difference of two, over the events that all of them detect."""
        detected = np.logical_and.reduce([each.detected > 0 for each in responses])
        domain = self._domain(self._clips.is_event & detected, NATURAL_SETS)
        medians = [domain.sample.median(each.lead) for each in responses]
        return domain.plan(difference(*medians) if len(medians) == 2 else medians[0])

    def aurocs(self, scores: Floats) -> dict[str, Planned]:
        domains = {"auroc": self.all_judged, "auroc_weighted": self.judged, "auroc_s3": self.s3_judged}
        warranted = self._clips.labels.warranted
        return {name: domain.plan(domain.sample.auroc(scores, warranted)) for name, domain in domains.items()}

    def silent_warranted(self) -> Planned:
        return self._an_hour(self.silence, self._clips.labels.warranted)


Row = tuple[str, str, str, Planned]  # the estimand, the system and the point


def _with_differences(study: Study, point: str, of: Mapping[str, Mapping[str, Planned]]) -> Iterator[Row]:
    for system in study.systems:
        yield from ((name, system, point, planned) for name, planned in of[system].items())
    for first, second in study.pairs:
        for name, planned in of[first].items():
            gap = difference(planned.estimand, of[second][name].estimand)
            yield name, f"{first}-{second}", point, replace(planned, estimand=gap)


def _rows(scope: Scope, clips: Clips, responses: Responses, study: Study) -> Iterator[Row]:
    for point in (each.name for each in study.points):
        at = {system: responses.plain[system, point] for system in study.systems}
        yield from _with_differences(study, point, {name: scope.at_point(each) for name, each in at.items()})
        for systems in (*((system,) for system in study.systems), *study.pairs):
            median = scope.median_lead(*(at[system] for system in systems))
            yield "lead_time_median", "-".join(systems), point, median
    yield "silent_warranted_per_hour", "", "", scope.silent_warranted()
    aurocs = {system: scope.aurocs(scores) for system, scores in clips.anchor_scores.items()}
    yield from _with_differences(study, "", aurocs)


def _thinned_rows(scope: Scope, regime: str, responses: Responses, alerting: Alerting) -> Iterator[Row]:
    study = alerting.exposure.study
    regimes = alerting.exposure.regimes if regime == POOLED else [regime]
    for point in (each.name for each in study.points):
        at_floor = {
            name for name in study.systems if any(alerting.keep(name, each, point) for each in regimes)
        }
        if not at_floor:
            continue
        wanted = at_floor | {"-".join(pair) for pair in study.pairs if at_floor & set(pair)}
        planned = {
            name: scope.at_point((responses.thinned if name in at_floor else responses.plain)[name, point])
            for name in study.systems
        }
        yield from (row for row in _with_differences(study, point, planned) if row[1] in wanted)


def plan_estimands(clips: Clips, alerting: Alerting, everyone: Sample) -> dict[Key, Planned]:
    exposure, responses = alerting.exposure, Responses.of(clips, alerting)
    study = exposure.study
    planned: dict[Key, Planned] = {}
    hours = {regime: exposure.hours(regime) for regime in exposure.regimes}
    in_moments = clips.weights / np.where(clips.in_sets("S2"), study.analysis.rows_per_moment, 1)
    for regime, exposed in {**hours, POOLED: sum(hours.values())}.items():
        rows = clips.in_regime(regime)
        main = Scope(clips, everyone, clips.weights, rows, exposed)
        uncalibrated = Scope(clips, everyone, clips.weights, rows & ~clips.calibration, exposed)
        by_moment = _rows(Scope(clips, everyone, in_moments, rows, exposed), clips, responses, study)
        variants = {
            MAIN: _rows(main, clips, responses, study),
            NO_CALIBRATION: _rows(uncalibrated, clips, responses, study),
            S2_MOMENTS: (row for row in by_moment if "S2" in row[3].weighted_sets),
            THINNED: _thinned_rows(main, regime, responses, alerting),
        }
        for variant, found in variants.items():
            planned |= {
                Key(name, system, regime, point, variant): each for name, system, point, each in found
            }
    pooled = [key for key in planned if (key.regime, key.variant) == (POOLED, MAIN)]
    for key in (each for each in pooled if planned[each].weighted_sets):
        own = [planned[key._replace(regime=regime)] for regime in hours]
        parts, shares = [each.estimand for each in own], [each.s2_share for each in own]
        equal = replace(mixture(parts, [1 / len(parts)] * len(parts)), has_verdict=parts[0].has_verdict)
        share = None if None in shares else sum(filter(None, shares)) / len(shares)
        planned[key._replace(variant=EQUAL_WEIGHT)] = Planned(equal, planned[key].weighted_sets, share)
    return planned
