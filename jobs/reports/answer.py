"""The first screen of a page, for a reader who has five minutes and has never heard of us."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from jobs.notes.numbers import UNDEFINED, from_to, percent
from jobs.notes.numbers import counted as counted  # docs/extending.md imports it from here
from jobs.reports.axis import Format


@dataclass(frozen=True)
class Comparison:
    """The differences behind a finding that says who is ahead."""

    picture: Markup
    caption: str  # how to read them


@dataclass(frozen=True)
class Answer:
    """Each text is a sentence or two, in words that need no glossary."""

    finding: str  # what was measured, and the result with its interval
    picture: Markup  # one small figure: a forest plot of a few rows, or counts as bars
    rests_on: str  # how much evidence there is. It completes "It rests on …"
    caveats: Sequence[str]  # the gravest one, or else all that a reader must know before any figure
    comparison: Comparison | None = None


def in_words(
    estimate: float | None,
    interval: Sequence[float] | None,
    show: Format = percent,
    *,
    unit: str = "",
    level: float = 0.95,
) -> str:
    """Such as `92.1% (95% interval 85.0% to 96.3%)`."""
    if estimate is None:
        return UNDEFINED
    figure = f"{show(estimate)} {unit}".strip()
    if interval is None:
        return f"{figure} (no interval)"
    return f"{figure} ({100 * level:g}% interval {from_to(interval, show)})"


def plain_verdict(verdict: str | None) -> str:
    """A difference's verdict. Alone, the registered word `matches` would be read as `equal`."""
    return "matches (no clear gap)" if verdict == "matches" else verdict or ""
