"""An estimand is a quantity to estimate. `Sample` makes the simple ones, and this module combines them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from jobs.notes import Wording
from jobs.stats.arrays import Floats
from jobs.stats.shares import Share
from jobs.stats.statistics import Formula, Linear, Statistic
from jobs.stats.support import Support
from jobs.stats.wordings import UNDEFINED_FORMULA, UNDEFINED_PART

Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)
NOT_NEGATIVE: Bounds = (0.0, math.inf)
SHARE: Bounds = (0.0, 1.0)

# How much a perfect figure's imagined cluster grows in a difference. See `with_false_alarms`.
FOR_FALSE_ALARMS = 3


@dataclass(frozen=True, eq=False)
class Estimand:
    statistic: Statistic
    support: Support
    bounds: Bounds  # the values that it can take; an interval is cut to them
    undefined_when: Wording  # completes "There is no estimate, because …"
    has_verdict: bool = False
    shares: tuple[Share, ...] = ()  # its terms, if it is a share or a sum or difference of shares

    def within(self, low: float, high: float) -> "Estimand":
        """The same, with a known range in place of the one inferred from the rows."""
        inferred_low, inferred_high = self.bounds
        bounded = replace(self, bounds=(low, high))
        if low < inferred_low or high > inferred_high:
            # Counts that happen to be all 0 or 1 are no share, if they could have been 2.
            return bounded.not_a_share()
        return bounded

    def with_false_alarms(self) -> "Estimand":
        """The same, for a share whose whole holds the false alarms, as those of precision, F1 and IoU do.

        A cluster of false alarms brings its own whole with it, so a good model's sound clusters understate
        its size. In a difference, the imagined cluster therefore grows with the figure.
        """
        if len(self.shares) != 1 or not self.shares[0].wholes.any():
            return self
        (share,) = self.shares
        figure = float(share.parts.sum() / share.wholes.sum())
        enlarged = replace(share, paired_size=FOR_FALSE_ALARMS * figure * share.typical_size)
        return replace(self, shares=(enlarged,))

    def not_a_share(self) -> "Estimand":
        """The same, with the t interval under every method but `percentile`."""
        return replace(self, shares=())


def mixture(parts: Sequence[Estimand], coefficients: Sequence[float]) -> Estimand:
    """The sum of the parts, each times its fixed coefficient: a pooled figure, or a total as a rate."""
    statistics = tuple(part.statistic for part in parts)
    factors = tuple(map(float, coefficients))
    undefined_when = UNDEFINED_PART
    if len(parts) == 1:
        undefined_when = parts[0].undefined_when
    return Estimand(
        statistic=Linear(statistics, factors),
        support=_joint_support(parts),
        bounds=_bounds_of_mixture(parts, factors),
        undefined_when=undefined_when,
        shares=_shares_of_mixture(parts, factors),
    )


def difference(first: Estimand, second: Estimand) -> Estimand:
    """First minus second, paired: both sides come from the same resamples."""
    first_minus_second = mixture([first, second], [1, -1])
    return replace(first_minus_second, has_verdict=True)


def formula(function: Callable[..., Floats], *parts: Estimand, bounds: Bounds = UNBOUNDED) -> Estimand:
    """Any function of other estimands, such as `formula(lambda a, b: a / b, recall_a, recall_b)`.

    It gets one array for each part, and works element by element. A result that is not finite is undefined.
    """
    statistics = tuple(part.statistic for part in parts)
    return Estimand(
        statistic=Formula(statistics, function),
        support=_joint_support(parts),
        bounds=bounds,
        undefined_when=UNDEFINED_FORMULA,
    )


def _joint_support(parts: Sequence[Estimand]) -> Support:
    return Support.joint([part.support for part in parts])


def _bounds_of_mixture(parts: Sequence[Estimand], factors: Sequence[float]) -> Bounds:
    lows = []
    highs = []
    for part, factor in zip(parts, factors, strict=True):
        low, high = part.bounds
        if factor == 0:  # zero times infinity would be NaN
            low = high = 0.0
        if factor < 0:
            low, high = high, low
        lows.append(factor * low)
        highs.append(factor * high)
    return sum(lows), sum(highs)


def _shares_of_mixture(parts: Sequence[Estimand], factors: Sequence[float]) -> tuple[Share, ...]:
    """All the parts' shares, or none if any part is not made of shares."""
    shares = []
    for part, factor in zip(parts, factors, strict=True):
        if not part.shares:
            return ()
        if factor == 0:
            continue
        for share in part.shares:
            coefficient = factor * share.coefficient
            shares.append(replace(share, coefficient=coefficient))
    return tuple(shares)
