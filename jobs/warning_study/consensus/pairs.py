"""Which two ratings of a clip are compared when agreement is measured."""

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
    """Each clip's first event rater with its first outcome rater."""
    pairs = []
    for rated in clips:
        events = rated.of_task("event")
        if not events:
            continue
        first = events[0]
        for outcome in rated.of_task("outcome"):
            if outcome.rater != first.rater:
                pairs.append((first, outcome))
                break
    return pairs


def event_pairs(clips: Sequence[Rated]) -> list[Pair]:
    """Each clip's first two event raters or, where it has only one, its outcome pairs."""
    pairs = []
    for rated in clips:
        ratings = rated.of_task("event")
        if len(ratings) >= 2:
            pairs.append((ratings[0], ratings[1]))
        else:
            pairs += outcome_pairs([rated])
    return pairs
