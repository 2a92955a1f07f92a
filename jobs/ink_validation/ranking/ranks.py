"""The ranks that each model could hold, from intervals for all pairs of models that hold together.

A model's best possible rank is one more than the number of models that are clearly better. Its worst is the
number of models, less those that are clearly worse. If every pair's interval holds its true difference, then
every model's range holds its true rank.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jobs.stats import Design, korn_graubard
from jobs.stats.arrays import Floats
from jobs.stats.intervals import ZERO_WIDTH, Interval
from jobs.stats.shares import Share

FEWEST_RESAMPLES = 200  # for a quantile near their top. With fewer, Bonferroni's bound is used


@dataclass(frozen=True, eq=False)
class Contender:
    """One model's ROC AUC."""

    point: float
    resampled: Floats  # NaN where a resample lacks a class
    shares: tuple[Share, ...]  # none if too few tiles carry the figure for an interval


@dataclass(frozen=True)
class Difference:
    estimate: float
    ci: Interval | None


FROM_ITSELF = Difference(0.0, (0.0, 0.0))


@dataclass(frozen=True)
class Standing:
    rank: int  # models that tie share the better one
    best_rank: int
    worst_rank: int
    from_best: Difference  # its own AUC less the best model's


def standings(design: Design, contenders: Sequence[Contender], level: float) -> list[Standing]:
    """All the contenders were measured on the same tiles, and in the same resamples."""
    count = len(contenders)
    each_level = level_of_each_pair(contenders, level)
    best = max(range(count), key=lambda index: contenders[index].point)
    from_best = {best: FROM_ITSELF}
    beats = np.zeros((count, count), bool)  # [i, j]: i is clearly better than j
    for first, second in itertools.combinations(range(count), 2):
        if first == best:
            first, second = second, first
        gap = paired_difference(design, contenders[first], contenders[second], each_level)
        if second == best:
            from_best[first] = gap
        if gap.ci:
            beats[first, second] = gap.ci[0] > 0
            beats[second, first] = gap.ci[1] < 0

    found = []
    for index, own in enumerate(contenders):
        found.append(
            Standing(
                rank=1 + sum(other.point > own.point for other in contenders),
                best_rank=1 + int(beats[:, index].sum()),
                worst_rank=count - int(beats[index].sum()),
                from_best=from_best[index],
            )
        )
    return found


def paired_difference(design: Design, first: Contender, second: Contender, level: float) -> Difference:
    """The first less the second: the interval that `ink-validation` gives a difference from a control."""
    point = first.point - second.point
    if not first.shares or not second.shares:
        return Difference(point, None)
    subtracted = [replace(share, coefficient=-share.coefficient) for share in second.shares]
    low, high = korn_graubard.limits(design, [*first.shares, *subtracted], level, is_paired=True)
    low = max(low, -1.0)
    high = min(high, 1.0)
    return Difference(point, (min(low, point), max(high, point)))


def level_of_each_pair(contenders: Sequence[Contender], level: float) -> float:
    """The level at which each pair's interval is made, so that all of them hold together at `level`.

    In each resample, take the largest error of any pair, in that pair's standard errors. The quantile of
    those says how far out the limits must lie. Checkpoints that err alike need less than Bonferroni's bound.
    """
    from scipy.special import ndtr

    pairs = len(contenders) * (len(contenders) - 1) // 2
    if pairs < 2:
        return level
    bonferroni = 1 - (1 - level) / pairs
    resampled = np.array([each.resampled for each in contenders])
    resampled = resampled[:, ~np.isnan(resampled).any(axis=0)]
    if resampled.shape[1] < FEWEST_RESAMPLES:
        return bonferroni

    errors = resampled - resampled.mean(axis=1, keepdims=True)
    largest = np.zeros(errors.shape[1])
    for index, own in enumerate(errors[:-1]):
        of_pairs = errors[index + 1 :] - own
        spreads = of_pairs.std(axis=1, ddof=1)
        varies = spreads > ZERO_WIDTH  # two copies of one map do not
        standardised = np.abs(of_pairs[varies]) / spreads[varies, None]
        largest = np.maximum(largest, standardised.max(axis=0, initial=0))
    critical = np.quantile(largest, level, method="higher")
    return float(np.clip(2 * ndtr(critical) - 1, level, bonferroni))
