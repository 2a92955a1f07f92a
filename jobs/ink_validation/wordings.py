"""The sentences of `ink-validation.json`. A `map` is "prediction", or "control" and the control's name."""

from jobs.notes import Wording

PURPOSE = Wording(
    "ink-purpose",
    "Held-out recovery of ink signal, against known labels and falsification controls. Not reading.",
)
BINNING = Wording(
    "ink-binning",
    "Resampled AUCs use scores in bins that follow each class's quantiles, and are shifted by "
    "roc_auc_binning_error onto the exact AUC. 8-bit maps have a bin for each value. "
    "Point estimates are never binned.",
)

# Why the evidence gate is not met.
NOT_HELD_OUT = Wording("ink-not-held-out", "The split is not declared held out (--held-out).")
DECLARED_OVERLAP = Wording(
    "ink-declared-overlap", "Training overlap is {overlap}, not none (--training-overlap)."
)
DECLARED_ANCESTRY = Wording(
    "ink-declared-ancestry", "Label ancestry is {ancestry}, not independent (--label-ancestry)."
)
ONE_CLASS = Wording("ink-one-class", "The validation mask holds no {missing}, and both classes are needed.")
NO_CONTROL = Wording("ink-no-control", "No falsification control was evaluated (--control NAME=FILE).")
MEASURED_OVERLAP = Wording(
    "ink-measured-overlap",
    "The training mask overlaps {overlap_pixels:,} of the {pixels:,} validation pixels.",
)

# Why a figure is null.
NOTHING_PREDICTED = Wording("ink-nothing-predicted", "No pixel is predicted as ink.")
CLASS_MISSING = Wording("ink-class-missing", "The mask holds no {missing}.")
NO_WINDOW = Wording("ink-no-window", "Nearness needs --model-window.")

# Likely mistakes.
MIN_IS_WHITE = Wording(
    "ink-min-is-white",
    "The input {input} is a min-is-white TIFF, so it is read inverted: a stored 0 counts as 1. "
    "tifffile saves booleans that way unless it is given photometric='minisblack'.",
)
COPY = Wording("ink-copy", "The {map} scores exactly as the {original} does. A copy tests nothing.")
SAME_AS_LABELS = Wording("ink-same-as-labels", "The {map} is the same file as the labels.")
LOW_PEAK = Wording(
    "ink-low-peak",
    "The {map} is read as {scale}, but its largest value is {peak:g}. Check --prediction-scale.",
)
NO_LABEL_PASSES = Wording(
    "ink-no-label-passes",
    "No masked label passes its threshold. Labels of 0 and 1 need --label-scale binary.",
)
EMPTY_TRAINING_MASK = Wording(
    "ink-empty-training-mask", "The training mask is empty, so it could show no overlap."
)
NO_CHECKPOINT = Wording("ink-no-checkpoint", "No checkpoint is pinned (--model-checkpoint-sha256).")
