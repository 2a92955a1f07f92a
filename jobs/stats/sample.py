"""Weighted rows in clusters, and the estimands that can be made from their columns.

In the formulas, w is a row's weight, and sums run over the rows that are used.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jobs.stats.arrays import Flags, Floats, Integers
from jobs.stats.auroc import BinnedAuroc, auroc_of
from jobs.stats.design import Design, distinct_texts
from jobs.stats.estimands import NOT_NEGATIVE, SHARE, UNBOUNDED, Bounds, Estimand
from jobs.stats.quantiles import Quantile
from jobs.stats.shares import Share, common_unit
from jobs.stats.statistics import Kappa, Ratio
from jobs.stats.used_rows import UsedRows, checked_numbers
from jobs.stats.wordings import NO_ROWS, ONE_CATEGORY, ONE_CLASS, ZERO_DENOMINATOR
from services.errors import InputError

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
        if design is None:
            design = Design.from_ids(clusters)
        numbers = design.numbers_of(clusters)
        return cls.numbered(design, numbers, weights)

    @classmethod
    def of_clusters(cls, count: int) -> "Sample":
        """One unweighted row for each cluster, in an order that the caller keeps fixed."""
        design = Design(sizes=(count,))
        return cls.numbered(design, np.arange(count))

    @classmethod
    def numbered(cls, design: Design, clusters: Integers, weights: ArrayLike | None = None) -> "Sample":
        """Rows that give their cluster's number in the design."""
        if weights is None:
            weights = np.ones(len(clusters))
        weights = checked_numbers(np.asarray(weights))
        if weights.shape != clusters.shape or _has_negative(weights):
            raise InputError("Give each row one weight, of zero or more.")
        clusters = clusters.astype(np.intp, copy=False)
        return cls(design, clusters, weights, used=weights > 0)

    def where(self, condition: ArrayLike) -> "Sample":
        """A domain: only these rows count, and every cluster stays in the draw."""
        holds = np.asarray(condition, dtype=bool)
        return replace(self, used=self.used & holds)

    def total(self, y: ArrayLike) -> Estimand:
        """Σ wy."""
        values = self._rows.numbers(y)
        return Estimand(
            statistic=self._rows.total(values),
            support=self._rows.support,
            bounds=UNBOUNDED if _has_negative(values) else NOT_NEGATIVE,
            undefined_when=NO_ROWS,
        )

    def mean(self, y: ArrayLike) -> Estimand:
        """Σ wy / Σ w. It is a share if every y is 0 or 1."""
        values = self._rows.numbers(y)
        numerator = self._rows.total(values)
        denominator = self._rows.total_weight
        mean = Estimand(
            statistic=Ratio((numerator, denominator)),
            support=self._rows.support,
            bounds=_inferred_range(values),
            undefined_when=NO_ROWS,
        )
        if mean.bounds != SHARE or not _all_zero_or_one(values):
            return mean
        trials = self._rows.support.effective_sample_size or math.inf
        share = Share(numerator.by_cluster, denominator.by_cluster, trials)
        return replace(mean, shares=(share,))

    def ratio(self, y: ArrayLike, x: ArrayLike, *, unit: float | None = None) -> Estimand:
        """Σ wy / Σ wx. It is a share if every y lies between 0 and its x.

        `unit` is what one counted thing adds to x: 1 for pixels. By default it is found from the values.
        """
        if unit is not None and not 0 < unit < math.inf:
            raise InputError(f"unit is {unit}. Give what one counted thing adds to x, such as 1.")
        parts = self._rows.numbers(y)
        wholes = self._rows.numbers(x)
        numerator = self._rows.total(parts)
        denominator = self._rows.total(wholes)
        ratio = Estimand(
            statistic=Ratio((numerator, denominator)),
            support=self._rows.resting_on(denominator.by_cluster),
            bounds=UNBOUNDED if _has_negative(wholes) else _inferred_range(parts, wholes),
            undefined_when=ZERO_DENOMINATOR,
        )
        if ratio.bounds != SHARE:
            return ratio
        if unit is None:
            unit = common_unit(parts, wholes)
        trials = self._rows.trials(wholes, denominator, unit)
        share = Share(numerator.by_cluster, denominator.by_cluster, trials)
        return replace(ratio, shares=(share,))

    def quantile(self, y: ArrayLike, q: float) -> Estimand:
        """The smallest y at or below which the share q of the weight lies."""
        if not 0 < q < 1:
            raise InputError(f"q is {q}. Give a fraction between 0 and 1, such as 0.9.")
        values = self._rows.numbers(y)
        entries = self._rows.entries(values)
        return Estimand(
            statistic=Quantile(entries, q),
            support=self._rows.support,
            bounds=_inferred_range(values),
            undefined_when=NO_ROWS,
        )

    def median(self, y: ArrayLike) -> Estimand:
        return self.quantile(y, 0.5)

    def auroc(self, score: ArrayLike, label: ArrayLike) -> Estimand:
        """The chance that a row with the label 1 scores higher than one with the label 0."""
        scores = self._rows.numbers(score)
        labels = self._rows.numbers(label)
        if not _all_zero_or_one(labels):
            raise InputError("An AUROC's labels must be 0 or 1.")
        positives = self._rows.entries(scores, labels == 1)
        negatives = self._rows.entries(scores, labels == 0)
        clusters = self.design.clusters
        positive_weights = positives.cluster_weights(clusters)
        negative_weights = negatives.cluster_weights(clusters)
        return Estimand(
            statistic=auroc_of(positives, negatives, clusters),
            support=self._rows.resting_on(positive_weights, negative_weights),
            bounds=SHARE,
            undefined_when=ONE_CLASS,
        )

    def binned_auroc(self, positives: NDArray[Any], negatives: NDArray[Any]) -> Estimand:
        """From counts with a row a cluster and a column a bin of scores, for a sample made `of_clusters`."""
        one_row_each = len(positives) == len(negatives) == self.design.clusters
        if not one_row_each or not self._rows.are_all:
            raise ValueError("Histograms need one row for each cluster, and no domain.")
        positive_weights = positives.sum(axis=1, dtype=float)
        negative_weights = negatives.sum(axis=1, dtype=float)
        return Estimand(
            statistic=BinnedAuroc(positives, negatives),
            support=self._rows.resting_on(positive_weights, negative_weights),
            bounds=SHARE,
            undefined_when=ONE_CLASS,
        )

    def kappa(self, a: ArrayLike, b: ArrayLike) -> Estimand:
        """Cohen's kappa between two columns of categories, both numbers or both text."""
        ratings = np.concatenate([self._rows.pick(a), self._rows.pick(b)])
        names, codes = distinct_texts(ratings)
        categories = len(names)
        if categories > MAX_CATEGORIES:
            raise InputError(f"Kappa takes up to {MAX_CATEGORIES} categories, and got {categories:,}.")
        first, second = np.split(codes, 2)
        disagreeing = self._rows.total(first != second)
        margins = []
        for rater in (first, second):
            for category in range(categories):
                margins.append(self._rows.total(rater == category))
        return Estimand(
            statistic=Kappa((disagreeing, *margins)),
            support=self._rows.support,
            bounds=(-1.0, 1.0),
            undefined_when=ONE_CATEGORY,
        )

    @cached_property
    def _rows(self) -> UsedRows:
        return UsedRows(self.design.clusters, self.clusters, self.weights, self.used, self.origin)


def _has_negative(values: Floats) -> bool:
    lowest = values.min(initial=0)
    return bool(lowest < 0)


def _all_zero_or_one(values: Floats) -> bool:
    is_zero_or_one = (values == 0) | (values == 1)
    return bool(is_zero_or_one.all())


def _inferred_range(values: Floats, wholes: Floats | float = 1.0) -> Bounds:
    """The range of a mean or a ratio, as far as the rows show it."""
    if _has_negative(values):
        return UNBOUNDED
    if np.all(values <= wholes):
        return SHARE
    return NOT_NEGATIVE
