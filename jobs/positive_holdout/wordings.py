"""What the result files of a freeze and of an evaluation say in words."""

from jobs.notes import Wording

# How a review's polygons became pixels, under review schemas 1.0 and 2.0.
OUTLINE_RULE = Wording(
    "rasterised-with-outline",
    "A vertex is a pixel's index, and the outline belongs to the polygon (ImageDraw.polygon).",
)
CENTRE_RULE = Wording(
    "rasterised-by-centres",
    "Whole numbers are pixel corners, and a polygon has the pixels whose centres it holds (rasterio).",
)

# Why a crop was deferred.
DEFERRED_BY = Wording("deferred-by-reviewer", "Deferred by {reviewers:join and }.")
TOO_FEW_PIXELS = Wording(
    "too-few-consensus-pixels", "{pixels:,} consensus pixels, under the minimum of {minimum:,}."
)

# What a freeze could not establish.
NO_REFERENCE = Wording(
    "no-reference-snapshot",
    "The protocol names no reference snapshot, so leakage from training was not checked.",
)
NO_BUFFER = Wording(
    "no-reference-buffer",
    "The protocol requires no distance from the references, so a crop may adjoin or overlap one.",
)
NO_PRIOR = Wording(
    "no-prior-holdout", "The protocol pins no prior holdout, so the selection was not checked against one."
)
NO_ACQUISITION_RECORD = Wording(
    "no-acquisition-record",
    "The protocol pins no acquisition record, so how the candidates were chosen is unchecked.",
)
REPEATED_IMAGES = Wording(
    "repeated-crop-images",
    "{crops:,} of the selected crops repeat the image of another, and each counts again.",
)
OVERLAPS_REFERENCE = Wording(
    "crops-overlap-reference",
    "A reference's images overlap {crops:,} of the selected crops, so a model may have seen that ground. "
    "The largest overlap is {share:percent} of {crop}, most of it in {record}.",
)
CROPS_OVERLAP = Wording(
    "crops-overlap-one-another",
    "{crops:,} of the selected crops, such as {first}, overlap another. The ground that they share counts "
    "for each, and the intervals are too narrow if they lie in different clusters.",
)

# Words that are not this program's: a limit in the protocol, or one that another program's freeze states.
PROTOCOL_LIMIT = Wording("protocol-limit", "{text}")
OTHER_FREEZE_LIMITATION = Wording("other-freeze-limitation", "{text}")

# What a reader must know before any figure.
ONE_REVIEWER = Wording(
    "single-reviewer-labels", "The labels come from a single reviewer, and no second review has checked them."
)
COPIED_REVIEW = Wording(
    "identical-reviews",
    "{first} and {second} marked exactly the same shapes on every crop. "
    "One review may be a copy, and then their agreement shows nothing.",
)
DECLARED_PREDICTIONS = Wording(
    "declared-predictions",
    "The predictions of {role} are declared, and were not run here. Nothing shows which model made "
    "them, or that it never saw these crops or their labels.",
)
MARKS_EVERYTHING = Wording(
    "model-marks-every-pixel",
    "The model {role} marks every pixel as the target, so its recall shows nothing. "
    "Check whether its output was registered as logits and is in fact probabilities.",
)
PREDICTIONS_WITHOUT_DATA = Wording(
    "predictions-without-data",
    "The predictions of {role} have no data on {positive_pixels:,} positive and {background_pixels:,} "
    "background pixels. Those are scored for no model. If they are the hard ones, the figures are "
    "optimistic.",
)

# The limits of the labels, by who made them.
AI_REVIEWERS = Wording(
    "ai-reviews",
    "The labels are model-labelled: AI reviews, not human-confirmed truth. Separate AI passes can share "
    "their mistakes, so agreement does not make their errors independent.",
)
HUMAN_REVIEWERS = Wording(
    "human-reviews-declared",
    "The reviewers are declared to be human, and blind to the models. No file can prove it.",
)

# The limits of partial labels.
CONSENSUS_IS_EASY = Wording(
    "recall-on-consensus-only",
    "Recall is measured only where every reviewer marked the target. Such pixels are mostly clear interiors, "
    "and what is hard to label may be missing altogether, so recall can be optimistic.",
)
PARTIAL_LABELS = Wording(
    "partial-pixel-labels",
    "The labels are partial. Predictions on ignored pixels are unscored, and no full-mask figure is claimed.",
)
SCREENED_CROPS = Wording(
    "screened-crops",
    "The crops were screened for the target, so they are no survey of its prevalence. Do not combine these "
    "rates with those of a negative holdout into one confusion matrix.",
)

# The limits of complete labels.
COMPLETE_LABELS = Wording(
    "complete-pixel-labels",
    "The labels are declared to be complete, so whatever no reviewer marked is background. A target that "
    "was overlooked counts against a model that finds it.",
)
UNSCORED_PIXELS = Wording(
    "hard-pixels-unscored",
    "Pixels that are disputed, marked to be ignored or without data are unscored. They tend to be the hard "
    "ones, so every figure can be optimistic.",
)
DEPENDS_ON_PREVALENCE = Wording(
    "rates-depend-on-target-share",
    "Precision, IoU and Dice depend on how much of these crops is the target. They will be lower on ground "
    "where it is rarer.",
)

# The limits of a majority's labels, and of classes.
MAJORITY_LABELS = Wording(
    "majority-labels",
    "A pixel is scored where more than half of the reviewers agree. The others may have been right, and "
    "pixels with no majority tend to be the hard ones, so every figure can be optimistic.",
)
UNSCORED_BY_CLASS = Wording(
    "pixels-without-class-unscored",
    "Pixels that are disputed, unlabelled, marked to be ignored or without data are unscored, and no "
    "prediction on them counts against a model. So every figure can be optimistic.",
)
DEPENDS_ON_CLASSES = Wording(
    "mean-iou-depends-on-classes",
    "The mean IoU weighs each class alike, the background too, and leaves out a class that is neither "
    "labelled nor predicted. A class's precision, IoU and Dice will be lower on ground where it is rarer.",
)
CLASSES_WITHOUT_DATA = Wording(
    "class-predictions-without-data",
    "The predictions of {role} have no data, or the value 255, on {pixels:,} labelled pixels. Those are "
    "scored for no model. If they are the hard ones, the figures are optimistic.",
)
CLASSES_ONLY_PREDICTED = Wording(
    "classes-only-predicted",
    "The model {role} predicts classes that no scored pixel is labelled as: {classes:some}. Each enters its "
    "mean IoU with 0, and is left out for a model that never predicts it.",
)
RARE_CLASSES = Wording(
    "mean-iou-of-rare-classes",
    "Descriptive: these classes of the mean rest on fewer than {needed} clusters: {classes:some}.",
)

# The limits of the method.
PIXELS_NOT_OBJECTS = Wording(
    "pixels-not-objects", "Counts are of pixels. A crop with no hit says nothing of recall for whole objects."
)
SAMPLING_ERROR_ONLY = Wording(
    "intervals-cover-clusters-only",
    "Intervals cover the variation among the sampled clusters, not errors in the labels or other regions.",
)
CANDIDATES_RESERVED = Wording(
    "candidates-stay-reserved",
    "Every acquired candidate, scored or not, stays reserved from training and tuning.",
)

# How the intervals were made, by the protocol's method.
KORN_GRAUBARD = Wording(
    "rate-intervals-korn-graubard",
    "The method is korn-graubard, which is made for rates near 0% and 100%. Their limits are beta quantiles "
    "at the effective sample size that a jackknife over the clusters gives. Each limit allows for one more "
    "small cluster at its own end, since a few clusters often hold most of the errors. A difference is "
    "paired on the same clusters. No limit depends on the seed.",
)
RAO_WU = Wording(
    "rate-intervals-rao-wu",
    "The method is rao-wu: the estimate ± t × the standard error of {resamples:,} resamples of whole "
    "clusters (seed {seed}). A difference is paired on the same resamples. Near 0% or 100% such an interval "
    "holds the truth less often than it claims.",
)
PERCENTILE = Wording(
    "rate-intervals-percentile",
    "The method is percentile: the middle 95% of {resamples:,} resamples of whole clusters (seed {seed}). "
    "A difference is paired on the same resamples. With few clusters, or near 0% or 100%, such an interval "
    "holds the truth less often than it claims.",
)

# Why a figure is null.
NO_TARGET = Wording("no-target-pixel", "There is no consensus target pixel.")
NO_BACKGROUND = Wording("no-background-pixel", "There is no confirmed background pixel.")
NOTHING_PREDICTED = Wording("no-predicted-pixel", "No scored pixel is predicted to be the target.")
NO_TARGET_OR_PREDICTION = Wording(
    "no-target-or-predicted-pixel", "No scored pixel is the target, or is predicted to be."
)
EMPTY_DENOMINATOR = Wording("no-pixel-in-denominator", "No scored pixel counts towards its denominator.")
NOTHING_SCORED = Wording("no-scored-pixel", "No pixel is scored.")
NOTHING_MARKED = Wording("no-marked-pixel", "No reviewer marked a pixel.")
UNDEFINED_EITHER_WAY = Wording("undefined-either-way", "It is undefined, however the disputed pixels go.")
HIGHEST_CLASS_WINS = Wording("highest-class-wins", "With classes, a pixel has that of the highest channel.")
ONE_REVIEW = Wording("one-review", "There is one review, so nothing is disputed.")
ONE_MODEL = Wording("one-model", "There is one model.")
NO_MODEL_RUN = Wording("no-model-run", "No model was run here.")
