"""What the results of a warning study say.

The registration limits the words for a difference to "above", "below" and "matches", each with its interval.
A rewording must keep to that, and never say "significant", "equivalent" or "no difference".
"""

from jobs.notes import Wording

# A value in its unit. A gap is a difference between two systems, and an effect is the size of one.
SHARE_GAP = Wording("study-share-gap", "{value:points} pt")
SHARE_EFFECT = Wording("study-share-effect", "{value:points_apart} pt")
SECONDS = Wording("study-seconds", "{value:minus.2f} s")
SECONDS_GAP = Wording("study-seconds-gap", "{value:minus+.2f} s")
RATE = Wording("study-rate", "{value:minus.2f}/h")
RATE_GAP = Wording("study-rate-gap", "{value:minus+.2f}/h")
AREA = Wording("study-area", "{value:.3f}")
AREA_GAP = Wording("study-area-gap", "{value:minus+.3f}")

# A comparison of two systems.
ABOVE = Wording("study-above", "{first} is above {second} ({details:join; })")
BELOW = Wording("study-below", "{first} is below {second} ({details:join; })")
MATCHES = Wording("study-matches", "{first} matches {second} ({details:join; })")
NO_VERDICT = Wording("study-no-verdict", "{first} against {second} ({details:join; })")
UNDEFINED_COMPARISON = Wording("study-undefined-comparison", "{first} against {second} is undefined")
DIFFERENCE = Wording("study-difference", "Δ {estimate}, {interval}")
CLIPS_USED = Wording("study-clips-used", "n = {n}")
DETECTABLE = Wording("study-detectable", "MDE {effect}")
COVERAGE = Wording("study-coverage", "coverage {share:percent0}")
DESCRIPTIVE = Wording("study-descriptive", "descriptive")
FRAGILE = Wording("study-fragile", "fragile")

# Where a comparison is made.
VAL_POINT = Wording("study-val-point", "the validation-frozen {rate:g}/h point")
WITH_FLOOR = Wording("study-with-floor", ", with {system} at its floor of {load:.1f}/h")

HEADLINE = Wording("study-headline", "In the {regime} regime, {points:join; }.")
RECALL_AT_POINT = Wording("study-recall-at-point", "at {point}{floors:join}, event recall is {levels:join, }")
RECALLS_COMPARED = Wording(
    "study-recalls-compared",
    "at {point}{floors:join}, event recall is {levels:join, }: {comparisons:join, }",
)
LEVEL = Wording("study-level", "{system} {figure}")

# The three registered questions, and their answers.
OVERALL_QUESTION = Wording(
    "study-overall-question",
    "Overall: how do the systems compare with {baseline} at {rate:g} alerts an hour?",
)
ADDED_PART_QUESTION = Wording(
    "study-added-part-question",
    "Does an added part, such as prediction, help? How do the new systems compare?",
)
DEPLOYED_QUESTION = Wording(
    "study-deployed-question", "How do they compare with the deployed {baseline}, down to its floor?"
)
ANSWER = Wording("study-answer", "In {regime} at {point}{floors:join}: {comparisons:join; }.")
THINNED_ANSWER = Wording(
    "study-thinned-answer", "In {regime} at {point}, thinned to that load: {comparisons:join; }."
)
IN_RECALL = Wording("study-in-recall", "in event recall, {comparison}")
IN_LEAD_TIME = Wording("study-in-lead-time", "in lead time, {comparison}")
IN_FALSE_ALARMS = Wording("study-in-false-alarms", "in false alarms, {comparison}")
BASELINE_FLOOR = Wording(
    "study-baseline-floor", "In {regime}, the floor of {baseline} is {load:.1f}/h on test."
)
NO_ANSWER = Wording("study-no-answer", "The study has no two systems that answer this.")

# The warnings of one row of the results.
REGIME_UNLABELLED = Wording("study-regime-unlabelled", "There is no estimate: {regime} has no labelled clip.")
FEW_EVENTS = Wording("study-few-events", "It rests on {events} events.")
EMPTY_PATTERN = Wording("study-empty-pattern", "The frame has no event of this pattern.")
ROW_MISSES_ALERTS = Wording("study-row-misses-alerts", "The frame misses alerts: {counts:join, }.")
ALERTS_OF_SYSTEM = Wording("study-alerts-of-system", "{alerts:,} of {system}")
ROW_LACKS_LABELS = Wording(
    "study-row-lacks-labels", "It lacks what {clips:,} clips with no warranted label stand for."
)
ROW_PI_APPROXIMATE = Wording("study-row-pi-approximate", "The same-route guard made π approximate.")
ROW_S2_COUNTS_ROWS = Wording(
    "study-row-s2-counts-rows", "S2's weights count rows, not moments: see the variant s2_moments."
)
ROW_NO_S2_EVENT = Wording(
    "study-row-no-s2-event", "No S2 clip holds an event, so it sees none that every system missed."
)
ROW_NOT_OF_EVENTS = Wording(
    "study-row-not-of-events",
    "It is not a figure of all events: it counts a flagged event once, and a silent one once for each row "
    "that shows it.",
)

# What follows the headline.
FLAGGED_RECALLS = Wording(
    "study-flagged-recalls",
    "Among the events that some system flagged, recall at {point} is {levels:join, }.",
)
FLAGGED_SHARE = Wording("study-flagged-share", "Some system flagged {figure} of all events.")

# The cautions of the whole report.
REGISTERED_RECALL = Wording(
    "study-registered-recall",
    "The registered event recall is not the share of events that were warned of. It counts an event that "
    "some system flagged once, and a silent one once for each row that shows it. So it is far too low if an "
    "S2 clip holds an event, and too high if none does. The same goes for mean lead time. What this design "
    "supports is recall among flagged events: event_recall_flagged.",
)
FEW_SPANS = Wording(
    "study-few-spans",
    "In {regime}, the rated spans are too few to rule out many events that every system missed: three more "
    "would lower each recall by {fall:percent0} of itself. The intervals allow for that.",
)
SPANS_UNSETTLED = Wording(
    "study-spans-unsettled",
    "{clips:,} spans have no event label, or no onset. Their weight goes to the other spans of their cell, "
    "which biases recall and lead time if they differ from those.",
)
TIME_EXCLUDED = Wording(
    "study-time-excluded",
    "The time near an excluded anchor is in no span, so recall and lead time are those of the other events.",
)
SET_UNRATED = Wording(
    "study-set-unrated",
    "Recall and lead time are undefined in {regimes:join, }, where S1 or S2 has no event label yet.",
)
S2_CARRIES_RECALL = Wording(
    "study-s2-carries-recall",
    "In {regime}, S2 carries {share:.1%} of recall's weight, because its weights count rows and those of S1 "
    "count events. The {events} events have an effective sample size of {effective_sample_size:.1f}, and the "
    "intervals cover less than they say. With S2 counted in moments, recall at {point} is {levels:join, }.",
)
RECALL_OF_SYSTEM = Wording("study-recall-of-system", "{system} {recall:percent}")
NO_S2_EVENT = Wording(
    "study-no-s2-event",
    "In {regime}, no S2 clip holds an event, so recall sees none that all systems missed, and may be much "
    "too high.",
)
NO_WARRANTED_SILENCE = Wording(
    "study-no-warranted-silence",
    "None of the {clips} S2 clips is warranted. They are too few to show a silent rate of 0.",
)
SILENT_RATE_COUNTS_ROWS = Wording(
    "study-silent-rate-counts-rows",
    "The silent warranted rate of {rate:,.1f} an hour, pooled, counts rows. With S2 counted in moments it is "
    "{in_moments:,.2f}.",
)
EVENTS_EXCLUDED = Wording(
    "study-events-excluded",
    "{excluded:,} of the frame's {events:,} events were excluded or are in a cell with no clip. The hours "
    "stay whole, so false alarms an hour are too low by whatever those hold.",
)
WEIGHTED_CLIPS_UNJUDGED = Wording(
    "study-weighted-clips-unjudged",
    "{unjudged:,} of {clips:,} clips have no warranted label. Their weight goes to no other clip, so the "
    "rates an hour are too low by whatever they hold.",
)
CANDIDATES_UNJUDGED = Wording(
    "study-candidates-unjudged",
    "{unjudged:,} of {clips:,} clips have no warranted label. All are candidates, so no weighted figure is "
    "affected.",
)
EVENTS_UNKNOWN = Wording(
    "study-events-unknown",
    "{clips:,} clips have no event label, or no onset, and are left out of recall and lead.",
)
CELLS_WITHOUT_CLIPS = Wording(
    "study-cells-without-clips",
    "These cells have no clip, so no weighted figure includes them: {cells:some}.",
)
WEIGHTS_FALL_SHORT = Wording(
    "study-weights-fall-short",
    "The weights do not add up to N_cell, as if clips were missing, in: {cells:some}.",
)
TRIGGER_IGNORED = Wording(
    "study-trigger-ignored",
    "These labels meet the Phase 2 trigger, but no clip of the manifest was reallocated.",
)
