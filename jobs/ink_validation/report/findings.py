"""All that a run found, from which its files and its page are written."""

from dataclasses import dataclass

from jobs.ink_validation.inputs.ground_truth import GroundTruth
from jobs.ink_validation.inputs.sources import Source
from jobs.ink_validation.inputs.survey import Survey
from jobs.ink_validation.inputs.training import TrainingOverlap
from jobs.ink_validation.scoring.intervals import MapIntervals
from jobs.ink_validation.scoring.stage import Scored
from jobs.ink_validation.spec import PREDICTION, TRAINING_MASK, Parameters
from jobs.notes import Note


@dataclass(frozen=True)
class MapFindings:
    name: str
    source: Source
    scored: Scored
    intervals: MapIntervals

    @property
    def title(self) -> str:
        """It tells a control from the prediction, whatever its name. The report has it as a key."""
        if self.source.name == PREDICTION:
            return PREDICTION
        return f"control {self.name}"


@dataclass(frozen=True)
class Findings:
    parameters: Parameters
    sources: dict[str, Source]
    surveys: dict[str, Survey]
    ground: GroundTruth
    overlap: TrainingOverlap | None
    maps: list[MapFindings]  # the prediction, then the controls
    arrays_sha256: str
    better_fit: Note | None  # what would lay the prediction on the labels clearly better

    @property
    def prediction(self) -> MapFindings:
        return self.maps[0]

    @property
    def controls(self) -> list[MapFindings]:
        return self.maps[1:]

    @property
    def conversions(self) -> dict[str, list[Note]]:
        """What reading did to each input."""
        conversions = dict(self.ground.conversions)
        if self.overlap:
            conversions[TRAINING_MASK] = self.overlap.conversions
        for each in self.maps:
            conversions[each.source.name] = each.scored.conversions
        return conversions
