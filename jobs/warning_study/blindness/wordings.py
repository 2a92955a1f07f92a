"""The rules of blindness, and what a report says about the rating server's log."""

from jobs.notes import Wording

WHITELIST = Wording(
    "blindness-whitelist",
    "A rater is sent no score, set, cell, weight, route, clip id or other rater's answer.",
)
ROTATION = Wording("blindness-rotation", "Each rater gets only the tasks that the registered rotation gives.")
CALIBRATION_FIRST = Wording("blindness-calibration-first", "Calibration ends before any other clip is rated.")
ADJUDICATOR = Wording(
    "blindness-adjudicator", "The adjudicator is no rater, rules after the raters, and sees no names."
)
PREFIX_FIRST = Wording(
    "blindness-prefix-first", "Whoever rates a prefix sees what follows only after that answer is stored."
)
PREFIX_FINAL = Wording("blindness-prefix-final", "A prefix answer never changes.")
EVENT_RATER = Wording(
    "blindness-event-rater", "Outside calibration, a clip's event rater holds no prefix record for it."
)

NOT_CLOSED = Wording(
    "blindness-log-not-closed",
    "The rating log is not closed, so lines that are missing after line {lines:,} would not show. Close the "
    "study on the owner's page once all is rated.",
)
RUBRIC_NOT_LOGGED = Wording(
    "blindness-rubric-not-logged",
    "The owner added to the rubric, and no decision says so. Log it in --decisions as: "
    "{date},rubric,,addendum,REASON",
)
RULE_BROKEN = Wording(
    "blindness-rule-broken",
    "By this study and manifest, the rating log breaks the rule {rule} at lines {lines:some}. Give the files "
    "that `rate serve` was given.",
)
