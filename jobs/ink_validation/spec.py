"""The parameters of a run, and the names of its inputs."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from jobs.stats import BootstrapSettings
from services.digests import Digest
from services.names import file_name

PredictionScale = Literal["auto", "unit", "uint8", "uint16"]
LabelScale = Literal["binary", "unit", "uint8", "uint16"]
MaskRule = Literal["binary", "positive"]
Overlap = Literal["none", "present", "unknown"]
Ancestry = Literal["independent", "related", "unknown"]
HoldoutLevel = Literal["within-segment", "cross-segment", "cross-scroll"]
Alignment = Literal["top-left"]
Share = Annotated[float, Field(ge=0, le=1)]
Shape = tuple[PositiveInt, PositiveInt]

PREDICTION = "prediction"
LABELS = "labels"
VALIDATION_MASK = "validation_mask"
TRAINING_MASK = "training_mask"

MAX_CONTROLS = 32
DEFAULT_TILE_SIZE = 256


def control_input(name: str) -> str:
    return f"controls/{file_name(name)}"


class Split(BaseModel, frozen=True):
    """What the submitter declares. Nothing here is measured."""

    id: str | None
    held_out: bool
    training_overlap: Overlap
    ground_truth_source_url: str | None
    label_ancestry: Ancestry
    label_source_sha256: Digest | None
    holdout_level: HoldoutLevel | None


class Parameters(BaseModel, frozen=True):
    controls: list[str] = Field(max_length=MAX_CONTROLS)  # their names, sorted
    shapes: dict[str, Shape]  # by input, so that the plan need open no map
    align: Alignment | None
    prediction_scale: PredictionScale
    label_scale: LabelScale
    label_threshold: Share | None
    mask_rule: MaskRule
    threshold: Share
    split: Split
    checkpoint_sha256: Digest | None
    window: tuple[PositiveInt, PositiveInt, PositiveInt] | None
    tile_size: PositiveInt
    resamples: int
    seed: int

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.controls != sorted(set(self.controls)):
            raise ValueError("the controls must be distinct, and sorted by name")
        required = {LABELS, VALIDATION_MASK, *self.scored}
        if set(self.shapes) - {TRAINING_MASK} != required:
            raise ValueError("there must be one shape for each input")
        if (self.label_scale == "binary") != (self.label_threshold is None):
            raise ValueError("soft labels need a threshold, and binary labels take none")
        return self

    @property
    def scored(self) -> list[str]:
        """The inputs that hold scores: the prediction, then each control."""
        return [PREDICTION, *map(control_input, self.controls)]

    @property
    def bootstrap(self) -> BootstrapSettings:
        return BootstrapSettings(resamples=self.resamples, seed=self.seed)


def describe_shape(shape: Shape) -> str:
    height, width = shape
    return f"{height:,} rows by {width:,} columns"
