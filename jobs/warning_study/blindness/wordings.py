"""What a report says about the rating server's log."""

from jobs.notes import Wording

NOT_CLOSED = Wording(
    "blindness-log-not-closed",
    "The rating log is not closed, so lines that are missing after line {lines:,} would not show. Close the "
    "study on the owner's page once all is rated.",
)
RUBRIC_NOT_LOGGED = Wording(
    "blindness-rubric-not-logged",
    "The rubric changed during the rating, and no decision says so. Log it in --decisions as: "
    "{date},rubric,,addendum,REASON",
)
RULE_BROKEN = Wording(
    "blindness-rule-broken",
    "By this study and manifest, the rating log breaks the rule {rule} at lines {lines:some}. Give the files "
    "that `rate serve` was given.",
)
