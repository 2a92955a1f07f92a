"""From an estimand's resampled values to its interval, warnings and verdict."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from jobs.notes import Note
from jobs.stats import korn_graubard, wordings
from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.estimands import Estimand
from jobs.stats.settings import BootstrapSettings, Method
from jobs.stats.support import ENOUGH_CLUSTERS, Support

Verdict = Literal["above", "below", "matches"]
Interval = tuple[float, float]

ZERO_WIDTH = 1e-13  # relative to the estimate: a spread this small is only rounding


@dataclass(frozen=True)
class Estimate:
    """A figure that is undefined is None, and `warnings` gives the reason."""

    estimate: float | None
    se: float | None
    ci: Interval | None
    degrees_of_freedom: int | None  # of a t interval
    rows: int
    clusters: int
    effective_sample_size: float
    undefined_resamples: int
    descriptive: bool  # the interval, if there is one, cannot be trusted to hold its level
    warnings: tuple[Note, ...]
    is_difference: bool
    resampled: Floats = field(repr=False, compare=False)  # in the order drawn; NaN where undefined
    # Under `korn-graubard`, which interval this figure gets: that for a share, or else `rao-wu`.
    # None under the other methods, which treat all figures alike.
    interval_method: Method | None = None

    @property
    def verdict(self) -> Verdict | None:
        if not self.is_difference or self.ci is None:
            return None
        low, high = self.ci
        return "above" if low > 0 else "below" if high < 0 else "matches"

    def as_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "estimate": self.estimate,
            "se": self.se,
            "ci": list(self.ci) if self.ci else None,
            "degrees_of_freedom": self.degrees_of_freedom,
            "rows": self.rows,
            "clusters": self.clusters,
            "effective_sample_size": self.effective_sample_size,
            "undefined_resamples": self.undefined_resamples,
            "descriptive": self.descriptive,
            "warnings": list(self.warnings),
        }
        if self.is_difference:
            fields["verdict"] = self.verdict
        if self.interval_method:
            fields["interval_method"] = self.interval_method
        return fields


def summarise(
    design: Design, estimand: Estimand, point: float, resampled: Floats, settings: BootstrapSettings
) -> Estimate:
    support, point = estimand.support, float(point)
    holding = np.flatnonzero(support.holds_rows)
    freedom = design.degrees_of_freedom(support.holds_rows)
    defined = resampled[~np.isnan(resampled)]
    dropped = len(resampled) - len(defined)
    se = ci = None
    method = settings.method
    if method == "korn-graubard" and not estimand.shares:
        method = "rao-wu"
    if obstacle := _obstacle(estimand, point, freedom, len(defined)):
        doubts = [obstacle]
    else:
        se = float(np.std(defined, ddof=1))
        se = 0.0 if se <= ZERO_WIDTH * abs(point) else se
        if method == "percentile":
            ci = _percentile_interval(defined, settings.level)
        elif method == "korn-graubard":
            freedom = korn_graubard.degrees_of_freedom(design, estimand.shares)
            low, high = korn_graubard.limits(design, estimand.shares, settings.level)
            ci = min(point, max(low, estimand.bounds[0])), max(point, min(high, estimand.bounds[1]))
        else:
            ci = _t_interval(point, se, freedom, settings.level, estimand.bounds)
        varies = se > 0 or method == "korn-graubard"
        doubts = _doubts(support, has_width=varies and ci[1] - ci[0] > ZERO_WIDTH * abs(point))
    notes = [wordings.UNDEFINED_RESAMPLES(undefined=dropped, resamples=len(resampled))]
    return Estimate(
        estimate=None if math.isnan(point) else point,
        se=se,
        ci=ci,
        degrees_of_freedom=freedom if ci and method != "percentile" else None,
        rows=support.rows,
        clusters=len(holding),
        effective_sample_size=support.effective_sample_size,
        undefined_resamples=dropped,
        descriptive=bool(doubts),
        warnings=tuple(doubts + notes if ci and dropped else doubts),
        is_difference=estimand.has_verdict,
        resampled=resampled,
        interval_method=method if settings.method == "korn-graubard" else None,
    )


def _percentile_interval(values: Floats, level: float) -> Interval:
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], method="linear")  # type 7
    return float(low), float(high)


def _t_interval(point: float, se: float, freedom: int, level: float, bounds: Interval) -> Interval:
    from scipy.special import stdtrit  # a tenth of a second that workers and the percentile method save

    margin = float(stdtrit(freedom, (1 + level) / 2)) * se
    return max(point - margin, min(bounds[0], point)), min(point + margin, max(bounds[1], point))


def _obstacle(estimand: Estimand, point: float, freedom: int, defined_resamples: int) -> Note | None:
    """Why there can be no interval."""
    support = estimand.support
    if math.isnan(point):
        cause = estimand.undefined_when if support.rows else wordings.NO_ROWS
        return wordings.NO_ESTIMATE(cause=cause())
    if support.rows == 0:
        return wordings.NO_INTERVAL_WITHOUT_ROWS()
    if support.fewest_clusters < 2:
        return wordings.ONE_CLUSTER(subject=_subject(support))
    if freedom < 1:
        return wordings.NO_FREEDOM()
    if defined_resamples < 2:
        return wordings.NO_RESAMPLES()
    return None


def _doubts(support: Support, has_width: bool) -> list[Note]:
    """Why an interval is only descriptive."""
    doubts = []
    if support.fewest_clusters < ENOUGH_CLUSTERS:
        clusters = support.fewest_clusters
        doubts.append(
            wordings.FEW_CLUSTERS(subject=_subject(support), clusters=clusters, needed=ENOUGH_CLUSTERS)
        )
    if support.dominated_by is not None:
        doubts.append(wordings.DOMINANT_WEIGHTS(effective_clusters=support.dominated_by))
    if not has_width:
        doubts.append(wordings.ZERO_WIDTH())
    return doubts


def _subject(support: Support) -> Note:
    is_whole = support.fewest_clusters == support.holds_rows.sum()
    return wordings.IT() if is_whole else wordings.ONE_PART()
