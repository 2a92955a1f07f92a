"""From an estimand's resampled values to its interval, warnings and verdict."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from jobs.notes import Note
from jobs.stats import korn_graubard, wordings
from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.estimands import Estimand
from jobs.stats.quantiles import Quantile
from jobs.stats.settings import BootstrapSettings, Method
from jobs.stats.statistics import measures_in
from jobs.stats.support import ENOUGH_CLUSTERS, Support

Verdict = Literal["above", "below", "matches"]
Interval = tuple[float, float]

ZERO_WIDTH = 1e-13  # relative to the estimate: a spread this small is only rounding
ZERO_WIDTH_IF_REWEIGHTED = 1e-11  # solving for the weights rounds more
MANY_UNDEFINED = 0.05  # of the resamples


@dataclass(frozen=True)
class Estimate:
    """A figure that is undefined is None, and `warnings` gives the reason."""

    estimate: float | None
    se: float | None
    ci: Interval | None
    degrees_of_freedom: int | None  # of Student's t; None for a percentile interval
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
        if low > 0:
            return "above"
        if high < 0:
            return "below"
        return "matches"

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
    """`point` is the estimand's value in the sample itself. There and in `resampled`, NaN is undefined."""
    support = estimand.support
    method = _method_for(estimand, settings)
    defined = resampled[~np.isnan(resampled)]
    undefined = len(resampled) - len(defined)
    freedom = design.degrees_of_freedom(support.holds_rows)
    if design.replicates:
        freedom = min(freedom, design.replicates.freedom)

    without_interval = Estimate(
        estimate=None if math.isnan(point) else point,
        se=None,
        ci=None,
        degrees_of_freedom=None,
        rows=support.rows,
        clusters=int(support.holds_rows.sum()),
        effective_sample_size=support.effective_sample_size,
        undefined_resamples=undefined,
        descriptive=True,
        warnings=(),
        is_difference=estimand.has_verdict,
        resampled=resampled,
        interval_method=method if settings.method == "korn-graubard" else None,
    )
    obstacle = _obstacle(estimand, point, freedom, len(defined))
    if obstacle:
        return replace(without_interval, warnings=(obstacle,))

    rounding = abs(point) * (ZERO_WIDTH_IF_REWEIGHTED if design.cells else ZERO_WIDTH)
    se = float(defined.std(ddof=1))
    if design.replicates:
        se = design.replicates.standard_error(resampled, point)
    if se <= rounding:
        se = 0.0

    if method == "percentile":
        low, high = _percentile_interval(defined, settings.level)
    elif method == "rao-wu":
        limits = _t_interval(point, se, freedom, settings.level)
        low, high = _cut(limits, estimand.bounds, point)
    else:
        freedom = min(freedom, korn_graubard.degrees_of_freedom(design, estimand.shares))
        limits = korn_graubard.limits(
            design,
            estimand.shares,
            settings.level,
            freedom,
            is_paired=estimand.has_verdict,
            se=se if design.cells else None,
        )
        low, high = _cut(limits, estimand.bounds, point)

    # Only the interval of a share has width where the resamples do not vary.
    can_have_width = se > 0 or method == "korn-graubard"
    has_width = can_have_width and high - low > rounding
    doubts = _doubts(support, has_width)
    doubts += _doubts_of_reweighting(design, estimand, undefined / len(resampled))
    warnings = list(doubts)
    if _is_census(design):
        low = high = point
        doubts, warnings = [], [wordings.CENSUS()]
    if undefined:
        note = wordings.UNDEFINED_RESAMPLES(undefined=undefined, resamples=len(resampled))
        warnings.append(note)
    return replace(
        without_interval,
        se=se,
        ci=(low, high),
        degrees_of_freedom=None if method == "percentile" else freedom,
        descriptive=bool(doubts),
        warnings=tuple(warnings),
    )


def _method_for(estimand: Estimand, settings: BootstrapSettings) -> Method:
    if settings.method == "korn-graubard" and not estimand.shares:
        return "rao-wu"
    return settings.method


def _percentile_interval(values: Floats, level: float) -> Interval:
    lower = (1 - level) / 2
    upper = (1 + level) / 2
    low, high = np.quantile(values, [lower, upper], method="linear")  # type 7
    return float(low), float(high)


def _t_interval(point: float, se: float, freedom: int, level: float) -> Interval:
    from scipy.special import stdtrit  # a tenth of a second that workers and the percentile method save

    upper = (1 + level) / 2
    t = float(stdtrit(freedom, upper))
    margin = t * se
    return point - margin, point + margin


def _cut(limits: Interval, bounds: Interval, point: float) -> Interval:
    """Keep the limits within the bounds. They still hold the estimate, which may round past a bound."""
    low, high = limits
    lowest, highest = bounds
    low = max(low, lowest)
    high = min(high, highest)
    return min(low, point), max(high, point)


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
    clusters = support.fewest_clusters
    if clusters < ENOUGH_CLUSTERS:
        subject = _subject(support)
        doubt = wordings.FEW_CLUSTERS(subject=subject, clusters=clusters, needed=ENOUGH_CLUSTERS)
        doubts.append(doubt)
    if support.dominated_by is not None:
        doubt = wordings.DOMINANT_WEIGHTS(effective_clusters=support.dominated_by)
        doubts.append(doubt)
    if not has_width:
        doubts.append(wordings.ZERO_WIDTH())
    return doubts


def _doubts_of_reweighting(design: Design, estimand: Estimand, undefined_share: float) -> list[Note]:
    doubts = []
    replicates = design.replicates
    if replicates and undefined_share:
        doubts.append(wordings.UNDEFINED_REPLICATES())
    elif design.cells and undefined_share > MANY_UNDEFINED:
        doubts.append(wordings.OFTEN_UNDEFINED())
    if replicates and replicates.may_be_jackknife:
        measures = measures_in(estimand.statistic)
        if any(isinstance(measure, Quantile) for measure in measures):
            doubts.append(wordings.JACKKNIFE_QUANTILE())
    return doubts


def _is_census(design: Design) -> bool:
    return bool(design.populations) and not design.unsampled_of_each.any()


def _subject(support: Support) -> Note:
    """What has too few clusters: the estimate itself, or only one side of a difference."""
    all_clusters = support.holds_rows.sum()
    if support.fewest_clusters == all_clusters:
        return wordings.IT()
    return wordings.ONE_PART()
