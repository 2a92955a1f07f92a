"""From estimands to measures, from measures to resampled values, and from those to estimates."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from jobs.stats import korn_graubard
from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.draws import Draws
from jobs.stats.estimands import Estimand
from jobs.stats.exact import ClusterTotals
from jobs.stats.intervals import Estimate, summarise
from jobs.stats.sample import Sample
from jobs.stats.settings import BootstrapSettings, Method
from jobs.stats.statistics import Measure, Total, measures_in, values_of
from services.errors import InputError

MAX_RESAMPLED_VALUES = 50_000_000  # 400 MB
MAX_BATCH = 250
MAX_BATCH_CELLS = 2**23


class Evaluation:
    """Measures made ready for multiplicities, of which each counts for its cluster's `scale`."""

    def __init__(self, measures: Sequence[Measure], scale: Floats) -> None:
        self._count = len(measures)
        totals = {row: each.by_cluster for row, each in enumerate(measures) if isinstance(each, Total)}
        self._total_rows = list(totals)
        self._totals = ClusterTotals(np.reshape(list(totals.values()), (-1, len(scale))).T, scale)
        self._others = {
            row: each.evaluator(scale) for row, each in enumerate(measures) if not isinstance(each, Total)
        }

    def __call__(self, multiplicities: Floats) -> Floats:
        """A row a measure, and a column a resample."""
        values = np.empty((self._count, len(multiplicities)))
        values[self._total_rows] = self._totals.resampled(multiplicities).T
        for row, evaluator in self._others.items():
            values[row] = evaluator(multiplicities)
        return values


class Resampler:
    """Computes any range of resamples. The bits do not depend on how the ranges are cut."""

    def __init__(self, design: Design, measures: Sequence[Measure], method: Method, seed: int) -> None:
        self._draws = Draws(design, method, seed)
        self._evaluate = Evaluation(measures, self._draws.scale)
        self._batch = max(1, min(MAX_BATCH, MAX_BATCH_CELLS // design.clusters))

    def measure(self, start: int, stop: int) -> Floats:
        """A row a measure, and a column a resample."""
        batches = [(first, min(first + self._batch, stop)) for first in range(start, stop, self._batch)]
        return np.hstack([self._evaluate(self._draws.multiplicities(*batch)) for batch in batches])


class Analysis:
    """Named estimands on one design, with the distinct measures that they need."""

    def __init__(
        self, design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings
    ) -> None:
        if design.clusters == 0:
            raise InputError("There are no rows to estimate from.")
        design.check(settings.method)
        self._design, self._estimands, self._settings = design, estimands, settings
        distinct = {_key(each): each for one in estimands.values() for each in measures_in(one.statistic)}
        self._rows = {key: row for row, key in enumerate(distinct)}
        self.measures = tuple(distinct.values())
        if (width := max(len(self.measures), len(estimands))) * settings.resamples > MAX_RESAMPLED_VALUES:
            raise InputError(
                f"{settings.resamples:,} resamples of {width:,} figures pass the limit of "
                f"{MAX_RESAMPLED_VALUES:,} values. Ask for fewer resamples, estimates or groups."
            )

    def values(self, measured: Floats) -> dict[str, Floats]:
        """Each estimand's values, from the measures' values."""
        return {
            name: values_of(estimand.statistic, lambda measure: measured[self._rows[_key(measure)]])
            for name, estimand in self._estimands.items()
        }

    def estimates(self, measured: Floats) -> dict[str, Estimate]:
        """Summarise the measures' values in all the resamples."""
        once = np.ones(self._design.clusters)
        points = self.values(Evaluation(self.measures, once)(once[None]))
        return {
            name: summarise(self._design, self._estimands[name], points[name][0], resampled, self._settings)
            for name, resampled in self.values(measured).items()
        }


def estimate(
    design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings
) -> dict[str, Estimate]:
    """Estimate everything from the same resamples, in this process."""
    analysis = Analysis(design, estimands, settings)
    resampler = Resampler(design, analysis.measures, settings.method, settings.seed)
    return analysis.estimates(resampler.measure(0, settings.resamples))


def share_interval(
    parts: ArrayLike, wholes: ArrayLike, *, level: float = 0.95, unit: float | None = None
) -> tuple[float, float] | None:
    """The `korn-graubard` interval of Σparts / Σwholes, given one part and one whole for each cluster.

    It needs no resamples. It is None if fewer than two clusters have a whole. `unit` is as in `Sample.ratio`.
    """
    settings = BootstrapSettings(level=level)
    if np.count_nonzero(wholes) < 2:
        return None
    sample = Sample.of_clusters(np.size(wholes))
    shares = sample.ratio(parts, wholes, unit=unit).shares
    if not shares:
        raise InputError("A share's parts must lie between 0 and their wholes.")
    return korn_graubard.limits(sample.design, shares, settings.level)


def point_estimate(estimand: Estimand) -> float:
    """Its value in the whole sample, or NaN."""
    once = np.ones(len(estimand.support.holds_rows))
    return float(values_of(estimand.statistic, lambda each: Evaluation([each], once)(once[None])[0])[0])


def _key(measure: Measure) -> Hashable:
    return measure.digest if isinstance(measure, Total) else measure
