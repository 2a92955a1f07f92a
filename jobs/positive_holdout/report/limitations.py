"""What a result does not show. Every report carries these."""

from collections.abc import Iterator

from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.scoring.evaluation import Evaluation
from services.digests import digest_json

_ONE_REVIEWER = "The labels come from a single reviewer, and no second review has checked them."
_OF_LABELS = {
    "ai": (
        "The labels are model-labelled: AI reviews, not human-confirmed truth. Separate AI passes can share "
        "their mistakes, so agreement does not make their errors independent."
    ),
    "human": "The reviewers are declared to be human, and blind to the models. No file can prove it.",
}
_OF_PARTIAL_LABELS = (
    "Recall is measured only where every reviewer marked the target. Such pixels are mostly clear interiors, "
    "and hard surfaces may be missing altogether, so recall can be optimistic.",
    "The labels are partial. Predictions on ignored pixels are unscored, and no full-mask figure is claimed.",
    "The crops were screened for the target, so they are no survey of its prevalence. Do not combine these "
    "rates with those of a negative holdout into one confusion matrix.",
)
_OF_COMPLETE_LABELS = (
    "The labels are declared to be complete, so whatever no reviewer marked is background. A target that "
    "was overlooked counts against a model that finds it.",
    "Pixels that are disputed, marked to be ignored or without data are unscored. They tend to be the hard "
    "ones, so every figure can be optimistic.",
    "Precision, IoU and Dice depend on how much of these crops is the target. They will be lower on ground "
    "where it is rarer.",
)
_OF_METHOD = (
    "Counts are of pixels. A crop with no hit says nothing of recall for whole objects.",
    "Intervals cover the variation among the sampled clusters, not errors in the labels or other regions.",
    "Every acquired candidate, scored or not, stays reserved from training and tuning.",
)


def _copied_reviews(cohort: Cohort) -> Iterator[str]:
    reviewer_of: dict[str, str] = {}
    for review in cohort.reviews:
        drawn = {each.id: each.model_dump_json(exclude={"notes", "decision"}) for each in review.samples}
        first = reviewer_of.setdefault(digest_json(drawn), review.reviewer)
        if first != review.reviewer:
            yield (
                f"{first} and {review.reviewer} marked exactly the same shapes on every crop. "
                "One review may be a copy, and then their agreement shows nothing."
            )


def caveats(cohort: Cohort) -> list[str]:
    """What a reader must know before any figure."""
    found = [_ONE_REVIEWER] if len(cohort.reviews) == 1 else list(_copied_reviews(cohort))
    for role in cohort.protocol.declared_roles:
        found.append(
            f"The predictions of {role} are declared, and were not run here. Nothing shows which model made "
            "them, or that it never saw these crops or their labels."
        )
    return found


def model_caveats(evaluation: Evaluation) -> list[str]:
    """A model that is read wrongly tends to mark everything, which earns a recall of 100%."""
    return [
        f"The model {role} marks every pixel as the target, so its recall shows nothing. "
        "Check whether its output was registered as logits and is in fact probabilities."
        for role, counts in evaluation.sums.items()
        if counts.false_negative_pixels == counts.true_negative_pixels == 0
        and counts.predicted_pv_pixels_in_ignored_region_unscored == counts.ignored_pixels
    ]


def limitations(cohort: Cohort) -> list[str]:
    protocol = cohort.protocol
    return [
        *caveats(cohort),
        *protocol.limits,
        _OF_LABELS[protocol.annotation_schema.reviewer_type],
        *(_OF_COMPLETE_LABELS if protocol.complete_labels else _OF_PARTIAL_LABELS),
        *_OF_METHOD,
        *cohort.report.limitations,
    ]
