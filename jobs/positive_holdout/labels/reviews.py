"""Reading blind reviews, and checking them against the protocol."""

from collections import Counter
from collections.abc import Iterator, Mapping

import shapely

from jobs.formats.crops import Size
from jobs.formats.documents import load_json, validate
from jobs.formats.regions import Rings, runs_fault
from jobs.formats.snapshot import name_key
from jobs.positive_holdout.labels.consensus import marks_of
from jobs.positive_holdout.labels.schemas import (
    ExactReview,
    ExactSample,
    PixelReview,
    Polygon,
    Review,
    Sample,
)
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs
from services.errors import InputError, JobsError, MismatchError, Problems

MAX_REVIEWS = 26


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


def _rings_fault(rings: Rings) -> str | None:
    if min((len(set(ring)) for ring in rings), default=0) < 3:
        return "its outline and each hole need three distinct vertices or more."
    shape = shapely.Polygon(rings[0], rings[1:])
    return None if shape.is_valid else f"is no valid polygon ({shapely.is_valid_reason(shape)}). Redraw it."


def _shape_faults(sample: Sample, protocol: Protocol) -> Iterator[tuple[str, str | None]]:
    """Each place in the sample, with its fault if it has one."""
    size, limit = protocol.crop_size, protocol.limits_of_a_review.polygons
    classes: list[tuple[str, int, Iterator[str | None]]] = []
    if isinstance(sample, ExactSample):
        for name, region in sample.regions().items():
            yield f"{name}.mask", runs_fault(region.mask, size)
            classes.append((f"{name}.polygons", len(region.polygons), map(_rings_fault, region.polygons)))
    else:
        for name, polygons in sample.classes().items():
            classes.append((name, len(polygons), (polygon_fault(each, size) for each in polygons)))
    for name, count, faults in classes:
        if count > limit:
            setting = "which the protocol sets as review_limits.polygons"
            yield name, f"{count} polygons are over the limit of {limit}, {setting}."
        else:
            yield from ((f"{name}[{index}]", fault) for index, fault in enumerate(faults))


def _sample_faults(sample: Sample, protocol: Protocol, where: str) -> Iterator[JobsError]:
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
    for field, fault in _shape_faults(sample, protocol):
        if fault:
            yield InputError(f"{place}, {field}: {fault}")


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
    vertices = sum(sample.vertices for sample in review.samples)
    if vertices > (limit := protocol.limits_of_a_review.vertices):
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
        if (first := first_by.setdefault(name_key(review.reviewer), name)) != name:
            yield InputError(
                f"{inputs.where(name)}, reviewer: {review.reviewer!r} also wrote "
                f"{inputs.where(first)}. Each review needs a different reviewer."
            )


def _read_review(inputs: Inputs, name: str, protocol: Protocol) -> Review:
    where, expected = inputs.where(name), protocol.annotation_schema.review_schema_version
    document = load_json(inputs.read(name, protocol.limits_of_a_review.bytes), where)
    version = document.get("review_schema_version") if isinstance(document, dict) else None
    if version is None:
        raise InputError(
            f"{where}: has no review_schema_version, so it is no review. "
            "`holdout-jobs import review` makes one from an annotation tool's export."
        )
    if version != expected:  # the two schemas turn a polygon into different pixels
        found = f"review_schema_version: is {str(version)[:40]!r}"
        raise InputError(f"{where}, {found}, but the protocol registered the text {expected!r}.")
    if version == "1.0":
        return validate(document, PixelReview, where)
    review = validate(document, ExactReview, where)  # an import covers the snapshot, selected or not
    selected = [sample for sample in review.samples if sample.id in protocol.selected_image_sha256]
    return review.model_copy(update={"samples": selected})


def read_reviews(inputs: Inputs, names: list[str], protocol: Protocol) -> dict[str, Review]:
    """The reviews by their input names."""
    problems, reviews = Problems(), {}
    if len(names) < (1 if protocol.single_reviewer else 2):
        fix = "Repeat --review, or register a protocol with --single-reviewer"
        problems.add(InputError(f"A consensus needs two reviews or more, and got {len(names)}. {fix}."))
    for name in names:
        with problems.collect():
            reviews[name] = _read_review(inputs, name, protocol)
            problems.extend(_review_faults(reviews[name], protocol, inputs.where(name)))
    problems.extend(_same_reviewers(reviews, inputs))
    if problems:  # the shards that find overlaps will not run, and one pass should mend everything
        for name, review in reviews.items():
            for sample in review.samples:
                if not any(fault for _, fault in _shape_faults(sample, protocol)):
                    with problems.collect():
                        marks_of(sample, protocol.crop_size, inputs.where(name), complete=False)
    problems.raise_any()
    return reviews
