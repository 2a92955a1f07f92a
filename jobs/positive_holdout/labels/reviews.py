"""Reads blind reviews, and checks them against the protocol."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from string import ascii_lowercase

from jobs.formats.documents import load_json, validate
from jobs.formats.snapshot import name_key
from jobs.formats.transformations import warnings_of_import
from jobs.notes import Note
from jobs.positive_holdout.labels.class_checks import class_faults
from jobs.positive_holdout.labels.consensus import marks_of
from jobs.positive_holdout.labels.instances import lost_instance_faults
from jobs.positive_holdout.labels.schemas import ExactReview, PixelReview, Review, Sample
from jobs.positive_holdout.labels.shape_checks import shape_faults
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.runtime import Inputs
from services.errors import InputError, JobsError, MismatchError, Problems

MAX_REVIEWS = len(ascii_lowercase)

# By the schema that a protocol registers: those that turn a polygon into the same pixels.
_READ_AS = {"1.0": ("1.0",), "2.0": ("2.0", "2.1")}


def review_file(index: int) -> str:
    """`review-a.json` for the first review, and so on."""
    letter = chr(ord("a") + index)
    return f"review-{letter}.json"


def read_reviews(inputs: Inputs, names: list[str], protocol: Protocol) -> dict[str, Review]:
    """The reviews by their input names."""
    problems = Problems()
    needed = 1 if protocol.single_reviewer else 2
    if len(names) < needed:
        fix = "Repeat --review, or register a protocol with --single-reviewer"
        problems.add(InputError(f"A consensus needs two reviews or more, and got {len(names)}. {fix}."))

    reviews = {}
    for name in names:
        with problems.collect():
            review = _read_review(inputs, name, protocol)
            reviews[name] = review
            problems.extend(_review_faults(review, protocol, inputs.where(name)))
    problems.extend(_same_reviewers(reviews, inputs))

    # The shards that find pixels marked as both classes will not run, and one pass should mend everything.
    if problems:
        for name, review in reviews.items():
            problems.extend(_double_markings(review, protocol, inputs.where(name)))
    problems.raise_any()
    return reviews


def import_warnings(reviews: Iterable[Review]) -> list[Note]:
    """Each warning that labels may lie off their crops. It comes from the reviews, not from PROJ."""
    notes = []
    for index, review in enumerate(reviews):
        if isinstance(review, ExactReview):
            notes += warnings_of_import(review.imported_from, review_file(index))
    return list(dict.fromkeys(notes))


def _read_review(inputs: Inputs, name: str, protocol: Protocol) -> Review:
    where = inputs.where(name)
    data = inputs.read(name, protocol.limits_of_a_review.bytes)
    document = load_json(data, where)

    version = None
    if isinstance(document, dict):
        version = document.get("review_schema_version")
    if version is None:
        raise InputError(
            f"{where}: has no review_schema_version, so it is no review. "
            "`holdout-jobs import review` makes one from an annotation tool's export."
        )
    expected = protocol.annotation_schema.review_schema_version
    if version not in _READ_AS[expected]:
        raise InputError(
            f"{where}, review_schema_version: is {str(version)[:40]!r}, "
            f"but the protocol registered the text {expected!r}."
        )
    if version == "1.0":
        return validate(document, PixelReview, where)

    # An import covers the whole snapshot, of which the protocol may select a part.
    review = validate(document, ExactReview, where)
    selected = [sample for sample in review.samples if sample.id in protocol.selected_image_sha256]
    return review.model_copy(update={"samples": selected})


def _review_faults(review: Review, protocol: Protocol, where: str) -> Iterator[JobsError]:
    if not review.reviewer.strip():
        yield InputError(f"{where}, reviewer: is blank. Name the reviewer.")
    expected = protocol.annotation_schema.reviewer_type
    if review.reviewer_type != expected:
        yield InputError(
            f"{where}, reviewer_type: is {review.reviewer_type!r}, but the protocol says {expected!r}."
        )

    classes = review.classes if isinstance(review, ExactReview) else None
    yield from class_faults(classes, protocol.classes, where)
    if protocol.objects:
        yield from lost_instance_faults(review, where)

    appearances = Counter(sample.id for sample in review.samples)
    for crop in protocol.selected_ids:
        times = appearances[crop]
        if times != 1:
            yield InputError(f"{where}, sample {crop}: appears {times} times, and must appear once.")

    vertices = sum(sample.vertices for sample in review.samples)
    limit = protocol.limits_of_a_review.vertices
    if vertices > limit:
        yield InputError(
            f"{where}: {vertices:,} vertices are over the limit of {limit:,}, "
            "which the protocol sets as review_limits.vertices."
        )
        return
    for sample in review.samples:
        yield from _sample_faults(sample, protocol, where)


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
    for fault in shape_faults(sample, protocol):
        yield InputError(f"{place}, {fault}")


def _same_reviewers(reviews: Mapping[str, Review], inputs: Inputs) -> Iterator[JobsError]:
    first_by_reviewer: dict[str, str] = {}
    for name, review in reviews.items():
        reviewer = name_key(review.reviewer)
        first = first_by_reviewer.setdefault(reviewer, name)
        if first != name:
            yield InputError(
                f"{inputs.where(name)}, reviewer: {review.reviewer!r} also wrote "
                f"{inputs.where(first)}. Each review needs a different reviewer."
            )


def _double_markings(review: Review, protocol: Protocol, where: str) -> Iterator[JobsError]:
    for sample in review.samples:
        if shape_faults(sample, protocol):  # it cannot be drawn
            continue
        try:
            marks_of(sample, protocol.size_of(sample.id), where, complete=False)
        except InputError as error:
            yield error
