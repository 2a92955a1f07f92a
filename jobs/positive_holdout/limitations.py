"""What a result on partial labels does not show. Every report carries these."""

from jobs.positive_holdout.frozen import Cohort

_OF_LABELS = {
    "ai": (
        "The labels are model-labelled: AI reviews, not human-confirmed truth. Separate AI passes can share "
        "their mistakes, so agreement does not make their errors independent."
    ),
    "human": "The reviewers are declared to be human, and blind to the models. No file can prove it.",
}
_OF_METHOD = (
    "Recall is measured only where every reviewer marked the target. Such pixels are mostly clear interiors, "
    "and hard surfaces may be missing altogether, so recall can be optimistic.",
    "The labels are partial. Predictions on ignored pixels are unscored, and no full-mask figure is claimed.",
    "The crops were screened for the target, so they are no survey of its prevalence. Do not combine these "
    "rates with those of a negative holdout into one confusion matrix.",
    "Counts are of pixels. A crop with no hit says nothing of recall for whole arrays or roofs.",
    "Intervals cover the variation among the sampled clusters, not errors in the labels or other regions.",
    "Every acquired candidate, scored or not, stays reserved from training and tuning.",
)


def limitations(cohort: Cohort) -> list[str]:
    protocol = cohort.protocol
    return [
        *protocol.limits,
        _OF_LABELS[protocol.annotation_schema.reviewer_type],
        *_OF_METHOD,
        *cohort.report.limitations,
    ]
