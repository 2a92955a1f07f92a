"""Widens an interval for the misses that a sample may not have met.

Misses are rare among many units, each of which stands for many more. A sample that meets none has a high
recall and resamples that hardly vary. By the rule of three, up to three such units could be expected and
still not be met. So the limit nearer to zero allows for three more misses of the greatest weight.
"""

import math

UNSEEN_MISSES = 3


def unseen_ratio(heaviest: float, total: float) -> float:
    """The weight of those misses, as a multiple of the `total` weight of the events that were met.

    A drawn unit's own label is known, so it stands for one unknown unit less than its weight.
    """
    if total <= 0:
        return 0.0
    return UNSEEN_MISSES * max(heaviest - 1, 0) / total


def widened(estimate: float, interval: tuple[float, float], ratio: float) -> tuple[float, float]:
    """A miss adds nothing above the line, so it divides a recall, a lead time or a difference by 1 + ratio.

    That doubt and the interval's own are independent, and add in squares on the scale of logarithms. An
    interval that reaches zero holds the smaller value already, so a difference keeps its verdict.
    """
    low, high = interval
    if ratio == 0 or low <= 0 <= high:
        return interval
    if estimate < 0:
        mirrored_low, _ = widened(-estimate, (-high, -low), ratio)
        return low, -mirrored_low
    fall = math.hypot(math.log(estimate / low), math.log1p(ratio))
    return estimate * math.exp(-fall), high
