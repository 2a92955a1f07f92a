"""The sentences of a ranking's result files."""

from jobs.notes import Wording

# The answer.
CLEAR_WINNER = Wording(
    "ranking-clear-winner",
    "{model} ranks first of {models} models on these segments, with a pooled ROC AUC of {roc_auc:.4f}, "
    "and is clearly ahead of every other.",
)
OPEN_CONTEST = Wording(
    "ranking-open-contest",
    "{model} has the highest pooled ROC AUC of {models} models, {roc_auc:.4f}, but these segments do not "
    "rule out that the best is another: {rivals:some}.",
)
LONE_MODEL = Wording(
    "ranking-lone-model",
    "{model} has a pooled ROC AUC of {roc_auc:.4f}. No other model has every segment, so none is compared.",
)
NONE_POOLED = Wording(
    "ranking-none-pooled", "There is no pooled ranking, because no model has a prediction for every segment."
)
NO_AUC = Wording("ranking-no-auc", "There is no ranking, because the scored pixels hold no {missing}.")

# Limitations.
THESE_SEGMENTS = Wording(
    "ranking-these-segments",
    "The intervals and the ranges of ranks speak for these segments, and not for new ones. They allow for "
    "which tiles were labelled, and not for how segments, scrolls or trainings differ.",
)
WINNER_FLATTERED = Wording(
    "ranking-winner-flattered",
    "The winner's score is flattered by being chosen on these same pixels, and its own interval does not "
    "allow for that. For a figure to quote, score it on a segment that had no part in the choice.",
)
NO_READINESS = Wording(
    "ranking-no-readiness",
    "A ranking has no evidence gate. It does not show that the labels were held out, or that any model "
    "reads text.",
)
POOLING = Wording(
    "ranking-pooling",
    "Pooled figures take all the pixels together. So a large segment counts for more, and a model loses if "
    "its scores run higher on one segment than on another.",
)

# Why a row has no figures.
LACKS_SEGMENT = Wording("ranking-lacks-segment", "The model has no prediction for this segment.")
NOT_POOLED = Wording(
    "ranking-not-pooled", "The model {model} has no prediction for {segments:some}, so it is not pooled."
)

# Warnings.
ON_SEGMENT = Wording("ranking-on-segment", "Segment {segment}: {warning}")
OF_MODEL = Wording("ranking-of-model", "Model {model} on {segment}: {warning}")
OTHER_LEADER = Wording(
    "ranking-other-leader",
    "On {segment}, {model} is clearly better than the pooled winner. The order depends on the segment.",
)
TRAINED_ON = Wording(
    "ranking-trained-on",
    "It was trained on {overlap_pixels:,} of the {pixels:,} scored pixels, which flatters its rank.",
)
CONTROL_NOT_BEATEN = Wording(
    "ranking-control-not-beaten", "Its ROC AUC is not clearly above that of its control {control}."
)
CONTROL_NOT_POOLED = Wording(
    "ranking-control-not-pooled", "The control {control} of {model} lacks a segment, so it is not pooled."
)
SAME_LABELS = Wording(
    "ranking-same-labels", "It has the labels and the mask of {other}, so their pixels are pooled twice."
)
SAME_PREDICTION = Wording("ranking-same-prediction", "Its prediction is the same file as on {other}.")
CROPPED = Wording(
    "ranking-cropped",
    "It has no validation mask, and --align top-left scores only {share:percent} of its labels' area.",
)
IGNORED_COLUMNS = Wording(
    "ranking-ignored-columns", "These columns of the table are not read: {columns:some}."
)
