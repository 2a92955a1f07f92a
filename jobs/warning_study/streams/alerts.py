"""Alerts at a threshold, the threshold for an alert load, and thinning below a floor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jobs.stats.arrays import Floats
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.timeline import Moments, spaced


@dataclass(frozen=True)
class Trace:
    """One system's scores in one split and regime. A missing score is NaN, and reaches no threshold."""

    moments: Moments
    scores: Floats
    hours: float
    cooldown: int

    def alerts(self, threshold: float) -> Moments:
        return spaced(self.moments[self.scores >= threshold], self.cooldown)

    def load(self, threshold: float) -> float:
        return len(self.alerts(threshold)) / self.hours

    def floor(self) -> float:
        """The least load that any threshold gives, short of never alerting."""
        return self.load(np.nanmax(self.scores))

    def threshold_for(self, rate: float, iterations: int) -> float:
        """Bisect between the least and the greatest score. The upper end's load is at most `rate`."""
        low = float(np.nanmin(self.scores))
        high = float(np.nanmax(self.scores))
        if self.floor() > rate:
            return high
        moments = self.moments
        scores = self.scores
        for _ in range(iterations):
            middle = low / 2 + high / 2
            reaches = scores >= middle
            candidates = moments[reaches]
            load = len(spaced(candidates, self.cooldown)) / self.hours
            if load > rate:
                low = middle
                # The threshold can only rise from here, so the other rows can never alert again.
                moments = candidates
                scores = scores[reaches]
            else:
                high = middle
        return high


def thinnings(alerts: Moments, keep: float, replicates: int, chance: Chance) -> Iterator[Moments]:
    """Each alert that the cooldown left is kept or dropped on its own. No other alert takes its place."""
    for _ in range(replicates):
        yield alerts[chance.uniform(len(alerts)) < keep]
