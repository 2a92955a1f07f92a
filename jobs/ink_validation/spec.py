"""The parameters of a run, and the names of its inputs."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from jobs.stats import BootstrapSettings
from services.digests import Digest
from services.errors import InputError, Problems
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


class Source(BaseModel, frozen=True):
    """An input as a shard gets it. The shard checks `shape` against the file."""

    name: str
    sha256: Digest
    shape: Shape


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
        if set(self.shapes) - {TRAINING_MASK} != {LABELS, VALIDATION_MASK, *self.scored}:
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
    return f"{shape[0]:,} rows by {shape[1]:,} columns"


def evaluated_shape(shapes: dict[str, Shape], align: Alignment | None, where: Callable[[str], str]) -> Shape:
    """The area that all the maps cover. `where` gives what messages call each input."""
    problems = Problems()
    first = next(name for name in (PREDICTION, *shapes) if name in shapes)
    for name, shape in shapes.items():
        if shape != shapes[first] and not align:
            hint = (
                "One may be transposed. If not, and"
                if shape == shapes[first][::-1]
                else "If one is only padded, and"
            )
            problems.add(
                InputError(
                    f"{where(name)}: has {describe_shape(shape)}, and {where(first)} has "
                    f"{describe_shape(shapes[first])}. {hint} they share their top-left corner, "
                    "pass --align top-left."
                )
            )
    problems.raise_any()
    return min(height for height, _ in shapes.values()), min(width for _, width in shapes.values())
