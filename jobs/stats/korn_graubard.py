"""Intervals for shares, and for their differences, that hold their level near 0 and 1.

A few clusters often hold most of a model's misses. A sample without them has a high recall and a small
variance, so estimate ± t · SE is narrowest just where it is wrong. Each limit is therefore computed as if
one more small cluster had been seen, lying wholly at that limit's end: all missed for the lower limit of a
recall, and all hit for the upper. The variance is a jackknife's, so no limit depends on the resamples.

`docs/statistics.md` has the formulas, and `benchmarks/share_coverage.py` measures what the constants do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats
from jobs.stats.design import Design
from jobs.stats.shares import Share

LOWER = -1
UPPER = 1

# The imagined cluster's size, as a fraction of the root mean square of the real clusters' sizes.
# A difference has the smaller one, because both of its sides go to their extremes at once.
IMAGINED_FOR_A_SHARE = 0.3
IMAGINED_FOR_A_SUM = 0.2

MAX_EFFECTIVE_SIZE = 1e10  # beta quantiles lose their accuracy far beyond this


@dataclass(frozen=True)
class Moments:
    """An estimate and its jackknife variance, with the imagined cluster counted in."""

    estimate: float
    variance: float


def degrees_of_freedom(design: Design, shares: Sequence[Share]) -> int:
    """Those of the weakest share. A cluster with nothing in its whole, such as no event, earns none."""
    freedoms = [design.degrees_of_freedom(share.wholes > 0) for share in shares]
    return max(1, min(freedoms))


def limits(design: Design, shares: Sequence[Share], level: float) -> tuple[float, float]:
    """The limits for the sum of the shares, each times its coefficient. No share's whole may be zero."""
    from scipy.special import ndtri, stdtrit  # slow to load, and workers never need it

    tail = (1 - level) / 2
    z = float(ndtri(1 - tail))
    t = float(stdtrit(degrees_of_freedom(design, shares), 1 - tail))
    terms = [_Term(design, share) for share in shares]

    found = []
    for side in (LOWER, UPPER):
        if len(terms) == 1:
            limit = _limit_of_share(design, terms[0], side, tail, t / z)
        else:
            limit = _limit_of_sum(design, terms, side, t)
        found.append(limit)
    return found[0], found[1]


class _Term:
    """A share, rescaled so that its wholes add up to 1. Units and the scale of the weights drop out here."""

    def __init__(self, design: Design, share: Share) -> None:
        whole = share.wholes.sum()
        parts = share.parts / whole
        wholes = share.wholes / whole

        self.coefficient = share.coefficient
        self.trials = share.trials
        self.estimate = float(share.parts.sum() / whole)
        self.typical_size = math.sqrt(np.square(wholes).sum() / np.count_nonzero(wholes))
        # How far each cluster pulls the estimate up.
        self.pulls = parts - self.estimate * wholes
        self.parts_lost = _lost_without_each(design, parts)
        self.wholes_lost = _lost_without_each(design, wholes)

    def end(self, side: int) -> float:
        """The value of this share, 0 or 1, that moves the whole estimand towards the given side."""
        return 1.0 if side * self.coefficient > 0 else 0.0


def _lost_without_each(design: Design, totals: Floats) -> Floats:
    """What the sum loses without each cluster, when the rest of its stratum is scaled up in its place."""
    sizes = design.stratum_size_of_each
    stratum_totals = np.add.reduceat(totals, design.first_clusters)
    own_stratum_totals = np.repeat(stratum_totals, design.sizes)
    return (sizes * totals - own_stratum_totals) / (sizes - 1)


def _limit_of_share(design: Design, term: _Term, side: int, tail: float, t_over_z: float) -> float:
    """A binomial limit, for the number of independent trials that would have the same variance."""
    imagined = IMAGINED_FOR_A_SHARE * term.typical_size + _size_for_skew([term], side)
    moments = _jackknife(design, [term], [imagined], side)
    p = moments.estimate / term.coefficient
    variance = moments.variance / term.coefficient**2
    if variance == 0 or not 0 < p < 1:  # the estimate is at this limit's end already
        return term.coefficient * term.end(side)

    effective_size = p * (1 - p) / variance / t_over_z**2
    effective_size = min(effective_size, term.trials, MAX_EFFECTIVE_SIZE)
    hits = effective_size * p
    misses = effective_size * (1 - p)
    if term.end(side) == 0:
        limit = _lower_binomial_limit(hits, misses, tail)
    else:
        limit = _upper_binomial_limit(hits, misses, tail)
    return term.coefficient * limit


def _lower_binomial_limit(hits: float, misses: float, tail: float) -> float:
    """Jeffreys' limit, which adds half a trial to each count. Less than one hit gets half of itself."""
    from scipy.special import betaincinv

    # With a full half, one hit in a very light row could put the lower limit above the estimate.
    added = min(hits, 1) / 2
    return float(betaincinv(hits + added, misses + 0.5, tail))


def _upper_binomial_limit(hits: float, misses: float, tail: float) -> float:
    """The mirror image of the lower limit. Taking that from 1 would lose a tiny share's digits."""
    from scipy.special import betaincinv

    added = min(misses, 1) / 2
    return float(betaincinv(hits + 0.5, misses + added, 1 - tail))


def _limit_of_sum(design: Design, terms: Sequence[_Term], side: int, t: float) -> float:
    """A t limit. For the lower limit of A − B, the imagined cluster is one that A misses and B hits."""
    for_skew = _size_for_skew(terms, side)
    imagined = []
    for term in terms:
        size = IMAGINED_FOR_A_SUM * term.typical_size + for_skew
        # Two models cannot disagree on less than one row or pixel.
        imagined.append(max(size, 1 / term.trials))
    moments = _jackknife(design, terms, imagined, side)
    return moments.estimate + side * t * math.sqrt(moments.variance)


def _size_for_skew(terms: Sequence[_Term], side: int) -> float:
    """How much the imagined cluster grows if the real clusters have a long tail on this side.

    Where one cluster pulls much harder than the others, it grows to pull as hard as that one again.
    Where the pulls are symmetric, it does not grow.
    """
    pulls = np.zeros_like(terms[0].pulls)
    room = 0.0  # between the estimate and the end on this side
    for term in terms:
        pulls += side * term.coefficient * term.pulls
        room += abs(term.coefficient * (term.end(side) - term.estimate))
    squares = np.square(pulls)
    sum_of_cubes = (squares * pulls).sum()
    if sum_of_cubes <= 0 or room == 0:
        return 0.0
    return float(sum_of_cubes / squares.sum() / room)


def _jackknife(design: Design, terms: Sequence[_Term], imagined: Sequence[float], side: int) -> Moments:
    """Add a cluster of the given size to each term, and then leave out each cluster in turn."""
    estimate = 0.0
    imagined_change = 0.0  # of the estimate, without the imagined cluster
    changes = np.zeros(design.clusters)  # and without each real one
    for term, size in zip(terms, imagined, strict=True):
        whole = 1 + size
        p = (term.estimate + size * term.end(side)) / whole
        change = (p * term.wholes_lost - term.parts_lost) / (whole - term.wholes_lost)

        estimate += term.coefficient * p
        imagined_change += term.coefficient * (term.estimate - p)
        changes += term.coefficient * change

    sizes = design.stratum_size_of_each
    contributions = (sizes - 1) / sizes * np.square(changes)
    return Moments(estimate, float(contributions.sum()) + imagined_change**2)
