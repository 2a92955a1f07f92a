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
UNSCORED = Wording(
    "ink-unscored",
    "The input {input} has no data at {pixels:,} pixels of the validation mask, so no map is scored there. "
    "If its tag is left over from another file, pass --nodata {input}=none.",
)
TAGGED_MARK = Wording(
    "ink-tagged-mark",
    "The input {input} tags {value:g} as nodata, but holds nothing else except 0, so {value:g} is read as "
    "marked. If it does mean no data, pass --nodata {input}={value:g}.",
)
TURNED_ALONE = Wording(
    "ink-turned-alone",
    "The input {input} is turned by its orientation tag, as a viewer shows it, and not all the others are. "
    "If the tag is left over, pass --ignore-orientation.",
)
BETTER_FIT = Wording(
    "ink-better-fit",
    "The prediction follows the labels far better once it is {change}. "
    "If it was saved the wrong way round, these figures are not the model's.",
)
NOTHING_PASSES = Wording(
    "ink-nothing-passes",
    "The prediction is read as {scale}, and its largest value, {peak:g}, is below the threshold. "
    "If its scores are on another scale, such as percent, save them from 0 to 1.",
)
MASK_NOISE = Wording(
    "ink-mask-noise",
    "--mask-rule positive takes {pixels:,} nearly black pixels into the validation mask. "
    "If they come from JPEG or resizing, drop that rule, and pass --mask-threshold 0.5.",
)
MOSTLY_INK = Wording(
    "ink-mostly-ink",
    "{share:percent} of the scored pixels are labelled as ink, and the ROC AUC is below one half. "
    "If the labels are dark ink on white, invert them.",
)
INVERTED_SCORES = Wording(
    "ink-inverted-scores",
    "The prediction scores ink below background: its ROC AUC is {roc_auc:.3f}. If it shows ink as dark, or "
    "is the background's channel, invert it. If the labels mark the background, invert those.",
)

ABSENT_CHUNKS = Wording(
    "ink-absent-chunks",
    "In the input {input}, {absence}. That is right if they were blank, and wrong if the copy is incomplete.",
)

# What reading did to a map.
POSITIONED = Wording(
    "ink-positioned",
    "laid on the labels at a scale of {scale:g}, from their row {row:g} and column {column:g}",
)

# What can be done to a map to lay it on the labels. Each completes "once it is".
AS_GIVEN = Wording("ink-as-given", "left as it is")
RESIZED = Wording("ink-resized", "resized to the labels' size")
SCALED = Wording("ink-scaled", "scaled by {factor:.4g} from its top-left corner")
CENTRED = Wording("ink-centred", "centred on them")
AT_FAR_CORNER = Wording("ink-at-far-corner", "moved to their bottom-right corner")
AT_OTHER_OFFSET = Wording("ink-at-other-offset", "laid at the offset {row:g},{column:g}")
UPSIDE_DOWN = Wording("ink-upside-down", "mirrored top to bottom")
MIRRORED = Wording("ink-mirrored", "mirrored left to right")
TURNED = Wording("ink-turned", "turned clockwise by {degrees}°")
TRANSPOSED = Wording("ink-transposed", "transposed")
TRANSVERSE = Wording("ink-transverse", "transposed and turned by 180°")
