"""Blind reviews, schema 1.0, and every check of them that needs no pixels."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal

import shapely
from pydantic import StrictInt

from jobs.formats.crops import Size
from jobs.formats.documents import Document, parse_json
from jobs.formats.snapshot import Name, Sha256
from jobs.positive_holdout.protocol import Decision, No, Protocol, ReviewerType, Yes
from jobs.runtime import Inputs
from services.errors import InputError, JobsError, MismatchError, Problems

Polygon = list[tuple[StrictInt, StrictInt]]

MAX_REVIEWS = 26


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


class Review(Document, frozen=True):
    review_schema_version: Literal["1.0"]
    reviewer: Name
    reviewer_type: ReviewerType
    model_predictions_used: No
    samples: list[ReviewedSample]


def review_file(index: int) -> str:
    return f"review-{chr(ord('a') + index)}.json"


def polygon_fault(polygon: Polygon, size: Size) -> str | None:
    width, height = size
    for x, y in polygon:
        if not (0 <= x < width and 0 <= y < height):
            bounds = f"0..{width - 1}" if width == height else f"0..{width - 1} by 0..{height - 1}"
            return f"vertex [{x}, {y}] is outside {bounds}."
    if len(set(polygon)) < 3:
        return f"has {len(set(polygon))} distinct vertices, and needs three or more."
    shape = shapely.Polygon(polygon)
    if shape.convex_hull.area == 0:
        return "has no area: its vertices lie on one line."
    if not shape.is_valid:
        return f"crosses or touches itself ({shapely.is_valid_reason(shape)}). Split it into simple polygons."
    return None


def _sample_faults(sample: ReviewedSample, protocol: Protocol, where: str) -> Iterator[JobsError]:
    place = f"{where}, sample {sample.id}"
    pinned = protocol.selected_image_sha256.get(sample.id)
    if pinned is None:
        yield InputError(f"{place}: the protocol does not select this id.")
    elif sample.image_sha256 != pinned:
        yield MismatchError(
            f"{place}, image_sha256: is {sample.image_sha256}, but the protocol pins {pinned}."
        )
    if sample.decision not in protocol.annotation_schema.decisions:
        yield InputError(f"{place}, decision: the protocol does not allow {sample.decision!r}.")
    for field, polygons in sample.classes().items():
        if len(polygons) > (limit := protocol.review_limits.polygons):
            yield InputError(
                f"{place}, {field}: {len(polygons)} polygons are over the limit of {limit}, "
                "which the protocol sets as review_limits.polygons."
            )
            continue
        for index, polygon in enumerate(polygons):
            if fault := polygon_fault(polygon, protocol.crop_size):
                yield InputError(f"{place}, {field}[{index}]: {fault}")


def _review_faults(review: Review, protocol: Protocol, where: str) -> Iterator[JobsError]:
    if not review.reviewer.strip():
        yield InputError(f"{where}, reviewer: is blank. Name the reviewer.")
    if review.reviewer_type != (expected := protocol.annotation_schema.reviewer_type):
        yield InputError(
            f"{where}, reviewer_type: is {review.reviewer_type!r}, but the protocol says {expected!r}."
        )
    times = Counter(sample.id for sample in review.samples)
    for crop in protocol.selected_ids:
        if times[crop] != 1:
            yield InputError(f"{where}, sample {crop}: appears {times[crop]} times, and must appear once.")
    vertices = sum(
        len(each) for sample in review.samples for kind in sample.classes().values() for each in kind
    )
    if vertices > (limit := protocol.review_limits.vertices):
        yield InputError(
            f"{where}: {vertices:,} vertices are over the limit of {limit:,}, "
            "which the protocol sets as review_limits.vertices."
        )
        return
    for sample in review.samples:
        yield from _sample_faults(sample, protocol, where)


def _same_reviewers(reviews: Mapping[str, Review], inputs: Inputs) -> Iterator[JobsError]:
    first_by: dict[str, str] = {}
    for name, review in reviews.items():
        folded = unicodedata.normalize("NFKC", review.reviewer).strip().casefold()
        if first_by.setdefault(folded, name) != name:
            yield InputError(
                f"{inputs.where(name)}, reviewer: {review.reviewer!r} also wrote "
                f"{inputs.where(first_by[folded])}. Each review needs a different reviewer."
            )


def read_reviews(inputs: Inputs, names: list[str], protocol: Protocol) -> dict[str, Review]:
    """The reviews by their input names."""
    problems, reviews = Problems(), {}
    if len(names) < 2:
        problems.add(
            InputError(f"A consensus needs two reviews or more, and got {len(names)}. Repeat --review.")
        )
    for name in names:
        with problems.collect():
            where = inputs.where(name)
            reviews[name] = parse_json(inputs.read(name, protocol.review_limits.bytes), Review, where)
            problems.extend(_review_faults(reviews[name], protocol, where))
    problems.extend(_same_reviewers(reviews, inputs))
    problems.raise_any()
    return reviews
