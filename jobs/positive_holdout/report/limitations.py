"""What a result does not show. Every report carries these."""

from jobs.notes import Note, Wording
from jobs.positive_holdout import wordings
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.labels.instances import format_imported_without_instances
from jobs.positive_holdout.labels.reviews import import_warnings
from jobs.positive_holdout.labels.schemas import Review
from jobs.positive_holdout.objects.wordings import COUNTED_BY_CROP, WITHOUT_INSTANCES
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.rulings.reporting import ruling_caveats, ruling_limitations
from jobs.positive_holdout.scoring.class_evaluation import ClassEvaluation
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.separation.overlaps import overlap_note
from services.digests import digest_json

_OF_REVIEWERS = {"ai": wordings.AI_REVIEWERS, "human": wordings.HUMAN_REVIEWERS}
_OF_PARTIAL_LABELS = (wordings.CONSENSUS_IS_EASY, wordings.PARTIAL_LABELS, wordings.SCREENED_CROPS)
_OF_COMPLETE_LABELS = (wordings.COMPLETE_LABELS, wordings.UNSCORED_PIXELS, wordings.DEPENDS_ON_PREVALENCE)
_OF_CLASSES = (wordings.UNSCORED_BY_CLASS, wordings.DEPENDS_ON_CLASSES)
_OF_METHOD = (wordings.SAMPLING_ERROR_ONLY, wordings.CANDIDATES_RESERVED)


def limitations(cohort: Cohort) -> list[Note]:
    """All that can be said before a model has run."""
    protocol = cohort.protocol
    of_reviews = import_warnings(cohort.reviews)
    notes = _study_caveats(cohort) + of_reviews
    for text in protocol.limits:
        notes.append(wordings.PROTOCOL_LIMIT(text=text))

    of_reviewers = _OF_REVIEWERS[protocol.annotation_schema.reviewer_type]
    of_counts = COUNTED_BY_CROP if protocol.objects else wordings.PIXELS_NOT_OBJECTS
    of_rulings = ruling_limitations(cohort.report.rulings, protocol)
    for wording in (of_reviewers, *_of_labels(protocol), of_counts, *_OF_METHOD):
        is_overruled = of_rulings and wording == wordings.CONSENSUS_IS_EASY
        if not is_overruled:
            notes.append(wording())
    notes += of_rulings

    # The freeze gives the reviews' warnings too.
    of_freeze = [note for note in cohort.report.limitation_notes() if note not in of_reviews]
    return notes + of_freeze


def _of_labels(protocol: Protocol) -> list[Wording]:
    if protocol.classes:
        of_labels = list(_OF_CLASSES)
    elif protocol.complete_labels:
        of_labels = list(_OF_COMPLETE_LABELS)
    else:
        of_labels = list(_OF_PARTIAL_LABELS)
    if protocol.consensus == "majority":
        of_any_rule = [wording for wording in of_labels if wording != wordings.CONSENSUS_IS_EASY]
        return [wordings.MAJORITY_LABELS, *of_any_rule]
    return of_labels


def caveats(cohort: Cohort) -> list[Note]:
    """The limitations that a reader must know before any figure."""
    notes = _study_caveats(cohort) + import_warnings(cohort.reviews)
    if cohort.report.reference_overlaps:
        notes.append(overlap_note(cohort.report.reference_overlaps))
    return notes


def model_caveats(evaluation: Evaluation) -> list[Note]:
    """A model that is read wrongly tends to mark everything, which earns a recall of 100%."""
    notes = []
    for role, counts in evaluation.sums.items():
        unmarked = counts.false_negative_pixels + counts.true_negative_pixels
        unmarked += counts.ignored_pixels - counts.predicted_pv_pixels_in_ignored_region_unscored
        if unmarked == 0:
            notes.append(wordings.MARKS_EVERYTHING(role=role))

        unpredicted = evaluation.unpredicted_by(role)
        if unpredicted.positive_pixels or unpredicted.background_pixels:
            notes.append(wordings.PREDICTIONS_WITHOUT_DATA(role=role, **unpredicted.model_dump()))
    return notes


def class_caveats(evaluation: ClassEvaluation) -> list[Note]:
    notes = []
    for role, matrix in evaluation.matrices.items():
        if pixels := evaluation.unpredicted_by(role):
            notes.append(wordings.CLASSES_WITHOUT_DATA(role=role, pixels=pixels))
        # Such a class is in this model's mean, with an IoU of 0, and not in that of a model without it.
        by_class = matrix.by_class()
        unlabelled = [name for name in matrix.ious if by_class[name].tp + by_class[name].fn == 0]
        if unlabelled:
            notes.append(wordings.CLASSES_ONLY_PREDICTED(role=role, classes=unlabelled))
    return notes


def _study_caveats(cohort: Cohort) -> list[Note]:
    notes = _copied_reviews(cohort.reviews) + ruling_caveats(cohort.report.rulings)
    if len(cohort.reviews) == 1:
        notes.append(wordings.ONE_REVIEWER())
    for role in cohort.protocol.declared_roles:
        notes.append(wordings.DECLARED_PREDICTIONS(role=role))
    for review in cohort.reviews:
        if cohort.protocol.objects and format_imported_without_instances(review):
            notes.append(WITHOUT_INSTANCES(reviewer=review.reviewer))
    return notes


def _copied_reviews(reviews: list[Review]) -> list[Note]:
    notes = []
    first_to_draw: dict[str, str] = {}
    for review in reviews:
        first = first_to_draw.setdefault(_digest_of_shapes(review), review.reviewer)
        if first != review.reviewer:
            notes.append(wordings.COPIED_REVIEW(first=first, second=review.reviewer))
    return notes


def _digest_of_shapes(review: Review) -> str:
    shapes = {}
    for sample in review.samples:
        shapes[sample.id] = sample.model_dump_json(exclude={"notes", "decision"})
    return digest_json(shapes)
