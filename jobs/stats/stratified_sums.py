"""Sums of ratios from one stratified sample of clusters, such as the difference between two models' recalls.

The sum is replaced by its linear part, which is a total, and gets the margins of `jobs.stats.reach`. So two
models that agree on every sampled tile may still differ on a tile that the sample missed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.reach import reach
from jobs.stats.stratified import Figure, StratifiedSample, ratio

# A cluster that the sample missed is taken to hold this much of the fullest sampled one, with every ratio
# at its extreme there. That is less than for one ratio, since all of them go to their extremes at once.
UNSEEN_CLUSTER = 0.25
LEVEL = 0.95


@dataclass(frozen=True)
class Ratio:
    """The arguments of `jobs.stats.stratified.ratio`, for a sample whose units all have the size 1."""

    sample: StratifiedSample
    hits: Floats
    misses: Floats
    most_hits: Floats  # in a unit of each stratum
    most_misses: Floats

    @cached_property
    def figure(self) -> Figure | None:
        return ratio(
            self.sample,
            self.hits,
            self.misses,
            most_hits=self.most_hits,
            most_misses=self.most_misses,
            level=LEVEL,
        )


def sum_of_ratios(terms: Sequence[tuple[float, Ratio]]) -> Figure | None:
    """Each term is a coefficient and a ratio. None if any of the ratios is undefined."""
    sample = terms[0][1].sample
    estimate = 0.0
    widest = np.zeros(2)  # the limits if every ratio were at its own limit at once
    pulls = np.zeros(len(sample.strata))  # how far each unit moves the sum, for each unit that it stands for
    rooms = np.zeros((2, len(sample.population)))  # how far an unseen unit could pull it down, and up
    for coefficient, part in terms:
        figure = part.figure
        if figure is None:
            return None
        share = figure.estimate
        wholes = part.hits + part.misses
        scale = coefficient / np.sum(sample.weights * wholes)
        estimate += coefficient * share
        widest += np.sort(coefficient * np.array(figure.ci))
        pulls += scale * (part.hits - share * wholes)

        unseen = UNSEEN_CLUSTER * wholes.max()
        by_misses = abs(scale) * share * np.minimum(unseen, part.most_misses)
        by_hits = abs(scale) * (1 - share) * np.minimum(unseen, part.most_hits)
        rooms += [by_misses, by_hits] if coefficient > 0 else [by_hits, by_misses]

    is_lone = (sample.drawn == 1) & (sample.population > 1)
    if is_lone.any():  # its variance is unknown, and only the ratios' own limits allow for that
        return Figure(estimate, None, (float(widest[0]), float(widest[1])))

    residuals = sample.residuals(pulls)
    variances = sample.variances(residuals)
    factors = sample.variance_factors
    for room in rooms:  # an unseen unit may also pull as hard as any sampled one of its stratum
        np.maximum.at(room, sample.strata, np.abs(residuals))
    quantile = sample.quantile(LEVEL)
    below, above = (reach(sample.extents, room, variances, factors, quantile) for room in rooms)
    limits = max(estimate - below, float(widest[0])), min(estimate + above, float(widest[1]))
    return Figure(estimate, math.sqrt(np.sum(sample.extents**2 * factors * variances)), limits)
