"""Intervals for shares, and for their differences, that hold their level near 0 and 1.

A few clusters often hold most of a model's misses. A sample without them has a high recall and a small
variance, so estimate ± t · SE is narrowest just where it is wrong. Each limit is therefore computed as if
one more small cluster had been seen, lying wholly at that limit's end: all missed for the lower limit of a
recall, and all hit for the upper. The variance is a jackknife's, so no limit depends on the resamples.

`docs/statistics.md` has the formulas, and `benchmarks/share_coverage.py` measures what the constants do.
SciPy is imported where it is used, because it is slow to load and workers never need it.
"""

import math
from collections.abc import Sequence

import numpy as np

from jobs.stats.design import Design
from jobs.stats.jackknife import Imagined, Term, jackknife, linearised_variance
from jobs.stats.shares import Share

# The two sides of an interval.
LOWER = -1
UPPER = 1

# The imagined cluster's size, as a fraction of a typical real cluster's.
# A difference has the smaller one, because both of its sides go to their extremes at once.
IMAGINED_FOR_A_SHARE = 0.3
IMAGINED_FOR_A_SUM = 0.2

NO_VARIANCE = 1e-24  # of a share: no more than rounding
MAX_EFFECTIVE_SIZE = 1e10  # keeps the beta quantiles' arguments in a range where they are reliable


def degrees_of_freedom(design: Design, shares: Sequence[Share]) -> int:
    """Those of the weakest share. A cluster with nothing in its whole, such as no event, earns none.

    A mean of shares has those of all their clusters, since each share makes only a part of its variance.
    """
    if all(share.is_averaged for share in shares):
        has_any_whole = np.logical_or.reduce([share.wholes > 0 for share in shares])
        return max(1, design.degrees_of_freedom(has_any_whole))
    freedoms = []
    for share in shares:
        has_whole = share.wholes > 0
        freedoms.append(design.degrees_of_freedom(has_whole))
    return max(1, min(freedoms))


def limits(
    design: Design,
    shares: Sequence[Share],
    level: float,
    freedom: int | None = None,
    is_paired: bool = False,
    se: float | None = None,
) -> tuple[float, float]:
    """The limits for the sum of the shares, each times its coefficient. No share's whole may be zero.

    Give the resamples' `se` where they adjust the weights, which the jackknife here holds fixed.
    """
    from scipy.special import stdtrit

    tail = (1 - level) / 2
    freedom = freedom or degrees_of_freedom(design, shares)
    t = float(stdtrit(freedom, 1 - tail))
    terms = [Term.of(design, share, is_paired) for share in shares]
    if not any(term.unsampled for term in terms):  # a census
        estimate = sum(term.coefficient * term.estimate for term in terms)
        return estimate, estimate

    effect = 1.0
    if se is not None:
        fixed = linearised_variance(design, terms)
        effect = se**2 / fixed if fixed > NO_VARIANCE else 1.0
    if len(terms) == 1:
        low = _limit_of_share(design, terms[0], LOWER, t, tail, effect)
        high = _limit_of_share(design, terms[0], UPPER, t, tail, effect)
    else:
        low = _limit_of_sum(design, terms, LOWER, t, effect)
        high = _limit_of_sum(design, terms, UPPER, t, effect)
    if is_paired:
        low -= _unseen_failures(shares, LOWER, tail)
        high += _unseen_failures(shares, UPPER, tail)
    return low, high


def _limit_of_share(design: Design, term: Term, side: int, t: float, tail: float, effect: float) -> float:
    """A binomial limit, for the number of independent trials that would have the same variance."""
    from scipy.special import ndtri

    end = _end(term, side)
    size = IMAGINED_FOR_A_SHARE * term.typical_size
    size += _size_for_skew([term], side)
    moments = jackknife(design, [term], [Imagined(size * term.unsampled, end)], effect)

    coefficient = term.coefficient  # 1, but for a share in other units, such as percent
    p = moments.estimate / coefficient
    variance = moments.variance / coefficient**2
    if variance == 0 or not 0 < p < 1:  # the estimate is at this limit's end already
        return coefficient if end == 1 else 0.0

    # Korn and Graubard's effective size, made smaller where few clusters leave the variance uncertain.
    z = float(ndtri(1 - tail))
    trials = p * (1 - p) / variance
    trials /= (t / z) ** 2
    most_trials = term.trials
    if effect < 1:  # calibration can make a row worth more than one independent trial
        most_trials = most_trials / effect if effect else math.inf
    trials = min(trials, most_trials, MAX_EFFECTIVE_SIZE)

    hits = trials * p
    misses = trials * (1 - p)
    if end == 0:
        return coefficient * _lower_binomial_limit(hits, misses, tail)
    return coefficient * _upper_binomial_limit(hits, misses, tail)


def _lower_binomial_limit(hits: float, misses: float, tail: float) -> float:
    """Jeffreys' limit, which adds half a trial to each count. Less than one hit gets half of itself."""
    from scipy.special import betaincinv

    # With a full half, one hit in a very light row could put the lower limit above the estimate.
    hits += min(hits, 1) / 2
    misses += 0.5
    return float(betaincinv(hits, misses, tail))


def _upper_binomial_limit(hits: float, misses: float, tail: float) -> float:
    """The mirror image of the lower limit. Taking that from 1 would lose a tiny share's digits."""
    from scipy.special import betaincinv

    hits += 0.5
    misses += min(misses, 1) / 2
    return float(betaincinv(hits, misses, 1 - tail))


def _limit_of_sum(design: Design, terms: Sequence[Term], side: int, t: float, effect: float) -> float:
    """A t limit. For the lower limit of A − B, the imagined cluster is one that A misses and B hits."""
    for_skew = _size_for_skew(terms, side)
    imagined = []
    for term in terms:
        size = IMAGINED_FOR_A_SUM * term.typical_size + for_skew
        one_trial = 1 / term.trials  # two models cannot disagree on less than one row or pixel
        size = max(size * term.unsampled, one_trial)
        end = _end(term, side)
        imagined.append(Imagined(size, end))
    moments = jackknife(design, terms, imagined, effect)
    margin = t * math.sqrt(moments.variance)
    return moments.estimate + side * margin


def _unseen_failures(shares: Sequence[Share], side: int, tail: float) -> float:
    """How much further a difference's limit moves out, for the shares that state a `failure_pull`.

    A model that fails on a few heavy clusters looks both better and surer in a sample that has too few of
    them. Such skew moves a limit by about z² / 3 times one failure's pull (Cornish and Fisher). The lucky
    sample cannot show that pull, so the job must say what it would be.
    """
    from scipy.special import ndtri

    pull = 0.0  # towards this side
    for share in shares:
        pull += max(side * share.coefficient * share.failure_pull, 0)
    z = ndtri(1 - tail)
    return float(z**2 / 3 * pull)


def _end(term: Term, side: int) -> float:
    """The value of this share, 0 or 1, that moves the whole estimand towards the given side."""
    if side * term.coefficient > 0:
        return 1.0
    return 0.0


def _size_for_skew(terms: Sequence[Term], side: int) -> float:
    """How much the imagined cluster grows if the real clusters have a long tail on this side.

    Where one cluster pulls much harder than the others, it grows to pull as hard as that one again.
    Where the pulls are symmetric, it does not grow.
    """
    pulls = np.zeros_like(terms[0].pulls)  # towards this side
    room = 0.0  # between the estimate and the end on this side
    for term in terms:
        pulls += side * term.coefficient * term.pulls
        distance = _end(term, side) - term.estimate
        room += abs(term.coefficient * distance)

    squares = pulls * pulls
    cubes = squares * pulls
    if cubes.sum() <= 0 or room == 0:
        return 0.0
    tail_pull = cubes.sum() / squares.sum()
    return float(tail_pull / room)
