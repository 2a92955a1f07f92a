"""The file format of a blind review.

In schema 1.0 a polygon's vertices are pixel indices. Schema 2.0 rounds nothing: it has exact vertices, holes,
masks, and areas to ignore. Schema 2.1 is 2.0 with more keys, and turns a polygon into the same pixels.
"""

from typing import Literal, Self

from pydantic import Field, JsonValue, StrictBool, model_validator

from jobs.formats.classes import Classes
from jobs.formats.documents import Document
from jobs.formats.regions import Rings, Runs, Whole
from jobs.formats.snapshot import Name, Sha256
from jobs.positive_holdout.protocol.schema import Decision, No, ReviewerType, Yes

Polygon = list[tuple[Whole, Whole]]


class ReviewedSample(Document, frozen=True):
    """One crop in schema 1.0."""

    id: Name
    image_sha256: Sha256
    full_image_inspected: Yes
    decision: Decision
    positive_polygons: list[Polygon]
    background_polygons: list[Polygon]
    notes: str

    def classes(self) -> dict[str, list[Polygon]]:
        return {"positive_polygons": self.positive_polygons, "background_polygons": self.background_polygons}

    @property
    def vertices(self) -> int:
        polygons = self.positive_polygons + self.background_polygons
        return sum(len(polygon) for polygon in polygons)


class Drawing(Document, frozen=True):
    """The union of polygons and a mask."""

    polygons: list[Rings] = []
    mask: Runs | None = None

    @property
    def vertices(self) -> int:
        count = 0
        for rings in self.polygons:
            count += sum(len(ring) for ring in rings)
        return count


class Region(Drawing, frozen=True):
    """Instances say which of its pixels are one object, and add none. Without them each polygon is one."""

    instances: list[Drawing] = Field(default=[], exclude_if=lambda instances: not instances)


class ExactSample(Document, frozen=True):
    """One crop in schema 2.0."""

    id: Name
    image_sha256: Sha256
    full_image_inspected: StrictBool
    decision: Decision
    positive: Region = Region()
    background: Region = Region()
    # By name, in place of those two. It is dumped only where it is used, so other shards keep their keys.
    classes: dict[str, Region] = Field(default={}, exclude_if=lambda regions: not regions)
    ignore: Region = Region()  # it wins over the others
    notes: str = ""

    @model_validator(mode="after")
    def _check_inspected(self) -> Self:
        if not self.full_image_inspected and self.decision != "defer":
            raise ValueError("full_image_inspected must be true, unless the decision is 'defer'")
        return self

    def regions(self) -> dict[str, Region]:
        """By their places in the sample."""
        regions = {"positive": self.positive, "background": self.background, "ignore": self.ignore}
        for name, region in self.classes.items():
            regions[f"classes.{name}"] = region
        return regions

    @property
    def vertices(self) -> int:
        count = 0
        for region in self.regions().values():
            of_instances = sum(instance.vertices for instance in region.instances)
            count += max(region.vertices, of_instances)  # the instances repeat the region's polygons
        return count

    @property
    def has_instances(self) -> bool:
        return any(region.instances for region in self.regions().values())


class _Attested(Document, frozen=True):
    """Who made a review, and that they saw no prediction."""

    review_schema_version: Literal["1.0", "2.0", "2.1"]
    reviewer: Name
    reviewer_type: ReviewerType
    model_predictions_used: No


class PixelReview(_Attested, frozen=True):
    """Schema 1.0."""

    samples: list[ReviewedSample]


class ExactReview(_Attested, frozen=True):
    """Schemas 2.0 and 2.1."""

    imported_from: JsonValue = None
    classes: Classes | None = None
    samples: list[ExactSample]

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if self.classes and self.review_schema_version == "2.0":
            raise ValueError('review_schema_version is "2.0", which has no classes. Make it "2.1"')
        for sample in self.samples:
            for name in sample.classes:
                if name not in (self.classes or {}):
                    raise ValueError(f"sample {sample.id} has the class {name[:100]!r}, which classes lacks")
            has_one_target = sample.positive != Region() or sample.background != Region()
            if self.classes and has_one_target:
                raise ValueError(f"sample {sample.id} has positive or background. Put them under its classes")
        return self

    @model_validator(mode="after")
    def _check_instances(self) -> Self:
        has_instances = any(sample.has_instances for sample in self.samples)
        if has_instances and self.review_schema_version == "2.0":
            raise ValueError('review_schema_version is "2.0", which has no instances. Make it "2.1"')
        return self


Review = PixelReview | ExactReview
Sample = ReviewedSample | ExactSample
