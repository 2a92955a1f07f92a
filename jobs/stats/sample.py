"""Weighted rows in clusters, and the estimands that can be made from their columns."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jobs.stats.arrays import Flags, Floats, Integers
from jobs.stats.auroc import BinnedAuroc, auroc_of
from jobs.stats.design import Design, distinct_texts
from jobs.stats.entries import Entries
from jobs.stats.estimands import NOT_NEGATIVE, SHARE, UNBOUNDED, Bounds, Estimand
from jobs.stats.exact import group_sums
from jobs.stats.quantiles import Quantile
from jobs.stats.shares import Share, common_unit
from jobs.stats.statistics import Kappa, Ratio, Total
from jobs.stats.support import Support, dominance
from jobs.stats.wordings import NO_ROWS, ONE_CATEGORY, ONE_CLASS, ZERO_DENOMINATOR
from services.errors import InputError

MAX_MAGNITUDE = 1e60  # so that squares of weighted totals stay finite
MAX_CATEGORIES = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Every method takes columns with a value for each of the original rows, also after `where`.

    Values in rows that are left out, or that weigh nothing, are never looked at, and may be NaN.
    """

    design: Design
    clusters: Integers  # each row's cluster number
    weights: Floats
    used: Flags
    origin: object = field(default_factory=object)  # shared by the domains of one sample

    @classmethod
    def of(
        cls, clusters: ArrayLike, weights: ArrayLike | None = None, design: Design | None = None
    ) -> "Sample":
        """Rows that name their cluster. The design defaults to those clusters, in one stratum."""
        design = design or Design.from_ids(clusters)
        return cls.numbered(design, design.numbers_of(clusters), weights)

    @classmethod
    def of_clusters(cls, count: int) -> "Sample":
        """One unweighted row for each cluster, in an order that the caller keeps fixed."""
        return cls.numbered(Design((count,)), np.arange(count))

    @classmethod
    def numbered(cls, design: Design, clusters: Integers, weights: ArrayLike | None = None) -> "Sample":
        weights = np.ones(len(clusters)) if weights is None else _numbers(np.asarray(weights))
        if weights.shape != clusters.shape or weights.min(initial=0) < 0:
            raise InputError("Give each row one weight, of zero or more.")
        return cls(design, clusters.astype(np.intp, copy=False), weights, weights > 0)

    def where(self, condition: ArrayLike) -> "Sample":
        """A domain: only these rows count, and every cluster stays in the draw."""
        return replace(self, used=self.used & np.asarray(condition, dtype=bool))

    def total(self, y: ArrayLike) -> Estimand:
        values = _numbers(self._pick(y))
        bounds = NOT_NEGATIVE if values.min(initial=0) >= 0 else UNBOUNDED
        return Estimand(self._total(values), self._support, bounds, NO_ROWS)

    def mean(self, y: ArrayLike) -> Estimand:
        values = _numbers(self._pick(y))
        total = self._total(values)
        bounds = _range(values)
        mean = Estimand(Ratio((total, self._weight)), self._support, bounds, NO_ROWS)
        if bounds != SHARE or not np.all((values == 0) | (values == 1)):
            return mean
        trials = self._support.effective_sample_size or math.inf
        share = Share(total.by_cluster, self._weight.by_cluster, trials)
        return replace(mean, shares=(share,))

    def ratio(self, y: ArrayLike, x: ArrayLike, *, unit: float | None = None) -> Estimand:
        """Σwy / Σwx. It is a share if every y lies between 0 and its x.

        `unit` is what one counted thing adds to x: 1 for pixels. By default it is found from the values.
        """
        if unit is not None and not 0 < unit < math.inf:
            raise InputError(f"unit is {unit}. Give what one counted thing adds to x, such as 1.")
        above, below = _numbers(self._pick(y)), _numbers(self._pick(x))
        bounds = _range(above, below) if below.min(initial=0) >= 0 else UNBOUNDED
        denominator = self._total(below)
        support = self._resting_on(denominator.by_cluster)
        numerator = self._total(above)
        ratio = Estimand(Ratio((numerator, denominator)), support, bounds, ZERO_DENOMINATOR)
        if bounds != SHARE:
            return ratio
        if unit is None:
            unit = common_unit(above, below)
        share = Share(numerator.by_cluster, denominator.by_cluster, self._trials(below, denominator, unit))
        return replace(ratio, shares=(share,))

    def quantile(self, y: ArrayLike, q: float) -> Estimand:
        if not 0 < q < 1:
            raise InputError(f"q is {q}. Give a fraction between 0 and 1, such as 0.9.")
        values = _numbers(self._pick(y))
        entries = Entries.merged(values, self._clusters, self._weights)
        return Estimand(Quantile(entries, q), self._support, _range(values), NO_ROWS)

    def median(self, y: ArrayLike) -> Estimand:
        return self.quantile(y, 0.5)

    def auroc(self, score: ArrayLike, label: ArrayLike) -> Estimand:
        scores, labels = _numbers(self._pick(score)), _numbers(self._pick(label))
        if not np.isin(labels, (0, 1)).all():
            raise InputError("An AUROC's labels must be 0 or 1.")
        positives, negatives = (
            Entries.merged(scores[rows], self._clusters[rows], self._weights[rows])
            for rows in (labels == 1, labels == 0)
        )
        count = self.design.clusters
        support = self._resting_on(positives.cluster_weights(count), negatives.cluster_weights(count))
        return Estimand(auroc_of(positives, negatives, count), support, SHARE, ONE_CLASS)

    def binned_auroc(self, positives: NDArray[Any], negatives: NDArray[Any]) -> Estimand:
        """From counts with a row a cluster and a column a bin of scores, for a sample made `of_clusters`."""
        if not self.used.all() or not len(positives) == len(negatives) == self.design.clusters:
            raise ValueError("Histograms need one row for each cluster, and no domain.")
        support = self._resting_on(*(counts.sum(axis=1, dtype=float) for counts in (positives, negatives)))
        return Estimand(BinnedAuroc(positives, negatives), support, SHARE, ONE_CLASS)

    def kappa(self, a: ArrayLike, b: ArrayLike) -> Estimand:
        """Cohen's kappa between two columns of categories, both numbers or both text."""
        categories, codes = distinct_texts(np.concatenate([self._pick(a), self._pick(b)]))
        if len(categories) > MAX_CATEGORIES:
            raise InputError(f"Kappa takes up to {MAX_CATEGORIES} categories, and got {len(categories):,}.")
        first, second = np.split(codes, 2)
        margins = [self._total(rater == code) for rater in (first, second) for code in range(len(categories))]
        statistic = Kappa((self._total(first != second), *margins))
        return Estimand(statistic, self._support, (-1.0, 1.0), ONE_CATEGORY)

    def _pick(self, column: ArrayLike) -> NDArray[Any]:
        values = np.asarray(column)
        if values.shape != self.used.shape:
            raise ValueError(f"A column has the shape {values.shape}, for {len(self.used)} rows.")
        return values if self.used.all() else values[self.used]

    def _total(self, values: Floats | Flags) -> Total:
        weighted = self._weights * values
        return Total(group_sums(weighted, self._clusters, self.design.clusters, self._largest_cluster))

    def _trials(self, wholes: Floats, total: Total, unit: float) -> float:
        """Kish's effective number of units in the whole, where each unit has its row's weight."""
        squares = self._total(self._weights * wholes).by_cluster.sum()
        if unit == 0 or squares == 0:
            return math.inf
        weight = total.by_cluster.sum()
        return float(weight / squares * weight / unit)

    def _resting_on(self, *cluster_weights: Floats) -> Support:
        found = [dominance(weights, self._support.fewest_clusters) for weights in cluster_weights]
        return replace(self._support, dominated_by=min(filter(None, found), default=None))

    @cached_property
    def _clusters(self) -> Integers:
        return self._pick(self.clusters)

    @cached_property
    def _weights(self) -> Floats:
        return self._pick(self.weights)

    @cached_property
    def _largest_cluster(self) -> int:
        return int(np.bincount(self._clusters).max(initial=0))

    @cached_property
    def _weight(self) -> Total:
        return self._total(np.ones(len(self._weights), dtype=bool))

    @cached_property
    def _support(self) -> Support:
        weights = self._weight.by_cluster
        clusters = int(np.count_nonzero(weights))
        squares = self._total(self._weights).by_cluster.sum()
        return Support(
            rows=len(self._weights),
            holds_rows=weights > 0,
            effective_sample_size=float(weights.sum() ** 2 / squares) if squares else 0.0,
            fewest_clusters=clusters,
            dominated_by=dominance(weights, clusters),
            members={self.origin: np.packbits(self.used)},
        )


def _numbers(column: NDArray[Any]) -> Floats:
    values = column.astype(np.float64, copy=False)
    if not -MAX_MAGNITUDE <= values.min(initial=0) <= values.max(initial=0) <= MAX_MAGNITUDE:
        raise InputError(f"A value or weight is missing, infinite, or larger than {MAX_MAGNITUDE:g}.")
    return values


def _range(values: Floats, ceiling: Floats | float = 1.0) -> Bounds:
    if values.min(initial=0) < 0:
        return UNBOUNDED
    return SHARE if (values <= ceiling).all() else NOT_NEGATIVE
