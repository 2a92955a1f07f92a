"""The manifest's clips as columns, with their weights and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from jobs.stats.arrays import Flags, Floats
from jobs.warning_study.protocol.clip import NATURAL_SETS, Clip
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
    def has_spans(self) -> bool:
        """They were drawn under the repaired design."""
        return any(clip.span_seconds for clip in self.rows)

    @cached_property
    def is_counted_event(self) -> Flags:
        """An event that enters the weighted recall. A span counts only one that begins within it."""
        if not self.has_spans:
            return self.is_event
        anchors = np.array([clip.t for clip in self.rows])
        lengths = np.array([clip.span_seconds or 0 for clip in self.rows])
        delays = np.round(self.labels.onset - anchors, 3)
        is_within = (delays >= 0) & (delays < lengths)
        flags: Flags = self.is_event & is_within & ~self.labels.censored
        return flags

    @cached_property
    def is_settled(self) -> Flags:
        """It is known whether the clip's event, if it has one, begins within its span."""
        began_earlier = (self.labels.event == 1) & self.labels.censored
        flags: Flags = (self.labels.event == 0) | self.is_event | began_earlier
        return flags

    @cached_property
    def span_weights(self) -> Floats:
        """The weights, with that of each unsettled clip shared among the settled clips of its cell.

        Otherwise silent spans that are not yet rated would count as holding no event, and raise recall.
        """
        weights = self.weights * self.is_settled
        cells = np.array([f"{clip.set}/{clip.regime}/{clip.cell}" for clip in self.rows])
        for cell in np.unique(cells[weights > 0]):
            is_own = cells == cell
            weights[is_own] *= self.weights[is_own].sum() / weights[is_own].sum()
        return weights

    @cached_property
    def lacks_a_set(self) -> Flags:
        """Its regime's S1 or S2 has no settled clip, so a recall there would be the other set's."""
        flags = np.zeros(len(self.rows), dtype=bool)
        for name, regime in product(NATURAL_SETS, np.unique(self._regimes)):
            is_own = self.in_sets(name) & self.in_regime(regime)
            if is_own.any() and not self.is_settled[is_own].any():
                flags |= self.in_regime(regime)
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
