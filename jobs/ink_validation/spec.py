"""The parameters of a run, and the names of its inputs."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from jobs.stats import BootstrapSettings, Method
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
CONTROLS = "controls"
DRAWN_INPUTS = (LABELS, VALIDATION_MASK, TRAINING_MASK)  # the others hold scores

FULL_SCALE = {"unit": 1, "uint8": 255, "uint16": 65535}  # the stored value that stands for 1

# What `--nodata` takes in place of a number.
NO_NODATA = "none"
ALPHA = "alpha"

MAX_CONTROLS = 32
MAX_MAP_SCALE = 1024
DEFAULT_TILE_SIZE = 256


def control_input(name: str) -> str:
    return f"{CONTROLS}/{file_name(name)}"


def role_of(name: str) -> str:
    """What kind of map an input is. A ranking has many of each, such as `labels/SEGMENT`."""
    return name.partition("/")[0]


def is_drawn(name: str) -> bool:
    return role_of(name) in DRAWN_INPUTS


def typed_name(name: str) -> str:
    """What the user calls an input in `--nodata` and `--paint-in-alpha`."""
    if name in DRAWN_INPUTS:
        return name.replace("_", "-")
    return name


class Position(BaseModel, frozen=True, allow_inf_nan=False):
    """Where a map of scores is declared to lie on its labels."""

    scale: float = Field(ge=1 / MAX_MAP_SCALE, le=MAX_MAP_SCALE)  # the labels' pixels along one of the map's
    offset: tuple[float, float]  # the labels' row and column at the map's top-left corner
    stored: Shape  # the map's own
    onto: Shape  # the labels'


class Reading(BaseModel, frozen=True):
    """How one file is read, beyond its tags or against them."""

    nodata: str | None = None  # a number, which is text because JSON has no NaN, or `none` or `alpha`
    is_paint: bool = False  # the map is the pixels' opacity
    as_stored: bool = False  # its orientation tag is ignored
    tag_is_data: bool = False  # its nodata tag is ignored. Only the survey says so, and all else the user
    position: Position | None = Field(None, exclude_if=lambda position: position is None)


AS_TAGGED = Reading()


class Split(BaseModel, frozen=True):
    """What the submitter declares. Nothing here is measured."""

    id: str | None
    held_out: bool
    training_overlap: Overlap
    ground_truth_source_url: str | None
    label_ancestry: Ancestry
    label_source_sha256: Digest | None
    holdout_level: HoldoutLevel | None


class MapSettings(BaseModel, frozen=True):
    """The parameters that both ink jobs have."""

    shapes: dict[str, Shape]  # by input, so that the plan need open no map
    align: Alignment | None
    prediction_scale: PredictionScale
    label_scale: LabelScale
    label_threshold: Share | None
    mask_rule: MaskRule
    threshold: Share
    tile_size: PositiveInt
    resamples: int
    seed: int
    # A spec of release 0.1.0 has none of these.
    mask_threshold: Share | None = None
    readings: dict[str, Reading] = {}  # by input
    plain: list[str] = []  # the inputs with no nodata and no orientation tag, which need no survey

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if (self.label_scale == "binary") != (self.label_threshold is None):
            raise ValueError("soft labels need a threshold, and binary labels take none")
        if not set(self.readings) <= set(self.shapes):
            raise ValueError("each reading must be that of an input")
        return self

    def reading_of(self, name: str) -> Reading:
        return self.readings.get(name, AS_TAGGED)


class Parameters(MapSettings, frozen=True):
    controls: list[str] = Field(max_length=MAX_CONTROLS)  # their names, sorted
    split: Split
    checkpoint_sha256: Digest | None
    window: tuple[PositiveInt, PositiveInt, PositiveInt] | None
    method: Method = "rao-wu"  # a spec of release 0.1.0 names none

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.controls != sorted(set(self.controls)):
            raise ValueError("the controls must be distinct, and sorted by name")
        required = {LABELS, VALIDATION_MASK, *self.scored}
        if set(self.shapes) - {TRAINING_MASK} != required:
            raise ValueError("there must be one shape for each input")
        return self

    @property
    def scored(self) -> list[str]:
        """The inputs that hold scores: the prediction, then each control."""
        return [PREDICTION, *map(control_input, self.controls)]

    @property
    def bootstrap(self) -> BootstrapSettings:
        return BootstrapSettings(resamples=self.resamples, seed=self.seed, method=self.method)


def describe_shape(shape: Shape) -> str:
    height, width = shape
    return f"{height:,} rows by {width:,} columns"
