"""The lowest and the highest that a figure could be, if every disputed pixel were given a label.

With one target, a disputed pixel could be the target or background. With classes, it could be any class
that a reviewer gave it.
"""

from collections.abc import Sequence
from itertools import product
from statistics import fmean

from jobs.positive_holdout.disputes.stage import Undecided
from jobs.positive_holdout.scoring.rates import IOU, Confusion, Rate

Range = tuple[float, float]


def _extremes(scored: Confusion, undecided: Undecided) -> list[Confusion]:
    """The four ways in which the predicted pixels all go one way, and the unpredicted ones all go one way.

    A rate is a ratio of sums of counts, so it is lowest at one of these, and highest at another.
    """
    extremes = []
    for hits, misses in product((0, undecided.predicted), (0, undecided.unpredicted)):
        false_alarms = undecided.false_positives + undecided.predicted - hits
        left_clear = undecided.true_negatives + undecided.unpredicted - misses
        extreme = Confusion(
            tp=scored.tp + hits,
            fn=scored.fn + misses,
            fp=scored.fp + false_alarms,
            tn=scored.tn + left_clear,
        )
        extremes.append(extreme)
    return extremes


def rate_range(rate: Rate, scored: Confusion, undecided: Undecided) -> Range | None:
    """Both ends can be reached. None if the rate is undefined however the pixels go."""
    values = [rate.of(extreme) for extreme in _extremes(scored, undecided)]
    defined = [value for value in values if value is not None]
    if not defined:
        return None
    return min(defined), max(defined)


def accuracy_range(scored: Sequence[Confusion], undecided: Sequence[Undecided]) -> Range | None:
    """By class. Both ends can be reached, since a disputed pixel has two classes to choose from."""
    pixels = sum(scored[0]) + sum(undecided[0])
    if pixels == 0:
        return None
    correct = sum(of_class.tp for of_class in scored)
    could_be_correct = sum(of_class.predicted for of_class in undecided)
    return correct / pixels, (correct + could_be_correct) / pixels


def mean_iou_range(scored: Sequence[Confusion], undecided: Sequence[Undecided]) -> Range | None:
    """By class. No labels give a mean outside it, but the classes may not reach their ends all at once."""
    lows = []
    highs = []
    for of_class, open_pixels in zip(scored, undecided, strict=True):
        ends = rate_range(IOU, of_class, open_pixels)
        if ends is None:
            continue
        low, high = ends
        lows.append(low)
        # A class that only disputed pixels could bring into the mean has an IoU of 0, or stays out.
        may_stay_out = any(IOU.of(extreme) is None for extreme in _extremes(of_class, open_pixels))
        if not may_stay_out:
            highs.append(high)
    if not lows:
        return None
    return fmean(lows), fmean(highs)
