"""Which two ratings of a clip are compared when agreement is measured.

An event or outcome rating that is unsure, or whose onset lies after the clip's end, is in no pair.
"""

from collections.abc import Sequence

from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.ratings import Rated

Pair = tuple[Rating, Rating]


def prefix_pairs(clips: Sequence[Rated]) -> list[Pair]:
    """Each clip's first two prefix raters, by name."""
    pairs = []
    for rated in clips:
        ratings = rated.of_task("prefix")
        if len(ratings) >= 2:
            pairs.append((ratings[0], ratings[1]))
    return pairs


def outcome_pairs(clips: Sequence[Rated]) -> list[Pair]:
    """Each clip's first event rater with each of its outcome raters."""
    pairs = []
    for rated in clips:
        events = _usable(rated, "event")
        if not events:
            continue
        first = events[0]
        for outcome in _usable(rated, "outcome"):
            if outcome.rater != first.rater:
                pairs.append((first, outcome))
    return pairs


def event_pairs(clips: Sequence[Rated]) -> list[Pair]:
    """Each clip's first two event raters or, where it has only one, its outcome pairs."""
    pairs = []
    for rated in clips:
        ratings = _usable(rated, "event")
        if len(ratings) >= 2:
            pairs.append((ratings[0], ratings[1]))
        else:
            pairs += outcome_pairs([rated])
    return pairs


def _usable(rated: Rated, task: str) -> list[Rating]:
    return [rating for rating in rated.of_task(task) if rating.is_usable]
