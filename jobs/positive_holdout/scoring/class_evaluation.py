"""All the figures of an evaluation with classes: matrices by model and by spatial group, and intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from jobs.inference.predictions import Predictions
from jobs.positive_holdout import wordings
from jobs.positive_holdout.disputes.figures import Disputes
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.class_figures import MEAN_IOU, ConfusionMatrix
from jobs.positive_holdout.scoring.class_intervals import figure_key
from jobs.positive_holdout.scoring.groups import by_spatial_group
from jobs.positive_holdout.scoring.rates import IOU, Rate, rates_with_intervals
from jobs.stats import Estimate
from jobs.stats.support import ENOUGH_CLUSTERS


@dataclass(frozen=True)
class ClassGroup:
    name: str
    crops: int
    matrices: dict[str, ConfusionMatrix]  # by role


def summed_matrices(crops: Sequence[ClassCrop], protocol: Protocol) -> dict[str, ConfusionMatrix]:
    """By role."""
    by_role = {}
    for role in protocol.roles:
        matrices = [crop.matrices[role] for crop in crops]
        by_role[role] = ConfusionMatrix.total(protocol.classes or {}, matrices)
    return by_role


@dataclass(frozen=True)
class ClassEvaluation:
    cohort: Cohort
    crops: list[ClassCrop]
    matrices: dict[str, ConfusionMatrix]  # of all crops, by role
    predictions: Predictions
    estimates: Mapping[str, Estimate]
    disputes: Disputes | None

    @property
    def protocol(self) -> Protocol:
        return self.cohort.protocol

    @property
    def classes(self) -> dict[str, int]:
        return self.protocol.classes or {}

    @property
    def rates(self) -> list[Rate]:
        """Those that have intervals, with the IoU first."""
        rates = rates_with_intervals(complete_labels=True)
        return sorted(rates, key=lambda rate: rate != IOU)

    def interval(self, role: str, figure: str, of_class: str | None = None) -> Estimate:
        estimate = self.estimates[figure_key(role, (figure, of_class))]
        if figure == MEAN_IOU:
            return self._warned_of_rare_classes(estimate, [role])
        return estimate

    def change(self, role: str, figure: str, of_class: str | None = None) -> Estimate:
        """The model's figure minus the baseline's."""
        estimate = self.estimates[figure_key(role, (figure, of_class), is_change=True)]
        if figure == MEAN_IOU:
            return self._warned_of_rare_classes(estimate, [role, self.protocol.roles[0]])
        return estimate

    def _warned_of_rare_classes(self, mean: Estimate, roles: Sequence[str]) -> Estimate:
        """A rare class weighs as much in the mean as any other."""
        if mean.ci is None or mean.clusters < ENOUGH_CLUSTERS:  # it is descriptive already
            return mean
        rare = []
        for name in self.classes:
            clusters = [self.interval(role, IOU.name, name).clusters for role in roles]
            if any(0 < count < ENOUGH_CLUSTERS for count in clusters):
                rare.append(name)
        if not rare:
            return mean
        warning = wordings.RARE_CLASSES(classes=rare, needed=ENOUGH_CLUSTERS)
        return replace(mean, descriptive=True, warnings=(*mean.warnings, warning))

    @cached_property
    def groups(self) -> list[ClassGroup]:
        groups = []
        for name, crops in by_spatial_group(self.crops).items():
            groups.append(ClassGroup(name, len(crops), summed_matrices(crops, self.protocol)))
        return groups

    @property
    def pooled(self) -> ConfusionMatrix:
        """The baseline's. What it says of the labels holds for every model."""
        return self.matrices[self.protocol.roles[0]]

    @property
    def ignored_coverage(self) -> float:
        pooled = self.pooled
        return pooled.ignored_pixels / (pooled.ignored_pixels + pooled.scored_pixels)

    def unpredicted_by(self, role: str) -> int:
        return sum(crop.unpredicted[role] for crop in self.crops)
