"""Gives a simulated study the interval that the bootstrap, holdout and ink jobs would publish for it."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from jobs.planning.studies import NO_INTERVAL, Outcome
from jobs.stats import Design, korn_graubard
from jobs.stats.arrays import Flags, Floats
from jobs.stats.estimands import Bounds
from jobs.stats.shares import Share


def value_of(shares: Sequence[Share], weights: Floats | float = 1.0) -> float:
    """The sum of the shares, each times its coefficient, with the clusters so weighted."""
    value = 0.0
    for share in shares:
        value += share.coefficient * np.sum(weights * share.parts) / np.sum(weights * share.wholes)
    return float(value)


def of_shares(
    design: Design, shares: Sequence[Share], truth: float, level: float, bounds: Bounds, is_paired: bool
) -> Outcome:
    """The very limits of `korn-graubard`, which need no resamples."""
    clusters = [np.count_nonzero(share.wholes) for share in shares]
    is_mean_of_shares = shares[0].is_averaged
    if min(clusters) < (1 if is_mean_of_shares else 2):
        return NO_INTERVAL
    low, high = korn_graubard.limits(design, shares, level, is_paired=is_paired)
    lowest, highest = bounds
    outcome = Outcome(truth, value_of(shares), max(low, lowest), min(high, highest))
    return _without_replacement(design, outcome)


def of_influences(
    design: Design, influences: Floats, holds_rows: Flags, truth: float, level: float
) -> Outcome:
    """The t interval of a figure that is the sum of its clusters' influences.

    For such a figure, this variance is the one that the resamples of `rao-wu` converge to.
    """
    freedom = design.degrees_of_freedom(holds_rows)
    if freedom < 1:
        return NO_INTERVAL
    n = design.stratum_size_of_each
    means = np.repeat(np.add.reduceat(influences, design.first_clusters), design.sizes) / n
    squares = np.square(influences - means) * n / np.maximum(n - 1, 1)
    variance = np.sum(squares * design.unsampled_of_each)
    margin = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    estimate = float(influences.sum())
    return _without_replacement(design, Outcome(truth, estimate, estimate - margin, estimate + margin))


def _without_replacement(design: Design, outcome: Outcome) -> Outcome:
    """Studies are drawn with replacement. From a finite population, their estimates would stray less."""
    if not design.populations:
        return outcome
    truth, estimate, low, high = outcome
    shrinking = math.sqrt(design.unsampled_of_each.mean())
    shift = (estimate - truth) * (shrinking - 1)
    return Outcome(truth, estimate + shift, low + shift, high + shift)
