"""Keeps the objects that a reviewer drew apart in an imported review, and tells which reviews have them."""

from collections.abc import Iterator, Sequence

from jobs.formats.annotations.instances import instances_of
from jobs.formats.annotations.layering import Area
from jobs.formats.annotations.placing import Mark
from jobs.formats.crops import Size
from jobs.positive_holdout.labels.schemas import Drawing, ExactReview, Region, Review
from services.errors import InputError, JobsError

INSTANCES_KEPT = "instances_kept"  # a key of `imported_from`


def region_with_instances(area: Area, marks: Sequence[Mark], size: Size) -> Region:
    """`marks` are those of the target, or of the class, that came to this area."""
    instances = []
    for instance in instances_of(marks, area, size):
        instances.append(Drawing(polygons=instance.polygons, mask=instance.runs))
    return Region(polygons=area.polygons, mask=area.runs, instances=instances)


def format_imported_without_instances(review: Review) -> str | None:
    """The export's format, if release 0.1.0 imported the review."""
    if not isinstance(review, ExactReview) or not isinstance(review.imported_from, dict):
        return None
    record = review.imported_from
    if "format" not in record or record.get(INSTANCES_KEPT):
        return None
    return str(record["format"])


def lost_instance_faults(review: Review, where: str) -> Iterator[JobsError]:
    """Release 0.1.0 kept polygons apart, but joined all of a crop's run-length masks and brush strokes."""
    if format_imported_without_instances(review) in (None, "masks"):
        return
    assert isinstance(review, ExactReview)
    for sample in review.samples:
        if sample.positive.mask:
            yield InputError(
                f"{where}, sample {sample.id}: release 0.1.0 joined its shapes into one mask, so objects "
                "that touch would count as one. Make the review again with `holdout-jobs import review`."
            )
            return
