"""The population that a pilot's clusters stand for, for any figure of the bootstrap, holdout and ink jobs."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from jobs.planning import intervals
from jobs.planning.influences import influences_of
from jobs.planning.strata import ROUNDING, PilotStrata
from jobs.planning.studies import Outcome
from jobs.stats import BootstrapSettings, Design, Estimand
from jobs.stats.arrays import Floats, Integers
from jobs.stats.jackknife import Term
from jobs.stats.shares import Share


class PilotClusters:
    """`convert` turns the estimand's values into the figure's, where a job derives one from the other."""

    def __init__(
        self,
        design: Design,
        estimand: Estimand,
        settings: BootstrapSettings,
        convert: Callable[[float], float] = float,
    ) -> None:
        self.strata = PilotStrata(design.sizes, design.populations)
        self.smallest = self.strata.smallest
        self.units = self.strata.units
        self._design = design
        self._estimand = estimand
        self._level = settings.level
        self._convert = convert
        self._is_share = settings.method == "korn-graubard" and bool(estimand.shares)
        self._designs: dict[int, Design] = {}

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        design = self._design_of(size)
        sizes = np.array(design.sizes)
        weights, drawn = self.strata.draw(sizes, random)
        # With more clusters in a stratum, each stands for less of it.
        rescaling = np.repeat(self.strata.sizes / sizes, sizes)

        estimand = self._estimand
        if self._is_share:
            shares = [_of_drawn(share, drawn, rescaling) for share in estimand.shares]
            truth = intervals.value_of(estimand.shares, weights)
            shares = _without_absent_classes(shares)
            outcome = intervals.of_shares(
                design, shares, truth, self._level, estimand.bounds, estimand.has_verdict
            )
        else:
            truth = float(weights @ self._influences)
            holds_rows = estimand.support.holds_rows[drawn]
            outcome = intervals.of_influences(
                design, self._influences[drawn] * rescaling, holds_rows, truth, self._level
            )
        return Outcome(*map(self._convert, outcome))

    @cached_property
    def allowance(self) -> float:
        shares = self._estimand.shares
        if not shares:
            return self.strata.allowance(self._influences)
        if all(_is_of_like_rows(share, len(self._design.sizes)) for share in shares):
            return self.strata.allowance(None)  # no miss can be worse than those in the pilot
        pulls = np.zeros(self._design.clusters)
        for share in shares:
            pulls += share.coefficient * Term.of(self._design, share, is_paired=False).pulls
        return self.strata.allowance(pulls)

    def allocate(self, size: int) -> Integers:
        return self.strata.allocate(size)

    @cached_property
    def _influences(self) -> Floats:
        return influences_of(self._design, self._estimand)

    def _design_of(self, size: int) -> Design:
        if size not in self._designs:
            sizes = tuple(self.strata.allocate(size).tolist())
            self._designs[size] = Design(sizes, populations=self.strata.populations)
        return self._designs[size]


def _is_of_like_rows(share: Share, strata: int) -> bool:
    """Whether each cluster is one row, with its stratum's weight. An F1 counts a row once or twice."""
    wholes = share.wholes[share.wholes > 0]
    return share.trials <= len(wholes) * (1 + ROUNDING) and len(np.unique(wholes)) <= 2 * strata


def _of_drawn(share: Share, drawn: Integers, rescaling: Floats) -> Share:
    wholes = share.wholes[drawn]
    growth = wholes.sum() / share.wholes.sum()
    new = replace(share, parts=share.parts[drawn] * rescaling, wholes=wholes * rescaling)
    if not growth:
        return new
    paired_size = share.paired_size / share.typical_size * new.typical_size
    failure_pull = share.failure_pull / share.typical_size * new.typical_size
    return replace(new, trials=share.trials * growth, paired_size=paired_size, failure_pull=failure_pull)


def _without_absent_classes(shares: list[Share]) -> list[Share]:
    """A mean of shares, such as the mean IoU, is over the classes that the study has."""
    present = [share for share in shares if share.wholes.any()]
    if not shares[0].is_averaged or not present:
        return shares
    growth = len(shares) / len(present)
    return [replace(share, coefficient=share.coefficient * growth) for share in present]
