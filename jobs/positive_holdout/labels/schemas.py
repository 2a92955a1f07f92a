"""A blind review as a file: schema 1.0, and schema 2.0, which rounds nothing."""

from typing import Literal, Self

from pydantic import JsonValue, StrictBool, model_validator

from jobs.formats.documents import Document
from jobs.formats.regions import Rings, Runs, Whole
from jobs.formats.snapshot import Name, Sha256
from jobs.positive_holdout.protocol.schema import Decision, No, ReviewerType, Yes

Polygon = list[tuple[Whole, Whole]]


class ReviewedSample(Document, frozen=True):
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
        return sum(len(polygon) for polygons in self.classes().values() for polygon in polygons)


class Region(Document, frozen=True):
    """The union of polygons and a mask."""

    polygons: list[Rings] = []
    mask: Runs | None = None


class ExactSample(Document, frozen=True):
    id: Name
    image_sha256: Sha256
    full_image_inspected: StrictBool
    decision: Decision
    positive: Region = Region()
    background: Region = Region()
    ignore: Region = Region()  # it wins over the other two
    notes: str = ""

    @model_validator(mode="after")
    def _check_inspected(self) -> Self:
        if not self.full_image_inspected and self.decision != "defer":
            raise ValueError("full_image_inspected must be true, unless the decision is 'defer'")
        return self

    def regions(self) -> dict[str, Region]:
        return {"positive": self.positive, "background": self.background, "ignore": self.ignore}

    @property
    def vertices(self) -> int:
        return sum(len(ring) for each in self.regions().values() for rings in each.polygons for ring in rings)


class _Attested(Document, frozen=True):
    review_schema_version: Literal["1.0", "2.0"]
    reviewer: Name
    reviewer_type: ReviewerType
    model_predictions_used: No


class PixelReview(_Attested, frozen=True):
    """Schema 1.0."""

    samples: list[ReviewedSample]


class ExactReview(_Attested, frozen=True):
    """Schema 2.0."""

    imported_from: JsonValue = None
    samples: list[ExactSample]


Review = PixelReview | ExactReview
Sample = ReviewedSample | ExactSample
