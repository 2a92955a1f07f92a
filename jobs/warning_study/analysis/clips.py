"""The manifest's clips as columns, with their weights and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.labels import Consensus
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.timeline import Moments


@dataclass(frozen=True)
class Clips:
    """Every array here has one value for each of `rows`."""

    rows: Sequence[Clip]
    labels: Consensus
    anchor_scores: Mapping[str, Floats]  # by system
    anchors: Moments

    @cached_property
    def weights(self) -> Floats:
        return np.array([clip.weight for clip in self.rows])

    @cached_property
    def calibration(self) -> Flags:
        return np.array([clip.calibration for clip in self.rows])

    @cached_property
    def is_event(self) -> Flags:
        """An event whose onset is known, which is what recall and lead time need."""
        has_onset = ~np.isnan(self.labels.onset)
        flags: Flags = (self.labels.event == 1) & has_onset
        return flags

    @cached_property
    def is_judged(self) -> Flags:
        """The raters have settled whether a warning was warranted."""
        return ~np.isnan(self.labels.warranted)

    @cached_property
    def _sets(self) -> np.ndarray:
        return np.array([clip.set for clip in self.rows])

    @cached_property
    def _regimes(self) -> np.ndarray:
        return np.array([clip.regime for clip in self.rows])

    def in_sets(self, *names: str) -> Flags:
        return np.isin(self._sets, names)

    def in_regime(self, regime: str) -> Flags:
        if regime == POOLED:
            return np.ones(len(self.rows), dtype=bool)
        flags: Flags = self._regimes == regime
        return flags
