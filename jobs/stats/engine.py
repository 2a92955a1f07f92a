"""Runs a cluster bootstrap, in three steps.

1. `Analysis` lists the distinct measures that the estimands need.
2. `Resampler` computes those measures in each resample. This is the costly step, which workers can share.
3. `Analysis.estimates` turns the measures' values into each estimand's estimate and interval.

`estimate` does all three in this process.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from jobs.stats import korn_graubard
from jobs.stats.arrays import Evaluator, Floats
from jobs.stats.auroc import PairedAuroc
from jobs.stats.design import Design
from jobs.stats.draws import Draws
from jobs.stats.estimands import Estimand
from jobs.stats.exact import ClusterTotals, OrderedTotals, Summing
from jobs.stats.factors import Factors
from jobs.stats.intervals import Estimate, Interval, summarise
from jobs.stats.quantiles import Quantile
from jobs.stats.sample import Sample
from jobs.stats.settings import BootstrapSettings, Method
from jobs.stats.statistics import Measure, Total, measures_in, values_of
from services.errors import InputError

MAX_RESAMPLED_VALUES = 50_000_000  # 400 MB
MAX_BATCH = 250  # resamples whose multiplicities are in memory at once
MAX_BATCH_CELLS = 2**23
MAX_BATCH_FACTORS = 2**17  # few enough to stay in the processor's cache, since each total reads them again


class Evaluation:
    """Computes measures from multiplicities. One draw of a cluster counts for that cluster's `scale`."""

    def __init__(self, measures: Sequence[Measure], scale: Floats, summing: Summing = ClusterTotals) -> None:
        self._count = len(measures)
        self._total_rows: list[int] = []
        self._evaluators: dict[int, Evaluator] = {}  # by row, for all but the totals
        totals = []
        for row, measure in enumerate(measures):
            if isinstance(measure, Total):
                self._total_rows.append(row)
                totals.append(measure.by_cluster)
            elif isinstance(measure, Quantile | PairedAuroc):
                self._evaluators[row] = measure.evaluator(scale, summing)
            else:
                self._evaluators[row] = measure.evaluator(scale)
        # All the totals go into one matrix, so that one product resamples them.
        matrix = np.reshape(totals, (len(totals), len(scale)))
        self._totals = summing(matrix.T, scale)

    def __call__(self, multiplicities: Floats) -> Floats:
        """A row a measure, and a column a resample."""
        resamples = len(multiplicities)
        values = np.empty((self._count, resamples))
        totals = self._totals.resampled(multiplicities)
        values[self._total_rows] = totals.T
        for row, evaluate in self._evaluators.items():
            values[row] = evaluate(multiplicities)
        return values


class Resampler:
    """Computes any range of resamples. The bits do not depend on how the ranges are cut."""

    def __init__(self, design: Design, measures: Sequence[Measure], method: Method, seed: int) -> None:
        self._draw: Callable[[int, int], Floats]
        self._evaluate: Callable[[Floats], Floats]
        if design.is_reweighted:
            self._draw = Factors(design, method, seed).of_range
            evaluation = Evaluation(measures, np.ones(design.width), OrderedTotals)
            self._evaluate = partial(_where_defined, evaluation)
            fitting = MAX_BATCH_FACTORS // design.width
        else:
            draws = Draws(design, method, seed)
            self._draw = draws.multiplicities
            self._evaluate = Evaluation(measures, draws.scale)
            fitting = MAX_BATCH_CELLS // design.clusters
        self._batch = max(1, min(MAX_BATCH, fitting))

    def measure(self, start: int, stop: int) -> Floats:
        """A row a measure, and a column a resample."""
        batches = []
        for first in range(start, stop, self._batch):
            last = min(first + self._batch, stop)
            # Unnamed, the large table of multiplicities is freed before the next one is drawn.
            values = self._evaluate(self._draw(first, last))
            batches.append(values)
        return np.hstack(batches)


def _where_defined(evaluate: Evaluation, factors: Floats) -> Floats:
    """A resample that could not be calibrated has NaN factors, and leaves every measure undefined."""
    is_undefined = np.isnan(factors).any(axis=1)
    factors[is_undefined] = 1
    values = evaluate(factors)
    values[:, is_undefined] = np.nan
    return values


class Analysis:
    """Named estimands on one design, with the distinct measures that they need."""

    def __init__(
        self, design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings
    ) -> None:
        if design.clusters == 0:
            raise InputError("There are no rows to estimate from.")
        design.check(settings.method)
        self._design = design
        self._estimands = estimands
        self._settings = settings
        self.resamples = len(design.replicates.scales) if design.replicates else settings.resamples

        distinct = {}
        for estimand in estimands.values():
            for measure in measures_in(estimand.statistic):
                distinct[_identity(measure)] = measure
        self.measures = tuple(distinct.values())
        self._rows = {identity: row for row, identity in enumerate(distinct)}

        figures = max(len(distinct), len(estimands))
        if figures * self.resamples > MAX_RESAMPLED_VALUES:
            raise InputError(
                f"{self.resamples:,} resamples of {figures:,} figures pass the limit of "
                f"{MAX_RESAMPLED_VALUES:,} values. Ask for fewer resamples, estimates or groups."
            )

    def values(self, measured: Floats) -> dict[str, Floats]:
        """Each estimand's values, from the measures' values."""

        def look_up(measure: Measure) -> Floats:
            row = self._rows[_identity(measure)]
            values: Floats = measured[row]
            return values

        by_name = {}
        for name, estimand in self._estimands.items():
            by_name[name] = values_of(estimand.statistic, look_up)
        return by_name

    def estimates(self, measured: Floats) -> dict[str, Estimate]:
        """Summarise the measures' values in all the resamples."""
        in_sample = _in_whole_sample(self.measures, self._design.width)
        points = self.values(in_sample)
        resampled = self.values(measured)
        estimates = {}
        for name, estimand in self._estimands.items():
            point = points[name].item()
            estimates[name] = summarise(self._design, estimand, point, resampled[name], self._settings)
        return estimates


def estimate(
    design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings
) -> dict[str, Estimate]:
    """Estimate everything from the same resamples, in this process."""
    analysis = Analysis(design, estimands, settings)
    resampler = Resampler(design, analysis.measures, settings.method, settings.seed)
    measured = resampler.measure(0, analysis.resamples)
    return analysis.estimates(measured)


def share_interval(
    parts: ArrayLike, wholes: ArrayLike, *, level: float = 0.95, unit: float | None = None
) -> Interval | None:
    """The `korn-graubard` interval of Σparts / Σwholes, given one part and one whole for each cluster.

    It needs no resamples. It is None if fewer than two clusters have a whole. `unit` is as in `Sample.ratio`.
    """
    settings = BootstrapSettings(level=level)  # which checks it
    if np.count_nonzero(wholes) < 2:
        return None
    sample = Sample.of_clusters(np.size(wholes))
    ratio = sample.ratio(parts, wholes, unit=unit)
    if not ratio.shares:
        raise InputError("A share's parts must lie between 0 and their wholes.")
    return korn_graubard.limits(sample.design, ratio.shares, settings.level)


def point_estimate(estimand: Estimand, design: Design | None = None) -> float:
    """Its value in the whole sample, or NaN. The design is needed only if it has cells."""
    clusters = design.width if design else len(estimand.support.holds_rows)

    def measured(measure: Measure) -> Floats:
        return _in_whole_sample([measure], clusters).ravel()

    values = values_of(estimand.statistic, measured)
    return float(values[0])


def _in_whole_sample(measures: Sequence[Measure], clusters: int) -> Floats:
    """The sample itself is the resample that draws every cluster once. The result has one column."""
    evaluate = Evaluation(measures, scale=np.ones(clusters))
    each_once = np.ones((1, clusters))
    return evaluate(each_once)


def _identity(measure: Measure) -> Hashable:
    """Totals with the same contents are one measure, such as the denominators of two models' recalls."""
    if isinstance(measure, Total):
        return measure.digest
    return measure
