"""A state validation's figures, with what stands beside each: its coverage, and whether it is descriptive."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jobs.warning_study.protocol.estimates import Figure
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.state.columns import Columns
from jobs.warning_study.state.estimands import Key


@dataclass(frozen=True)
class Validation:
    study: Study
    columns: Columns
    figures: Mapping[Key, Figure]  # as registered
    shares: Mapping[Key, Figure]  # the same estimates, with the interval for shares

    def share_interval(self, key: Key) -> dict[str, float | None]:
        """Two columns of a table. They are empty for a kappa."""
        figure = self.shares.get(key, Figure(None))
        return {"share_ci_low": figure.ci_low, "share_ci_high": figure.ci_high}

    def is_descriptive(self, key: Key) -> bool:
        """A single regime's figure is, if the raters found too few windows of its definition there."""
        columns = self.columns
        if key.regime == POOLED and len(set(columns.regimes)) > 1:
            return False
        # A field's kappa has no definition, and goes by the first truth.
        name = key.definition if key.definition in columns.human else self.study.state.truths[0]
        is_found = columns.in_regime(key.regime) & (columns.human[name] == 1)
        return int(is_found.sum()) < self.study.analysis.descriptive_below

    def of_the_frame(self, column: str, row: int = 0) -> float | None:
        """A number about the frame that `state-sample` wrote into the manifest, if it is there."""
        table = self.columns.manifest.table
        if not table.has(column):
            return None
        value: float | None = table.numbers(column, optional=True)[row]
        return value

    @cached_property
    def coverages(self) -> dict[str, float | None]:
        """By regime, the share of the frame's rows that had a chance of being drawn."""
        a_row_of = {clip.regime: row for row, clip in enumerate(self.columns.clips)}
        coverages = {POOLED: self.of_the_frame("frame_coverage")}
        for regime, row in a_row_of.items():
            coverages[regime] = self.of_the_frame("regime_coverage", row)
        return coverages

    def coverage(self, key: Key) -> float | None:
        if key.estimand == "kappa":  # it has no weights
            return None
        return self.coverages[key.regime]

    def left_out(self) -> dict[str, int]:
        """By definition, the windows that have no verdict."""
        counts = {}
        for name, verdicts in self.columns.human.items():
            counts[name] = int(np.isnan(verdicts).sum())
        return counts
