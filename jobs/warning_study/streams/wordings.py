"""The cautions about scores, alerts and draws that several of a study's jobs give."""

from jobs.notes import Wording

OTHER_STEP = Wording("study-other-step", "Rows are mostly {gap:g} s apart, but each counts for {step:g} s.")
ROUTES_IN_BOTH_SPLITS = Wording(
    "study-routes-in-both-splits",
    "{routes:,} routes are in both splits, so validation has seen part of the test.",
)
AT_FLOOR = Wording(
    "study-at-floor", "{system} cannot alert that seldom, and is at its floor: {points:join, }."
)
POINT_AT_FLOOR = Wording("study-point-at-floor", "{regime} {point} ({load:.1f} an hour on test)")
FLOAT32_SCORES = Wording(
    "study-float32-scores",
    "The threshold {threshold} of {system} at {regime} {point} is compared as {stored}, since the scores "
    "are float32. So a score that prints as {threshold} reaches it.",
)
FRAME_MISSES_ALERTS = Wording(
    "study-frame-misses-alerts",
    "The frame misses some alerts, at worst {missed:,} of the {alerts:,} of {system} at {regime} {point}, "
    'so false alarms are too low there. A study with frame = "union" under [sampling] misses none.',
)
GUARD_REMOVED_DRAWS = Wording(
    "study-guard-removed-draws",
    "The same-route guard removed a draw, so π is approximate in {approximate:,} of {strata:,} strata. "
    "The manifest marks their clips in pi_exact.",
)
SCORES_MISSING = Wording(
    "study-scores-missing",
    "Some rows have no score: {counts:join, }. Such a row never alerts and still counts in the hours, so an "
    "event there is a miss for that system, and its false alarms an hour are lower for it.",
)
ROWS_OF_SYSTEM = Wording("study-rows-of-system", "{rows:,} of {system} ({share:percent})")
