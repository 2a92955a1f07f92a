"""Lets a float32 score of 0.7, which is 0.699999988, reach a threshold that was typed as 0.7."""

from collections.abc import Iterable

import numpy as np

from jobs.stats.arrays import Floats
from jobs.warning_study.streams.scores import MAX_SCORE


def as_stored(threshold: float, streams: Iterable[Floats]) -> float:
    """The float32 just under the threshold, if it prints the same and is a score. Otherwise the threshold.

    A fitted threshold has more digits than a float32 prints, so it stays as it is, and no stream is read.
    """
    narrow = np.float32(np.clip(threshold, -MAX_SCORE, MAX_SCORE))
    stored = float(narrow)
    prints_the_same = float(str(narrow)) == threshold
    if not prints_the_same or stored >= threshold:
        return threshold

    is_a_score = False
    for scores in streams:
        if not np.array_equal(scores.astype(np.float32), scores, equal_nan=True):
            return threshold  # these have more digits, and mean them
        is_a_score = is_a_score or bool((scores == stored).any())
    return stored if is_a_score else threshold
