"""What the consensus of the raters says: why a clip has no label, its cautions, and its unmet gates."""

from jobs.notes import Wording

# Why a clip waits for a rating or an adjudication.
FEW_PREFIX_RATINGS = Wording("rating-few-prefix-ratings", "{ratings} of 2 prefix ratings")
NO_EVENT_RATING = Wording("rating-no-event-rating", "no event rating")
UNSURE = Wording("rating-unsure", "unsure")
RATERS_DISAGREE = Wording("rating-raters-disagree", "raters disagree")
TYPES_DIFFER = Wording("rating-types-differ", "event types differ")
ONSETS_DIFFER = Wording("rating-onsets-differ", "onsets differ")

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
