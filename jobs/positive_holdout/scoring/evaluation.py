"""From each crop's counts to the figures of an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from jobs.formats.snapshot import Record, name_key
from jobs.inference.predictions import Predictions
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.counts import (
    BACKGROUND_RATE,
    DICE,
    IOU,
    PRECISION,
    RECALL,
    Counts,
    Figures,
    add_up,
    totals,
)
from jobs.positive_holdout.shards import PredictedCrop, Scored
from jobs.stats import Design, Estimand, Estimate, Sample, difference
from services.errors import MismatchError, Problems

TITLES = {RECALL: "Recall", PRECISION: "Precision", IOU: "IoU", DICE: "Dice", BACKGROUND_RATE: "False alarms"}


def rates_with_intervals(protocol: Protocol) -> list[str]:
    return list(TITLES) if protocol.complete_labels else [RECALL, BACKGROUND_RATE]


@dataclass(frozen=True)
class ScoredCrop:
    record: Record
    shard: PredictedCrop
    counts: dict[str, Counts]  # by role
    geotiffs: dict[str, str]  # by role

    @property
    def predictions(self) -> dict[str, str]:
        return dict(zip(self.counts, self.shard.predictions, strict=True))


def scored_crops(
    cohort: Cohort, shards: Sequence[PredictedCrop], results: Sequence[Scored]
) -> list[ScoredCrop]:
    """Pair the counts with their crops, and hold each mask to the pixel counts of its freeze."""
    decisions = {decision.id: decision for decision in cohort.report.decisions}
    problems, crops = Problems(), []
    for shard, result in zip(shards, results, strict=True):
        found = result.counts[0].supervised_positive_pixels, result.counts[0].supervised_background_pixels
        frozen = decisions[shard.id].positive_pixels, decisions[shard.id].background_pixels
        if found != frozen:
            message = f"has {found[0]:,} positive and {found[1]:,} background pixels"
            problems.add(
                MismatchError(
                    f"{shard.mask_name}: {message}; its freeze had {frozen[0]:,} and {frozen[1]:,}."
                )
            )
        counts = dict(zip(cohort.protocol.roles, result.counts, strict=True))
        geotiffs = dict(zip(cohort.protocol.roles, result.geotiffs, strict=False))
        crops.append(ScoredCrop(cohort.records[shard.id], shard, counts, geotiffs))
    problems.raise_any()
    return crops


def worst_first(crops: Sequence[ScoredCrop], protocol: Protocol) -> list[ScoredCrop]:
    """By recall, or with complete labels by IoU. A crop that is rightly empty comes last."""

    def badness(crop: ScoredCrop) -> tuple[float, int, int, str]:
        counts = crop.counts[protocol.headline_role]
        part, whole = counts.fractions(complete=True)[IOU if protocol.complete_labels else RECALL]
        score = part / whole if whole else 1
        return score, -counts.false_negative_pixels, -counts.false_positive_pixels, crop.record.id

    return sorted(crops, key=badness)


def estimands(cohort: Cohort, crops: Sequence[ScoredCrop]) -> tuple[Design, dict[str, Estimand]]:
    """Each model's rates as `ROLE RATE`, and their differences from the baseline as `ROLE RATE change`."""
    protocol = cohort.protocol
    sample = Sample.of([name_key(getattr(crop.record, protocol.bootstrap.cluster)) for crop in crops])
    found = {}
    for role in protocol.roles:
        for rate in rates_with_intervals(protocol):
            parts, wholes = zip(
                *(crop.counts[role].fractions(complete=True)[rate] for crop in crops), strict=True
            )
            # A crop with no denominator says nothing of the rate, so it earns no degree of freedom.
            found[f"{role} {rate}"] = sample.where([whole > 0 for whole in wholes]).ratio(parts, wholes)
            if role != protocol.roles[0]:
                baseline = found[f"{protocol.roles[0]} {rate}"]
                found[f"{role} {rate} change"] = difference(found[f"{role} {rate}"], baseline)
    return sample.design, found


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

    def interval(self, role: str, rate: str) -> Estimate:
        return self.estimates[f"{role} {rate}"]

    def change(self, role: str, rate: str) -> Estimate:
        return self.estimates[f"{role} {rate} change"]

    @property
    def rates(self) -> list[str]:
        return rates_with_intervals(self.cohort.protocol)

    def _totals_of(self, crops: Sequence[ScoredCrop]) -> dict[str, Figures]:
        protocol = self.cohort.protocol
        return {
            role: totals([crop.counts[role] for crop in crops], protocol.complete_labels)
            for role in protocol.roles
        }

    @cached_property
    def totals(self) -> dict[str, Figures]:
        return self._totals_of(self.crops)

    @cached_property
    def groups(self) -> list[Group]:
        members: dict[str, list[ScoredCrop]] = {}
        for crop in self.crops:
            members.setdefault(name_key(crop.record.spatial_group), []).append(crop)
        return [
            Group(crops[0].record.spatial_group, len(crops), self._totals_of(crops))
            for _, crops in sorted(members.items())
        ]

    @cached_property
    def sums(self) -> dict[str, Counts]:
        return {
            role: add_up([crop.counts[role] for crop in self.crops]) for role in self.cohort.protocol.roles
        }

    @property
    def pooled(self) -> Counts:
        """The baseline's sums. What they say of the labels holds for every model."""
        return self.sums[self.cohort.protocol.roles[0]]

    @property
    def coverage(self) -> dict[str, float]:
        width, height = self.cohort.protocol.crop_size
        pixels = len(self.crops) * width * height
        return {
            "supervised_positive_coverage": self.pooled.supervised_positive_pixels / pixels,
            "supervised_background_coverage": self.pooled.supervised_background_pixels / pixels,
            "ignored_coverage": self.pooled.ignored_pixels / pixels,
        }

    def other_warnings(self) -> list[str]:
        """The warnings of the other intervals that the headline's do not cover."""
        headline = self.interval(self.cohort.protocol.headline_role, RECALL).warnings
        found = []
        for name, estimate in self.estimates.items():
            role, rate, *change = name.split(" ")
            title = f"{TITLES[rate]}, {role}{', difference' if change else ''}"
            found += [f"{title}. {warning}" for warning in estimate.warnings if warning not in headline]
        return found
