"""Warns where the rounding of scores to levels could matter to a figure, or to a verdict.

A model whose scores crowd into a few levels loses average precision by the rounding alone. It could then
seem to be below a model that ranks the pixels no better.
"""

from collections.abc import Mapping
from dataclasses import replace

from jobs.notes import Note
from jobs.positive_holdout.failures import wordings
from jobs.positive_holdout.failures.comparing import Compared, Key
from jobs.positive_holdout.failures.curve import Span
from jobs.stats import Estimate

WIDEST_QUIET_RANGE = 0.01


def warn_of_rounding(figures: Compared, ranges: Mapping[Key, Span | None], baseline: str) -> Compared:
    """`ranges` says where each figure of the unrounded scores lies."""
    results = dict(figures.results)
    for key, estimate in figures.results.items():
        span = ranges.get(key)
        if span and span[1] - span[0] > WIDEST_QUIET_RANGE:
            results[key] = _warned(estimate, wordings.COARSE_LEVELS(low=span[0], high=span[1]))

    differences = dict(figures.differences)
    for key, change in figures.differences.items():
        own = ranges.get(key)
        of_baseline = ranges.get(key._replace(role=baseline))
        if own and of_baseline and _could_lose_its_verdict(change, own, of_baseline):
            differences[key] = _warned(change, wordings.VERDICT_WITHIN_ROUNDING())
    return Compared(results, differences)


def _could_lose_its_verdict(change: Estimate, own: Span, of_baseline: Span) -> bool:
    """Whether the interval would hold zero, if it were moved as far as the rounding allows."""
    if change.ci is None or change.estimate is None:
        return False
    low, high = change.ci
    least = own[0] - of_baseline[1]
    most = own[1] - of_baseline[0]
    if change.verdict == "above":
        return low - (change.estimate - least) <= 0
    if change.verdict == "below":
        return high + (most - change.estimate) >= 0
    return False


def _warned(estimate: Estimate, warning: Note) -> Estimate:
    return replace(estimate, descriptive=True, warnings=(*estimate.warnings, warning))
