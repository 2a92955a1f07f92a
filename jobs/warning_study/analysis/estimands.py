"""Lists every row of the results that has an interval. The registration forbids selecting among them.

Each formula is applied to each system and each pair of systems, at each operating point, in each regime and
in all regimes pooled. Each sensitivity then repeats the rows that it could change.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jobs.runtime import Run
from jobs.stats import Design, Estimand, Method, Sample, mixture
from jobs.warning_study.analysis import keys
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.formulas import Planned, Scope
from jobs.warning_study.analysis.keys import Key, name_of
from jobs.warning_study.analysis.responses import Responses
from jobs.warning_study.protocol.estimates import REGISTERED_METHOD, SHARE_METHOD, Figure, figures
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.alerting import Alerting


class _Row(NamedTuple):
    estimand: str
    systems: tuple[str, ...]  # one system, the two of a difference, or none
    point: str
    planned: Planned


def plan_estimands(clips: Clips, alerting: Alerting, everyone: Sample) -> dict[Key, Planned]:
    """`everyone` is the unweighted sample of all clips, clustered by device."""
    responses = Responses.of(clips, alerting)
    hours = {regime: alerting.exposure.hours(regime) for regime in alerting.regimes}
    hours[POOLED] = sum(hours.values())

    planned = {}
    for regime in hours:
        by_variant = _variants(regime, hours[regime], clips, everyone, responses, alerting)
        for variant, rows in by_variant.items():
            for row in rows:
                key = Key(row.estimand, name_of(row.systems), regime, row.point, variant)
                planned[key] = row.planned
    return planned | _pooled_equally(planned, alerting.regimes)


def _variants(
    regime: str,
    hours: float,
    clips: Clips,
    everyone: Sample,
    responses: Responses,
    alerting: Alerting,
) -> dict[str, Iterator[_Row]]:
    study = alerting.study
    rows = clips.in_regime(regime)
    is_flagged = responses.is_flagged
    main = Scope(clips, everyone, clips.weights, rows, hours, is_flagged)
    uncalibrated = Scope(clips, everyone, clips.weights, rows & ~clips.calibration, hours, is_flagged)

    rows_in_moments: Iterable[_Row] = ()  # a span's weight counts no rows
    if not clips.has_spans:
        rows_per_unit = np.where(clips.in_sets("S2"), study.analysis.rows_per_moment, 1)
        in_moments = Scope(clips, everyone, clips.weights / rows_per_unit, rows, hours, is_flagged)
        rows_in_moments = _all_rows(in_moments, clips, responses, study)
    return {
        keys.MAIN: _all_rows(main, clips, responses, study),
        keys.NO_CALIBRATION: _all_rows(uncalibrated, clips, responses, study),
        keys.S2_MOMENTS: filter(_weighs_s2, rows_in_moments),
        keys.THINNED: _thinned_rows(main, regime, responses, alerting),
    }


def _weighs_s2(row: _Row) -> bool:
    return "S2" in row.planned.weighted_sets


def _all_rows(scope: Scope, clips: Clips, responses: Responses, study: Study) -> Iterator[_Row]:
    for point in study.point_names:
        at_point = {}
        by_system = {}
        for system in study.systems:
            at_point[system] = responses.plain[system, point]
            by_system[system] = scope.at_point(at_point[system])
        yield from _with_differences(by_system, point, study)

        # Two systems detect different events, so their difference is not that of their own two rows.
        for system in study.systems:
            median = scope.median_lead(at_point[system])
            yield _Row("lead_time_median", (system,), point, median)
        for first, second in study.pairs:
            gap = scope.median_lead_gap(at_point[first], at_point[second])
            yield _Row("lead_time_median", (first, second), point, gap)

    if clips.has_spans:
        yield _Row(keys.FLAGGED_SHARE, (), "", scope.flagged_share())
    else:
        yield _Row("silent_warranted_per_hour", (), "", scope.silent_warranted())

    aurocs = {}
    for system, scores in clips.anchor_scores.items():
        aurocs[system] = scope.aurocs(scores)
    yield from _with_differences(aurocs, "", study)


def _thinned_rows(scope: Scope, regime: str, responses: Responses, alerting: Alerting) -> Iterator[_Row]:
    """The rows of each system that is at its floor, and of its differences from the others."""
    study = alerting.study
    for point in study.point_names:
        at_floor = systems_at_floor(alerting, regime, point)
        if not at_floor:
            continue
        by_system = {}
        for system in study.systems:
            source = responses.thinned if system in at_floor else responses.plain
            by_system[system] = scope.at_point(source[system, point])
        for row in _with_differences(by_system, point, study):
            if at_floor.intersection(row.systems):
                yield row


def systems_at_floor(alerting: Alerting, regime: str, point: str) -> set[str]:
    """Pooled, a system is at its floor if it is so in any regime."""
    at_floor = set()
    for system, own_regime in alerting.exposure.cases:
        if regime in (own_regime, POOLED) and alerting.is_at_floor(system, own_regime, point):
            at_floor.add(system)
    return at_floor


def _with_differences(
    by_system: Mapping[str, Mapping[str, Planned]], point: str, study: Study
) -> Iterator[_Row]:
    """Each system's rows, and then each pair's differences."""
    for system in study.systems:
        for name, planned in by_system[system].items():
            yield _Row(name, (system,), point, planned)
    for first, second in study.pairs:
        for name, planned in by_system[first].items():
            gap = planned.minus(by_system[second][name])
            yield _Row(name, (first, second), point, gap)


def _pooled_equally(planned: Mapping[Key, Planned], regimes: Sequence[str]) -> dict[Key, Planned]:
    """For each weighted row of the main pooled results, the plain mean of the regimes' own rows."""
    equal = {}
    for key, pooled in planned.items():
        if key.regime == POOLED and key.variant == keys.MAIN and pooled.weighted_sets:
            parts = [planned[key._replace(regime=regime)] for regime in regimes]
            equal[key._replace(variant=keys.EQUAL_WEIGHT)] = _mean_of(parts)
    return equal


def _mean_of(parts: Sequence[Planned]) -> Planned:
    first = parts[0]
    estimands = [part.estimand for part in parts]
    mean = mixture(estimands, [1 / len(parts)] * len(parts))
    mean = replace(mean, has_verdict=first.estimand.has_verdict)

    shares = [part.s2_share for part in parts if part.s2_share is not None]
    s2_share = sum(shares) / len(parts) if len(shares) == len(parts) else None
    unseen = sum(part.unseen for part in parts) / len(parts)
    return Planned(mean, first.weighted_sets, s2_share, unseen)


def figures_of(planned: Mapping[Key, Planned], design: Design, run: Run, study: Study) -> dict[Key, Figure]:
    """A row that the registered design has always had keeps its percentile interval."""
    by_method: dict[Method, dict[Key, Estimand]] = defaultdict(dict)
    for key, plan in planned.items():
        is_new = study.sampling.is_repaired or key.estimand == keys.FLAGGED_RECALL
        by_method[SHARE_METHOD if is_new else REGISTERED_METHOD][key] = plan.estimand

    found = {}
    for method, estimands in by_method.items():
        for key, figure in figures(run, design, estimands, study, method).items():
            found[key] = figure.allowing_for_unseen(planned[key].unseen)
    return found
