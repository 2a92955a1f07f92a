"""All the figures of an evaluation: totals by model and by spatial group, coverage, and intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from jobs.inference.predictions import Predictions
from jobs.positive_holdout.disputes.figures import Disputes
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.counts import Counts, Figures, add_up, totals
from jobs.positive_holdout.scoring.crops import ScoredCrop
from jobs.positive_holdout.scoring.groups import by_spatial_group
from jobs.positive_holdout.scoring.intervals import change_key, rate_key
from jobs.positive_holdout.scoring.rates import Rate, rates_with_intervals
from jobs.positive_holdout.scoring.unpredicted import Unpredicted
from jobs.stats import Estimate


@dataclass(frozen=True)
class Group:
    name: str
    crops: int
    totals: dict[str, Figures]  # by role


@dataclass(frozen=True)
class Evaluation:
    cohort: Cohort
    crops: list[ScoredCrop]
    predictions: Predictions
    estimates: Mapping[str, Estimate]
    disputes: Disputes | None  # None where there is one review

    @property
    def protocol(self) -> Protocol:
        return self.cohort.protocol

    @property
    def rates(self) -> list[Rate]:
        """Those that have intervals."""
        return rates_with_intervals(self.protocol.complete_labels)

    def interval(self, role: str, rate: Rate) -> Estimate:
        return self.estimates[rate_key(role, rate)]

    def change(self, role: str, rate: Rate) -> Estimate:
        """The model's rate minus the baseline's."""
        return self.estimates[change_key(role, rate)]

    @cached_property
    def totals(self) -> dict[str, Figures]:
        """By role."""
        return self._totals_of(self.crops)

    @cached_property
    def groups(self) -> list[Group]:
        groups = []
        for name, crops in by_spatial_group(self.crops).items():
            groups.append(Group(name, len(crops), self._totals_of(crops)))
        return groups

    def _totals_of(self, crops: Sequence[ScoredCrop]) -> dict[str, Figures]:
        by_role = {}
        for role in self.protocol.roles:
            counts = [crop.counts[role] for crop in crops]
            by_role[role] = totals(counts, self.protocol.complete_labels)
        return by_role

    @cached_property
    def sums(self) -> dict[str, Counts]:
        """By role."""
        by_role = {}
        for role in self.protocol.roles:
            by_role[role] = add_up([crop.counts[role] for crop in self.crops])
        return by_role

    @property
    def unpredicted(self) -> Unpredicted:
        """The labelled pixels that are unscored because some model's saved prediction has no data there."""
        return Unpredicted.total(crop.unpredicted for crop in self.crops)

    def unpredicted_by(self, role: str) -> Unpredicted:
        return Unpredicted.total(crop.unpredicted_by_role.get(role, Unpredicted()) for crop in self.crops)

    @property
    def pooled(self) -> Counts:
        """The baseline's sums. What they say of the labels holds for every model."""
        baseline = self.protocol.roles[0]
        return self.sums[baseline]

    @property
    def coverage(self) -> dict[str, float]:
        """The shares of all the crops' pixels that are the target, background and ignored."""
        pixels = sum(crop.record.width * crop.record.height for crop in self.crops)
        pooled = self.pooled
        return {
            "supervised_positive_coverage": pooled.supervised_positive_pixels / pixels,
            "supervised_background_coverage": pooled.supervised_background_pixels / pixels,
            "ignored_coverage": pooled.ignored_pixels / pixels,
        }
