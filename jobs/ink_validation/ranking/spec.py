"""The parameters of a ranking, and the names of its inputs."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from jobs.ink_validation.spec import MapSettings
from jobs.stats import BootstrapSettings

POOLED = "pooled"  # the segment's name in the rows that take all the pixels together

MAX_MODELS = 100
MAX_SEGMENTS = 200
MAX_MAPS = 2000  # predictions and controls


class Entry(BaseModel, frozen=True):
    """The inputs of one model on one segment."""

    prediction: str
    controls: dict[str, str] = {}  # by the control's name
    training_mask: str | None = None

    @property
    def scored(self) -> list[str]:
        return [self.prediction, *self.controls.values()]

    @property
    def inputs(self) -> list[str]:
        return [*self.scored, *filter(None, [self.training_mask])]


class Segment(BaseModel, frozen=True):
    labels: str
    mask: str | None
    entries: dict[str, Entry] = Field(min_length=1)  # by model

    @property
    def scored(self) -> list[str]:
        names = []
        for entry in self.entries.values():
            names += entry.scored
        return names

    @property
    def inputs(self) -> list[str]:
        names = [self.labels, *filter(None, [self.mask])]
        for entry in self.entries.values():
            names += entry.inputs
        return names


class Parameters(MapSettings, frozen=True):
    models: list[str] = Field(max_length=MAX_MODELS)
    segments: dict[str, Segment] = Field(min_length=1, max_length=MAX_SEGMENTS)
    ignored_columns: list[str] = []  # of the table

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        names = []
        for segment in self.segments.values():
            names += segment.inputs
            if not set(segment.entries) <= set(self.models):
                raise ValueError("each segment's models must be among those listed")
        if sorted(names) != sorted(self.shapes):
            raise ValueError("there must be one shape for each input")
        if POOLED in self.segments or len(set(self.models)) < len(self.models):
            raise ValueError(f"the models must be distinct, and no segment may be called {POOLED}")
        return self

    def segments_lacked_by(self, model: str) -> list[str]:
        return [name for name, segment in self.segments.items() if model not in segment.entries]

    @property
    def bootstrap(self) -> BootstrapSettings:
        return BootstrapSettings(resamples=self.resamples, seed=self.seed, method="korn-graubard")
