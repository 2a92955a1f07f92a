"""What each method version added to the jobs of a warning study and of a state validation."""

from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

_OF_EVERY_DOCUMENT = ["caution_codes", "registration.unmet_gate_codes"]
_OF_RESULTS = [*_OF_EVERY_DOCUMENT, "headline_codes", "results.*.warning_codes"]
_OF_THE_LOG = ["blindness-log-not-closed", "blindness-rubric-not-logged", "blindness-rule-broken"]
_OF_MISSING_SCORES = ["study-scores-missing", "study-rows-of-system"]
_OF_TABLES = [
    "table-hidden-rows",
    "table-doubtful-thousands",
    "table-alike-ids",
    "table-marker-as-id",
    "table-rounded-id",
]
_OF_SCORES = [
    *_OF_MISSING_SCORES,
    *_OF_TABLES,
    "table-suspect-code",
    "table-empty-the-cells",
    "table-fill-the-cells",
]

ADDITIONS: Additions = {
    "operating-points": {
        2: Addition(fields={"thresholds.json": [*_OF_EVERY_DOCUMENT, "missing_scores"]}, codes=_OF_SCORES),
    },
    "sample": {
        2: Addition(
            fields={"sample.json": _OF_EVERY_DOCUMENT},
            codes=["study-float32-scores", "study-anchors-off-time", *_OF_SCORES],
        ),
    },
    "consensus": {
        2: Addition(
            fields={
                "consensus.json": [
                    *_OF_EVERY_DOCUMENT,
                    "needs_adjudication.*.reason_code",
                    "set_aside_records",
                    "unsure_event_records",
                    "late_onset_records",
                    "outcome_differences",
                    "blindness",
                    "outcome_differences.*.reason_code",
                ],
                "consensus.csv": ["doubtful_type"],
                "needs-adjudication.csv": ["reason_code"],
                "needs-rating.csv": ["reason_code"],
                "outcome-differences.csv": ["reason_code"],
            },
            codes=[
                "rating-late-onset",
                "rating-blind-answers-kept",
                "rating-unsure-events",
                "rating-late-events",
                "rating-late-prefixes",
                "rating-unseen-onsets",
                "rating-intervals-unused",
                "rating-keys-ignored",
                "rating-negated-types",
                "rating-outcomes-differ",
                *_OF_THE_LOG,
                "rating-doubtful-types",
                "rating-clips-of-type",
            ],
            files=["outcome-differences.csv"],
        ),
    },
    "warning-study": {
        2: Addition(
            fields={
                "results.json": [
                    *_OF_RESULTS,
                    "questions.*.question_code",
                    "questions.*.answer_codes",
                    "missing_scores",
                    "design",
                    "results.*.interval_method",
                ],
                "results.csv": ["warning_codes", "interval_method"],
            },
            codes=[
                "study-late-labels",
                "study-float32-scores",
                "study-registered-recall",
                "study-row-not-of-events",
                "study-flagged-recalls",
                "study-flagged-share",
                "study-few-spans",
                "study-spans-unsettled",
                "study-set-unrated",
                "study-time-excluded",
                "rating-doubtful-types",
                *_OF_SCORES,
            ],
            rows={
                "results.json": ("results.*.estimand", "event_recall_flagged"),
                "results.csv": ("estimand", "event_recall_flagged"),
            },
        ),
    },
    "state-sample": {
        2: Addition(fields={"sample.json": _OF_EVERY_DOCUMENT}, codes=["state-rows-far-apart", *_OF_TABLES]),
    },
    "state-validation": {
        2: Addition(
            fields={
                "results.json": [
                    *_OF_RESULTS,
                    "answers",
                    "blindness",
                    "results.*.share_ci_low",
                    "results.*.share_ci_high",
                    "confusion.*.share_ci_low",
                    "confusion.*.share_ci_high",
                ],
                "results.csv": ["warning_codes", "share_ci_low", "share_ci_high"],
                "confusion.csv": ["share_ci_low", "share_ci_high"],
            },
            codes=[
                "state-read-as-unknown",
                "state-nearly-a-yes",
                "state-unlisted-raters",
                "state-recall-intervals",
                "state-interval-of-definition",
                *_OF_TABLES,
                *_OF_THE_LOG,
            ],
        ),
    },
}

_CONSENSUS = {"consensus": 2}
# A label's agreement decides the gates, which every row of consensus.csv states.
_OF_CONSENSUS = r"consensus\.(json|csv)|agreement\.csv|needs-adjudication\.csv|run\.json, unmet_gates"
_REFUSED = r"|ratings, line|… and"

ERRATA: list[Erratum] = [
    Erratum(
        name="none-or-unsure-as-event",
        corrected_in=_CONSENSUS,
        figures=_OF_CONSENSUS + _REFUSED,
        why="Every event_type but `none` counted as an event, even `nothing`, `not sure` or `(blank)`.",
        touches="jobs.warning_study.errata:has_none_or_unsure_as_event",
    ),
    Erratum(
        name="answer-spelled-otherwise",
        corrected_in=_CONSENSUS,
        figures=_OF_CONSENSUS + _REFUSED,
        why=(
            "Answers were compared letter for letter, so `hard brake` differed from `hard_brake`, and "
            "`on-going` or `sustaned` lost its rater's onset."
        ),
        touches="jobs.warning_study.errata:has_other_spellings",
    ),
    Erratum(
        name="onset-after-clip",
        corrected_in=_CONSENSUS,
        figures=_OF_CONSENSUS,
        why="An onset after its clip's end, which no rater can have seen, gave a label.",
        touches="jobs.warning_study.errata:has_late_onsets",
    ),
    Erratum(
        name="prefix-replaced-after-outcome",
        corrected_in=_CONSENSUS,
        figures=_OF_CONSENSUS,
        why="A prefix answer that its rater changed after seeing the outcome replaced the blind one.",
        touches="jobs.warning_study.errata:has_prefix_replaced_after_outcome",
    ),
    Erratum(
        name="first-outcome-rater-only",
        corrected_in=_CONSENSUS,
        figures=_OF_CONSENSUS,
        why="Agreement counted only the first of a clip's outcome raters.",
        touches="jobs.warning_study.errata:has_several_outcome_raters",
    ),
    Erratum(
        name="ratings-out-of-order",
        corrected_in={"consensus": 2, "state-validation": 2},
        figures=r"ratings, line \d+: would count as ",
        why=(
            "A rater's last line counted, even where the records' times show it to be the older answer. "
            "That can change the clip's label, the agreement, and every figure that rests on them."
        ),
        touches="jobs.warning_study.errata:has_ratings_out_of_order",
    ),
    Erratum(
        name="state-answer-read-as-no",
        corrected_in={"state-validation": 2},
        figures=r"results\.(json|csv)|confusion\.csv|waiting\.csv" + _REFUSED,
        why=(
            "Every answer but `unknown` that a definition did not list letter for letter counted as a no, "
            "even `not sure`, or a yes in another spelling."
        ),
        touches="jobs.warning_study.errata:has_state_answers_read_as_no",
    ),
]
