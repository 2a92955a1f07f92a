"""Intervals for shares, and for their differences, that hold their level near 0 and 1.

A few clusters often hold most of a model's misses. A sample without them has a high recall and a small
variance, so estimate ± t · SE is narrowest just where it is wrong. Each limit is therefore computed as if
one more small cluster had been seen, lying wholly at that limit's end. `docs/statistics.md` has the formulas.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jobs.stats.design import Design
from jobs.stats.shares import Share

IMAGINED_SIZE = 0.25  # of the mean cluster
LOWER = -1
UPPER = 1


@dataclass(frozen=True)
class Moments:
    """An estimate and its jackknife variance, with the imagined cluster counted in."""

    estimate: float
    variance: float


def degrees_of_freedom(design: Design, shares: Sequence[Share]) -> int:
    """A cluster with nothing in its whole, such as one with no event, says nothing of the share."""
    has_whole = np.logical_or.reduce([share.wholes > 0 for share in shares])
    holding = np.flatnonzero(has_whole)
    return max(1, len(holding) - design.strata_holding(holding))


def limits(design: Design, shares: Sequence[Share], level: float) -> tuple[float, float]:
    """The limits for the sum of the shares, each times its coefficient."""
    tail = (1 - level) / 2
    freedom = degrees_of_freedom(design, shares)
    if len(shares) == 1:
        share = shares[0]
        low = share.coefficient * _beta_limit(design, share, LOWER, tail, freedom)
        high = share.coefficient * _beta_limit(design, share, UPPER, tail, freedom)
        return min(low, high), max(low, high)
    return _t_limit(design, shares, LOWER, tail, freedom), _t_limit(design, shares, UPPER, tail, freedom)


def _beta_limit(design: Design, share: Share, side: int, tail: float, freedom: int) -> float:
    from scipy.special import betaincinv, ndtri, stdtrit

    alone = Share(share.parts, share.wholes, share.trials)
    moments = _jackknife(design, [alone], side, 0)
    p = moments.estimate
    if side == LOWER and p <= 0:
        return 0.0
    if side == UPPER and p >= 1:
        return 1.0
    size = p * (1 - p) / moments.variance
    size *= float(ndtri(tail) / stdtrit(freedom, tail)) ** 2
    size = min(size, share.trials)
    hits = size * p
    misses = size * (1 - p)
    if side == LOWER:
        return float(betaincinv(hits, misses + 1, tail))
    return float(betaincinv(hits + 1, misses, 1 - tail))


def _t_limit(design: Design, shares: Sequence[Share], side: int, tail: float, freedom: int) -> float:
    from scipy.special import stdtrit

    moments = _jackknife(design, shares, side, 1)
    margin = float(stdtrit(freedom, 1 - tail)) * math.sqrt(moments.variance)
    return moments.estimate + side * margin


def _jackknife(design: Design, shares: Sequence[Share], side: int, least_trials: float) -> Moments:
    sizes = np.array(design.sizes)
    stratum = np.repeat(np.arange(len(sizes)), sizes)
    n = sizes[stratum]
    estimate = shift = 0.0
    changes = np.zeros(design.clusters)
    for share in shares:
        whole = math.fsum(share.wholes)
        part = math.fsum(share.parts)
        imagined = whole * max(IMAGINED_SIZE / np.count_nonzero(share.wholes), least_trials / share.trials)
        end = 1.0 if side * share.coefficient > 0 else 0.0
        p = (part + end * imagined) / (whole + imagined)
        lost_parts = (n * share.parts - np.bincount(stratum, share.parts)[stratum]) / (n - 1)
        lost_wholes = (n * share.wholes - np.bincount(stratum, share.wholes)[stratum]) / (n - 1)
        changes += share.coefficient * (p * lost_wholes - lost_parts) / (whole + imagined - lost_wholes)
        estimate += share.coefficient * p
        shift += share.coefficient * (p - part / whole)
    return Moments(float(estimate), float(math.fsum((n - 1) / n * changes**2) + shift**2))
