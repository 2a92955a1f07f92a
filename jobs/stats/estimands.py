"""A quantity to estimate, and ways of making one from others."""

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


@dataclass(frozen=True, eq=False)
class Estimand:
    statistic: Statistic
    support: Support
    bounds: Bounds  # the values that it can take; a t interval is cut to them
    undefined_when: Wording  # completes "There is no estimate, because …"
    has_verdict: bool = False
    shares: tuple[Share, ...] = ()  # its terms, if it is a share or a sum or difference of shares

    def within(self, low: float, high: float) -> "Estimand":
        """The same, with a known range in place of the one inferred from the rows."""
        bounded = replace(self, bounds=(low, high))
        if low < self.bounds[0] or high > self.bounds[1]:
            # Counts that happen to be all 0 or 1 are no share, if they could have been 2.
            return bounded.not_a_share()
        return bounded

    def not_a_share(self) -> "Estimand":
        """The same, with the t interval under every method but `percentile`."""
        return replace(self, shares=())


def mixture(parts: Sequence[Estimand], coefficients: Sequence[float]) -> Estimand:
    """The sum of the parts, each times its fixed coefficient: a pooled figure, or a total as a rate."""
    ends = [
        sorted(factor * end if factor else 0.0 for end in part.bounds)
        for part, factor in zip(parts, coefficients, strict=True)
    ]
    return Estimand(
        Linear(tuple(part.statistic for part in parts), tuple(map(float, coefficients))),
        Support.joint([part.support for part in parts]),
        (sum(low for low, _ in ends), sum(high for _, high in ends)),
        parts[0].undefined_when if len(parts) == 1 else UNDEFINED_PART,
        shares=_shares_of_mixture(parts, coefficients),
    )


def _shares_of_mixture(parts: Sequence[Estimand], coefficients: Sequence[float]) -> tuple[Share, ...]:
    shares = []
    for part, factor in zip(parts, coefficients, strict=True):
        if not part.shares:
            return ()
        if factor == 0:
            continue
        for share in part.shares:
            shares.append(replace(share, coefficient=float(factor) * share.coefficient))
    return tuple(shares)


def difference(first: Estimand, second: Estimand) -> Estimand:
    """First minus second, paired: both sides come from the same resamples."""
    return replace(mixture([first, second], [1, -1]), has_verdict=True)


def formula(function: Callable[..., Floats], *parts: Estimand, bounds: Bounds = UNBOUNDED) -> Estimand:
    """Any function of other estimands, such as `formula(lambda a, b: a / b, recall_a, recall_b)`.

    It gets one array for each part, and works element by element. A result that is not finite is undefined.
    """
    return Estimand(
        Formula(tuple(part.statistic for part in parts), function),
        Support.joint([part.support for part in parts]),
        bounds,
        UNDEFINED_FORMULA,
    )
