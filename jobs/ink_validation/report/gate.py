"""The evidence gate. It asks whether the evidence is complete, so no score can fail it."""

from dataclasses import dataclass

from jobs.ink_validation import wordings
from jobs.ink_validation.report.findings import Findings
from jobs.notes import Note


@dataclass(frozen=True)
class Condition:
    title: str
    is_met: bool
    reason: Note  # for when it is not


def conditions_of(found: Findings) -> list[Condition]:
    split = found.parameters.split
    metrics = found.prediction.scored.metrics
    conditions = [
        Condition(
            title="The split is declared held out",
            is_met=split.held_out,
            reason=wordings.NOT_HELD_OUT(),
        ),
        Condition(
            title="Training overlap is declared to be none",
            is_met=split.training_overlap == "none",
            reason=wordings.DECLARED_OVERLAP(overlap=split.training_overlap),
        ),
        Condition(
            title="The labels are declared independent of the model's lineage",
            is_met=split.label_ancestry == "independent",
            reason=wordings.DECLARED_ANCESTRY(ancestry=split.label_ancestry),
        ),
        Condition(
            title="The validation mask holds both ink and background",
            is_met=metrics.both_classes_present,
            reason=wordings.ONE_CLASS(missing=metrics.missing_class),
        ),
        Condition(
            title="At least one falsification control was evaluated",
            is_met=bool(found.controls),
            reason=wordings.NO_CONTROL(),
        ),
    ]
    if found.overlap:
        overlap_pixels = found.overlap.overlap_pixels
        conditions.append(
            Condition(
                title="No validation pixel lies in the training mask",
                is_met=overlap_pixels == 0,
                reason=wordings.MEASURED_OVERLAP(overlap_pixels=overlap_pixels, pixels=metrics.pixels),
            )
        )
    return conditions


def unmet_reasons(found: Findings) -> list[Note]:
    return [each.reason for each in conditions_of(found) if not each.is_met]
