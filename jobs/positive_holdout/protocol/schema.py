"""The registered protocol: all that is fixed about a study before any model sees a crop.

Schema 2.0 is 1.0 with more keys. Each of those is declared with `needs_schema_2`.
"""

import math
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, StrictBool, field_validator, model_validator

from jobs.formats.bands import KeptBands
from jobs.formats.classes import Classes
from jobs.formats.crops import MAX_CROP_SIDE, Size
from jobs.formats.documents import Document, parse_json
from jobs.formats.regions import Whole
from jobs.formats.schema_2 import needs_schema_2
from jobs.formats.snapshot import Name, Sha256
from jobs.inference.model import ModelEntry
from jobs.inference.spec import COCO, SAVED, TORCH, Description, gives_scores
from jobs.inference.windows import Window
from jobs.positive_holdout.protocol.adjudication import Adjudication
from jobs.positive_holdout.protocol.agreement import check_keys_agree
from jobs.positive_holdout.protocol.design import RegisteredDesign
from jobs.positive_holdout.protocol.objects import ObjectRules
from jobs.positive_holdout.protocol.review_limits import ReviewLimits
from jobs.positive_holdout.protocol.roles import Role, baseline_first, headline_among
from jobs.positive_holdout.protocol.slices import MAX_COLUMNS, Slice
from jobs.runtime import Inputs
from jobs.stats import BootstrapSettings, Method
from jobs.stats.settings import MAX_RESAMPLES, MAX_SEED

MAX_PROTOCOL_BYTES = 64 << 20
MAX_MODELS = 32
BUFFER_METRES = 5000
GSD_TOLERANCE = 0.02  # a map's scale drifts across a region

DECLARATIONS = (
    "frozen_before_predictions",
    "model_predictions_used_for_labels",
    "human_review_claimed",
    "training_use_allowed",
)


def default_buffer(gsd_m: float, crop_size: Size) -> float:
    return BUFFER_METRES + gsd_m * math.hypot(*crop_size)


def _attested(expected: bool) -> AfterValidator:
    def check(value: bool) -> bool:
        if value is not expected:
            raise ValueError(f"must be {str(expected).lower()}, or this is no blind holdout")
        return value

    return AfterValidator(check)


Yes = Annotated[StrictBool, _attested(True)]
No = Annotated[StrictBool, _attested(False)]
Side = Annotated[int, Field(gt=0, le=MAX_CROP_SIDE)]
ReviewerType = Literal["ai", "human"]
Decision = Literal["approve-positive", "defer"]
Consensus = Literal["unanimous", "majority"]


class AnnotationSchema(Document, frozen=True):
    review_schema_version: Literal["1.0", "2.0"]
    reviewer_type: ReviewerType
    decisions: list[Decision] = ["approve-positive", "defer"]
    sample_fields: JsonValue = None


class Bootstrap(Document, frozen=True):
    cluster: Literal["spatial_group", "id"] = "spatial_group"
    resamples: int = Field(default=2000, ge=2, le=MAX_RESAMPLES)
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    method: Method = "rao-wu"  # what a protocol that names none has always meant

    @property
    def settings(self) -> BootstrapSettings:
        return BootstrapSettings(resamples=self.resamples, seed=self.seed, method=self.method)


class Protocol(Document, frozen=True, extra="allow"):
    schema_version: Literal["1.0", "2.0"]
    purpose: Name
    dataset_version: Name
    target: Name | None = None
    classes: Classes | None = needs_schema_2(None)  # each one's value in a mask

    candidate_dataset_fingerprint: Sha256
    acquisition_protocol_sha256: Sha256 | None = None
    negative_holdout_dataset_fingerprint: Sha256 | None = None
    reference_dataset_fingerprints: list[Sha256]
    coordinate_sha256: dict[Sha256, Sha256 | None] = {}  # by fingerprint, which leaves the centres out
    selected_ids: list[Name] = Field(min_length=1)
    selected_image_sha256: dict[str, Sha256]
    checkpoint_sha256: dict[Role, Sha256] = Field(min_length=1, max_length=MAX_MODELS)
    models: dict[str, ModelEntry] = {}

    threshold: float = Field(gt=0, lt=1)
    minimum_positive_pixels: Whole = Field(ge=0)
    minimum_positive_area_m2: float | None = None
    crop_size: tuple[Side, Side] = (320, 320)  # width, height
    other_crop_sizes: dict[str, tuple[Side, Side]] = needs_schema_2({})  # by id, for crops of another size
    gsd_m: float = Field(default=0.1, gt=0)
    gsd_tolerance: float = Field(default=GSD_TOLERANCE, ge=0, le=1)
    crs: str | list[str] = "EPSG:25832"
    minimum_reference_distance_m: float | None = Field(default=None, ge=0)
    batch_size: int = Field(default=2, gt=0, le=256)
    window: Window | None = needs_schema_2(None)
    bands: KeptBands | None = needs_schema_2(None)  # as the snapshot declares them
    objects: ObjectRules | None = needs_schema_2(None)
    bootstrap: Bootstrap = Bootstrap()
    curves: StrictBool = needs_schema_2(False)
    slices: dict[Name, Annotated[list[Slice], Field(min_length=1)]] = needs_schema_2(
        {}, max_length=MAX_COLUMNS
    )
    design: RegisteredDesign | None = needs_schema_2(None)

    annotation_schema: AnnotationSchema
    complete_labels: StrictBool = False
    single_reviewer: StrictBool = False
    consensus: Consensus = needs_schema_2("unanimous")
    adjudication: Adjudication | None = needs_schema_2(None)
    annotation_license: Name = "Apache-2.0"
    review_limits: ReviewLimits = ReviewLimits()

    frozen_before_predictions: Yes
    model_predictions_used_for_labels: No
    human_review_claimed: StrictBool
    training_use_allowed: No
    limits: list[str] = []

    @classmethod
    def is_prose(cls, key: str) -> bool:
        return key.endswith("_policy")

    @field_validator("limits", mode="before")
    @classmethod
    def _one_limit_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        check_keys_agree(self)
        return self

    @property
    def interval_method(self) -> str:
        return "stratified" if self.design else self.bootstrap.method

    @property
    def class_values(self) -> tuple[int, ...] | None:
        """In rising order."""
        return tuple(self.classes.values()) if self.classes else None

    def size_of(self, crop: str) -> Size:
        return self.other_crop_sizes.get(crop, self.crop_size)

    @property
    def crop_sizes(self) -> list[Size]:
        """Each size once."""
        return sorted({self.crop_size, *self.other_crop_sizes.values()})

    @property
    def systems(self) -> list[str]:
        return [self.crs] if isinstance(self.crs, str) else self.crs

    @cached_property
    def limits_of_a_review(self) -> ReviewLimits:
        """Those of schema 2.0 grow with the crops, except where the protocol sets them."""
        if self.annotation_schema.review_schema_version == "1.0":
            return self.review_limits
        return self.review_limits.grown_for(len(self.selected_ids), self.crop_sizes)

    def format_of(self, role: str) -> str:
        entry = self.models.get(role)
        return entry.format if entry else TORCH

    @property
    def declared_roles(self) -> list[str]:
        return [role for role in self.roles if self.format_of(role) in (SAVED, COCO)]

    @property
    def roles_with_scores(self) -> list[str]:
        return [role for role in self.roles if gives_scores(self.models.get(role))]

    @property
    def roles_assumed_to_give_logits(self) -> list[str]:
        roles = []
        for role, entry in self.models.items():
            if isinstance(entry, Description) and entry.assumes_logits:
                roles.append(role)
        return roles

    @property
    def roles(self) -> list[str]:
        return baseline_first(list(self.checkpoint_sha256))

    @property
    def headline_role(self) -> str:
        return headline_among(self.roles)

    @property
    def buffer_metres(self) -> float:
        if self.minimum_reference_distance_m is not None:
            return self.minimum_reference_distance_m
        return max(default_buffer(self.gsd_m, size) for size in self.crop_sizes)

    @property
    def prose(self) -> dict[str, JsonValue]:
        """The policies and other free text, which the report quotes."""
        prose = dict(self.model_extra or {})
        if self.annotation_schema.sample_fields:
            prose["sample_fields"] = self.annotation_schema.sample_fields
        return prose


def read_protocol(inputs: Inputs, name: str) -> Protocol:
    data = inputs.read(name, MAX_PROTOCOL_BYTES)
    return parse_json(data, Protocol, inputs.where(name))
