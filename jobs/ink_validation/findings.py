"""All that a run found, and the evidence gate's verdict on it."""

from dataclasses import dataclass

from jobs.formats.maps import INVERTED
from jobs.ink_validation.ground_truth import GroundTruth
from jobs.ink_validation.intervals import MapIntervals
from jobs.ink_validation.scoring import Scored
from jobs.ink_validation.spec import LABELS, PREDICTION, TRAINING_MASK, Parameters, Source
from jobs.ink_validation.training import TrainingOverlap


@dataclass(frozen=True)
class MapFindings:
    name: str
    source: Source
    scored: Scored
    intervals: MapIntervals

    @property
    def title(self) -> str:
        """It tells a control from the prediction, whatever the control is named."""
        return PREDICTION if self.source.name == PREDICTION else f"control {self.name}"

    def repeats(self, other: "MapFindings") -> bool:
        """A copy that was saved in another format has other bytes, and still the same figures."""
        own, others = self.scored.metrics, other.scored.metrics
        if own.roc_auc in (None, 0, 0.5, 1):  # different maps reach these too
            return self.source.sha256 == other.source.sha256
        return (own.roc_auc, own.confusion) == (others.roc_auc, others.confusion)


@dataclass(frozen=True)
class Condition:
    title: str
    is_met: bool
    reason: str  # for when it is not


@dataclass(frozen=True)
class Findings:
    parameters: Parameters
    sources: dict[str, Source]
    ground: GroundTruth
    overlap: TrainingOverlap | None
    maps: list[MapFindings]  # the prediction, then the controls
    arrays_sha256: str

    @property
    def prediction(self) -> MapFindings:
        return self.maps[0]

    @property
    def controls(self) -> list[MapFindings]:
        return self.maps[1:]

    @property
    def conversions(self) -> dict[str, list[str]]:
        """What reading did to each input."""
        training = {TRAINING_MASK: self.overlap.conversions} if self.overlap else {}
        scored = {each.source.name: each.scored.conversions for each in self.maps}
        return self.ground.conversions | training | scored

    @property
    def conditions(self) -> list[Condition]:
        """The gate asks whether the evidence is complete. No score can fail it."""
        split, metrics = self.parameters.split, self.prediction.scored.metrics
        conditions = [
            Condition(
                "The split is declared held out",
                split.held_out,
                "The split is not declared held out (--held-out).",
            ),
            Condition(
                "Training overlap is declared to be none",
                split.training_overlap == "none",
                f"Training overlap is {split.training_overlap}, not none (--training-overlap).",
            ),
            Condition(
                "The labels are declared independent of the model's lineage",
                split.label_ancestry == "independent",
                f"Label ancestry is {split.label_ancestry}, not independent (--label-ancestry).",
            ),
            Condition(
                "The validation mask holds both ink and background",
                metrics.both_classes_present,
                f"The validation mask holds no {'background' if metrics.ground_truth_ink_pixels else 'ink'}, "
                "and both classes are needed.",
            ),
            Condition(
                "At least one falsification control was evaluated",
                bool(self.controls),
                "No falsification control was evaluated (--control NAME=FILE).",
            ),
        ]
        if self.overlap:
            conditions.append(
                Condition(
                    "No validation pixel lies in the training mask",
                    self.overlap.overlap_pixels == 0,
                    f"The training mask overlaps {self.overlap.overlap_pixels:,} of the {metrics.pixels:,} "
                    "validation pixels.",
                )
            )
        return conditions

    @property
    def reasons(self) -> list[str]:
        return [each.reason for each in self.conditions if not each.is_met]

    @property
    def warnings(self) -> list[str]:
        """What looks like a mistake, though the gate does not ask about it."""
        warnings = [
            f"The input {name} is a min-is-white TIFF, so it is read inverted: a stored 0 counts as 1. "
            "tifffile saves booleans that way unless it is given photometric='minisblack'."
            for name, conversions in self.conversions.items()
            if INVERTED() in conversions
        ]
        for index, each in enumerate(self.maps):
            scale, peak = each.scored.scale, each.scored.peak
            if original := next(filter(each.repeats, self.maps[:index]), None):
                warnings.append(
                    f"The {each.title} scores exactly as the {original.title} does. A copy tests nothing."
                )
            if each.source.sha256 == self.sources[LABELS].sha256:
                warnings.append(f"The {each.title} is the same file as the labels.")
            if 0 < peak <= {"uint8": 1, "uint16": 255}.get(scale, 0):
                warnings.append(
                    f"The {each.title} is read as {scale}, but its largest value is {peak:g}. "
                    "Check --prediction-scale."
                )
        has_ink = self.prediction.scored.metrics.ground_truth_ink_pixels
        if not has_ink and self.parameters.label_scale in ("uint8", "uint16"):
            warnings.append(
                "No masked label passes its threshold. Labels of 0 and 1 need --label-scale binary."
            )
        if self.overlap and not self.overlap.training_pixels:
            warnings.append("The training mask is empty, so it could show no overlap.")
        if not self.parameters.checkpoint_sha256:
            warnings.append("No checkpoint is pinned (--model-checkpoint-sha256).")
        return warnings
