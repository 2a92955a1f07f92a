"""Says in plain words whether any system is ahead. The registered verdicts decide it, and nothing else.

These sentences give no figures, so a page sets each near its differences, with their intervals, n and MDE.
"""

from collections.abc import Sequence

from jobs.warning_study.analysis.keys import KINDS
from jobs.warning_study.analysis.results import Result

MAX_GAPS_NAMED = 3


def is_weak(result: Result) -> bool:
    return result.descriptive or result.figure.is_fragile


def leaves_out_zero(gap: Result) -> bool:
    return gap.figure.verdict in ("above", "below")


def is_firm(gap: Result) -> bool:
    return leaves_out_zero(gap) and not is_weak(gap)


def who_is_ahead(gaps: Sequence[Result], firm: Sequence[Result]) -> str:
    """A clause. `gaps` are one figure's differences in all pairs, and `firm` those that support a claim."""
    if not any(gap.figure.verdict for gap in gaps):
        return "there is too little evidence to compare the warning systems"
    if firm:
        rest = ", and no other gap is clear" if len(firm) < len(gaps) else ""
        return _named(firm, "clearly above") + rest
    if hints := list(filter(leaves_out_zero, gaps)):
        return f"no warning system is clearly ahead: {_named(hints, 'above')}, but that is no firm claim"
    return "no warning system is clearly ahead of another"


def _named(gaps: Sequence[Result], above: str) -> str:
    if len(gaps) > MAX_GAPS_NAMED:
        return f"{len(gaps)} pairs have one system {above} the other"
    return " and ".join(_higher_first(gap, above) for gap in gaps)


def _higher_first(gap: Result, above: str) -> str:
    higher, lower = gap.systems if gap.figure.verdict == "above" else reversed(gap.systems)
    return f"{higher} is {above} {lower}"


def in_short(gaps: Sequence[Result]) -> str:
    """What the differences that answer one of the registered questions come to."""
    judged = [gap for gap in gaps if gap.figure.verdict]
    if not judged:
        return "In short: there is too little evidence to say."
    found = []
    for gap in filter(leaves_out_zero, judged):
        figure = KINDS[gap.key.estimand].title.lower()
        doubt = " (no firm claim)" if is_weak(gap) else ""
        found.append(f"{_higher_first(gap, 'above')} in {figure} at {gap.key.point}{doubt}")
    if not found:
        return "In short: no gap is clear, which does not show that the systems are alike."
    rest = " The other intervals hold zero." if len(found) < len(judged) else ""
    return f"In short: {'; '.join(found)}.{rest}"
