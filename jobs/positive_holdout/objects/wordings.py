"""The sentences that object counts add to a report."""

from jobs.notes import Wording

NEEDS_COMPLETE_LABELS = Wording(
    "objects-need-complete-labels",
    "The labels are not complete, so a predicted object that matches none may be real.",
)
NONE_LABELLED = Wording("no-labelled-object", "No labelled object is scored.")
NONE_PREDICTED = Wording("no-predicted-object", "No predicted object is scored.")
NONE_AT_ALL = Wording("no-object", "No object is scored, labelled or predicted.")

COUNTED_BY_CROP = Wording(
    "objects-counted-by-crop",
    "Objects are counted crop by crop. One that an edge cuts counts in each crop that has a part of it.",
)
WITHOUT_INSTANCES = Wording(
    "review-without-instances",
    "The review by {reviewer} was imported without instances. Each of its polygons counts as one object, "
    "even if it was a part of one, and masks that touch count as one. Import it again to keep its objects.",
)
