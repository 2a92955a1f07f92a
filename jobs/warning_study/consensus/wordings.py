"""What the consensus of the raters says: why a clip has no label, its cautions, and its unmet gates."""

from jobs.notes import Wording

# Why a clip waits for a rating or an adjudication.
FEW_PREFIX_RATINGS = Wording("rating-few-prefix-ratings", "{ratings} of 2 prefix ratings")
NO_EVENT_RATING = Wording("rating-no-event-rating", "no event rating")
UNSURE = Wording("rating-unsure", "unsure")
RATERS_DISAGREE = Wording("rating-raters-disagree", "raters disagree")
TYPES_DIFFER = Wording("rating-types-differ", "event types differ")
ONSETS_DIFFER = Wording("rating-onsets-differ", "onsets differ")
LATE_ONSET = Wording("rating-late-onset", "onset after the clip's end")

# Unmet gates.
TOO_LOW = Wording("rating-too-low", "{measure} is {value:.3f} (n = {n}), and must be ≥ {limit:g}.")
TOO_HIGH = Wording("rating-too-high", "{measure} is {value:.3f} (n = {n}), and must be ≤ {limit:g}.")
PAUSE = Wording(
    "rating-pause",
    "Pause the rating: {failures:join } Add to the rubric, calibrate again, and log it in --decisions as: "
    "DATE,rubric,,addendum,REASON",
)

# Cautions.
EVENTS_WITHOUT_ONSET = Wording(
    "rating-events-without-onset",
    "{events:,} events have no onset, and are left out of recall and lead time.",
)
UNUSED_RULINGS = Wording(
    "rating-unused-rulings",
    "{records:,} adjudicators' records are unused, because their raters have not disagreed.",
)
PREFIX_AFTER_OUTCOME = Wording(
    "rating-prefix-after-outcome",
    "Prefix records that follow their rater's outcome record may not be blind: lines {lines:some}.",
)
UNLISTED_RATERS = Wording(
    "rating-unlisted-raters",
    "These raters are not in labels.raters: {raters:some}. A misspelt name counts as another person, who "
    "can agree with its owner and passes as blind.",
)
NOT_MEASURED = Wording(
    "rating-not-measured", "With no pairs, or only one answer, these are not measured: {measures:join, }."
)
BLIND_ANSWERS_KEPT = Wording(
    "rating-blind-answers-kept",
    "These prefix records changed an answer after their rater had seen the outcome, so they are set aside "
    "and the blind answer is kept: lines {lines:some}.",
)
UNSURE_EVENTS = Wording(
    "rating-unsure-events",
    "These event or outcome records are unsure, so they give no label and enter no agreement: lines "
    "{lines:some}.",
)
LATE_EVENTS = Wording(
    "rating-late-events",
    "These event or outcome records have an onset after their clip's end, {seconds:g} s past the anchor, so "
    "they give no label and enter no agreement: lines {lines:some}. If the clips were longer, set "
    "labels.clip_after, and log a decision for clip_after from 10 to that value.",
)
LATE_PREFIXES = Wording(
    "rating-late-prefixes",
    "These prefix records have an onset after their clip's end, {seconds:g} s past the anchor, so that onset "
    "is not used: lines {lines:some}.",
)
UNSEEN_ONSETS = Wording(
    "rating-unseen-onsets",
    "These records put the onset on the side of the anchor that their rater was not shown. It is used as "
    "given, so check that it is in route seconds: lines {lines:some}.",
)
NEGATED_TYPES = Wording(
    "rating-negated-types",
    "These event types count as events, though they may mean none or unsure: {answers:some}. Correct them, "
    "or list all the kinds of event in labels.fields.event_type.",
)
OUTCOMES_DIFFER = Wording(
    "rating-outcomes-differ",
    "An outcome rater differs from the event rater on these clips: {clips:some}. The event rater's label "
    "stands. See outcome-differences.csv.",
)
INTERVALS_UNUSED = Wording(
    "rating-intervals-unused",
    "These prefix records have an interval, but lack compatibility or concern_persists, so they give no "
    "onset: lines {lines:some}.",
)
KEYS_IGNORED = Wording(
    "rating-keys-ignored",
    "These keys are ignored, though each looks like a short name for a field that its record lacks: "
    "{keys:some}. Rename any that is meant as that field.",
)
