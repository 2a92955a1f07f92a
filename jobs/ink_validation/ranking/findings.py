"""All that a ranking found, from which its files and its page are written."""

from dataclasses import dataclass
from typing import NamedTuple

from jobs.ink_validation.inputs.ground_truth import GroundTruth
from jobs.ink_validation.inputs.sources import Source
from jobs.ink_validation.inputs.survey import Survey
from jobs.ink_validation.inputs.training import TrainingOverlap
from jobs.ink_validation.ranking.crops import Crop
from jobs.ink_validation.ranking.ranks import Difference, Standing
from jobs.ink_validation.ranking.resampling import Limits
from jobs.ink_validation.ranking.spec import Parameters
from jobs.ink_validation.scoring.metrics import Metrics
from jobs.ink_validation.scoring.stage import Scored
from jobs.notes import Note


class Key(NamedTuple):
    """One map of scores, or the maps that are pooled."""

    segment: str
    model: str
    control: str | None = None  # None for the prediction

    @property
    def title(self) -> str:
        own = f"{self.model} on {self.segment}"
        return f"control {self.control} of {own}" if self.control else own


@dataclass(frozen=True)
class Control:
    name: str
    metrics: Metrics
    gain: Difference | None  # the prediction's AUC less the control's. None without both classes


@dataclass(frozen=True)
class Placing:
    """One model on one segment, or pooled."""

    model: str
    metrics: Metrics
    limits: dict[str, Limits]  # by metric
    standing: Standing | None  # None without both classes
    controls: list[Control]


@dataclass(frozen=True)
class Findings:
    parameters: Parameters
    # By input.
    sources: dict[str, Source]
    surveys: dict[str, Survey]
    scored: dict[str, Scored]
    overlaps: dict[str, TrainingOverlap]
    better_fits: dict[str, Note]
    # By segment. The placings are best first, have `pooled` too, and omit a model that lacks the segment.
    grounds: dict[str, GroundTruth]
    crops: dict[str, Crop]
    placings: dict[str, list[Placing]]

    @property
    def conversions(self) -> dict[str, list[Note]]:
        """What reading did to each input."""
        found = {}
        for ground in self.grounds.values():
            found.update(ground.conversions)
        for name, overlap in self.overlaps.items():
            found[name] = overlap.conversions
        for name, scored in self.scored.items():
            found[name] = scored.conversions
        return {name: found[name] for name in self.sources}
