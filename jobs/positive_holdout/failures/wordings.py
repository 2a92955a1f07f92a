"""What the files of curves and slices say in words."""

from jobs.notes import Wording

CURVES_ARE_DESCRIPTIVE = Wording(
    "curves-are-descriptive",
    "The curves are descriptive. Only the registered decision was fixed in advance: a threshold that is "
    "chosen from them has seen this holdout, and needs another to be tested on.",
)
CURVES_ON_PARTIAL_LABELS = Wording(
    "curves-on-partial-labels",
    "The labels are partial. Recall and false alarms are on the pixels that reviewers chose to mark, "
    "which may be the clearer ones, and so is the AUROC.",
)
ONE_AGAINST_THE_REST = Wording(
    "curves-one-against-the-rest",
    "Each class is set against all others, by its own probability. The registered decision is the highest "
    "class and no threshold, so its point need not lie on the curve.",
)
SLICES_ARE_NOT_ADJUSTED = Wording(
    "slices-not-adjusted",
    "Each interval stands alone, with no adjustment for the number of slices, so among many a few will miss "
    "by chance. Slices may differ in more than their column.",
)

# Where the rounding of scores matters.
COARSE_LEVELS = Wording(
    "scores-in-few-levels",
    "Descriptive: many scores tie once rounded. Unrounded, it lies between {low:.3f} and {high:.3f}.",
)
VERDICT_WITHIN_ROUNDING = Wording(
    "verdict-within-rounding", "Descriptive: the rounding of the scores alone could have given this verdict."
)

# Why a figure is null.
NO_SCORES = Wording("no-scores", "Its saved predictions hold decisions, and no probabilities.")
BASELINE_HAS_NO_SCORES = Wording(
    "baseline-has-no-scores", "The baseline's saved predictions hold decisions, and no probabilities."
)
NEEDS_COMPLETE_LABELS = Wording(
    "curve-needs-complete-labels",
    "Precision and calibration depend on the target's share of all pixels, which partial labels do not give.",
)
NO_POSITIVE = Wording("no-positive-pixel", "no pixel is labelled as the target")  # completes NO_ESTIMATE
