"""What each method version added to the jobs of a warning study and of a state validation."""

from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

_OF_EVERY_DOCUMENT = ["caution_codes", "registration.unmet_gate_codes"]
_OF_RESULTS = [*_OF_EVERY_DOCUMENT, "headline_codes", "results.*.warning_codes"]

ADDITIONS: Additions = {
    "operating-points": {
        2: Addition(fields={"thresholds.json": _OF_EVERY_DOCUMENT}),
    },
    "sample": {
        2: Addition(fields={"sample.json": _OF_EVERY_DOCUMENT}),
    },
    "consensus": {
        2: Addition(
            fields={
                "consensus.json": [*_OF_EVERY_DOCUMENT, "needs_adjudication.*.reason_code"],
                "needs-adjudication.csv": ["reason_code"],
                "needs-rating.csv": ["reason_code"],
            },
        ),
    },
    "warning-study": {
        2: Addition(
            fields={
                "results.json": [*_OF_RESULTS, "questions.*.question_code", "questions.*.answer_codes"],
                "results.csv": ["warning_codes"],
            },
        ),
    },
    "state-sample": {
        2: Addition(fields={"sample.json": _OF_EVERY_DOCUMENT}),
    },
    "state-validation": {
        2: Addition(
            fields={
                "results.json": _OF_RESULTS,
                "results.csv": ["warning_codes"],
            },
        ),
    },
}

ERRATA: list[Erratum] = []
