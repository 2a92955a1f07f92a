"""What all of a study's jobs may say: breaches of the registration, and figures with their intervals."""

from jobs.notes import Wording

# Breaches of the registration. Each is an unmet gate.
NOT_REGISTERED = Wording(
    "study-not-registered", "Nothing is registered: preregistration.sha256 is not set. It is {current} now."
)
DOCUMENT_CHANGED = Wording(
    "study-document-changed", "The pre-registration was registered as {registered}, and is {current} now."
)
HASH_RETYPED = Wording(
    "study-hash-retyped", "preregistration.sha256 has changed: it was {earlier} for the {source}."
)
TOO_FEW_RESAMPLES = Wording(
    "study-too-few-resamples", "resamples is {resamples}. No decision allows fewer than {least:,}."
)
PIN_DIFFERS = Wording("study-pin-differs", "The {name} file is pinned as {pinned}, and is {current} now.")
FIXED_SETTING_CHANGED = Wording(
    "study-fixed-setting-changed",
    "{setting} was {old} for the {source}, and is {new} now. "
    "Restore it, or start again at operating-points if nothing is rated.",
)
CHANGE_NOT_LOGGED = Wording(
    "study-change-not-logged",
    "{setting} was {old} for the {source}, and is {new} now. "
    "Log it in --decisions as: DATE,{subject},{old},{new},REASON",
)
FORBIDDEN_DECISION = Wording(
    "study-forbidden-decision",
    "The decision of {date} changes {setting!r}. Only these may change: {changeable:join, }.",
)
DECISION_NOT_FOLLOWED = Wording(
    "study-decision-not-followed", "{setting} is {value}, but the decision of {date} made it {decided!r}."
)
SETTINGS_CHANGED_SINCE_DRAW = Wording(
    "study-settings-changed-since-draw",
    "A setting that may not change has changed since the manifest was drawn.",
)
MANIFEST_EDITED = Wording(
    "study-manifest-edited", "Rows of the manifest were edited after the draw: {clips:some}."
)
MANIFEST_NOT_WHOLE = Wording(
    "study-manifest-not-whole", "The manifest has {clips} clips, and {drawn} were drawn."
)
THRESHOLD_LEFT_OUT = Wording(
    "study-threshold-left-out",
    "The study leaves out {system}.{regime}.{point}, which has a frozen threshold.",
)
SCORES_CHANGED = Wording(
    "study-scores-changed", "The scores differ from those that the thresholds were fitted on."
)
THRESHOLDS_EDITED = Wording("study-thresholds-edited", "The thresholds were edited after they were frozen.")
OTHER_THRESHOLDS = Wording("study-other-thresholds", "The manifest was drawn at other thresholds than these.")
TRIGGER_NOT_LOGGED = Wording(
    "study-trigger-not-logged",
    "The Phase 2 trigger has fired, and nothing moves until that is logged. "
    "Log it in --decisions as: DATE,phase2,S2,S1,REASON",
)
REALLOCATION_NOT_LOGGED = Wording(
    "study-reallocation-not-logged",
    "Phase 2 was reallocated, and --decisions has no row for the setting phase2.",
)
HARD_SET_DROPPED_LATE = Wording(
    "study-hard-set-dropped-late",
    "s3_hard is false, but its clips have labels already. They stay in the results.",
)

RATERS_GATES = Wording(
    "study-raters-gates", "The raters' quality gates were {status}. See the consensus report."
)
LATE_LABELS = Wording(
    "study-late-labels",
    "The labels of these clips have an event whose onset lies over {seconds:g} s after the anchor, past the "
    "clip's end: {clips:some}. They count as given, and may make recall too low. Run consensus again, or "
    "empty their event cells.",
)
DOUBTFUL_TYPES = Wording(
    "rating-doubtful-types",
    "{clips:,} clips count as events under a word that is not declared, with no onset from their event "
    "rater: {types:some}. If a word means no event, or a clip that cannot be rated, correct its records to "
    "none or unsure. Otherwise list all the kinds of event in labels.fields.event_type.",
)
CLIPS_OF_TYPE = Wording("rating-clips-of-type", "{text!r} ({clips:,})")

# The warnings of an estimate.
NO_LABELLED_CLIP = Wording("study-no-labelled-clip", "There is no estimate: no labelled clip enters it.")
FRAGILE_FEW_DEVICES = Wording(
    "fragile-few-clusters",
    "Fragile: {subject} rests on {clusters} clusters, and an interval needs {needed} or more to be trusted.",
)
FRAGILE_WEIGHTS = Wording(
    "fragile-dominant-weights",
    "Fragile: a few weights dominate, so that it rests in effect on {effective_clusters:.1f} clusters.",
)
FRAGILE_ZERO_WIDTH = Wording(
    "fragile-zero-width",
    "Fragile: the interval has zero width, which shows no variation here, not certainty.",
)

# A figure within a sentence. Its estimate and its limits are notes too, which give them their unit.
FIGURE = Wording("study-figure", "{estimate} ({interval})")
FRAGILE_FIGURE = Wording("study-fragile-figure", "{estimate} ({interval}; fragile)")
UNDEFINED_FIGURE = Wording("study-undefined-figure", "undefined")
INTERVAL = Wording("study-interval", "95% CI {low} to {high}")
NO_INTERVAL = Wording("study-no-interval", "no interval")
SHARE = Wording("study-share", "{value:percent}")

# Something that a rater wrote, with the first line of the ratings on which it stands.
ON_LINE = Wording("rating-on-line", "{text!r} (line {line})")
