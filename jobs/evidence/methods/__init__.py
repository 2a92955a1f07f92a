"""The verifier's own table of method versions: what each added, and which release wrote which.

This release's code always computes the latest version's files. To check an earlier bundle, the verifier
takes out whatever was added since. Nothing in a bundle can make it expect less than that.
"""

from jobs.evidence.methods import bootstrap, holdout, ink, map_accuracy, mapping, study_tables, warning_study
from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

ADDITIONS: Additions = {
    **bootstrap.ADDITIONS,
    **holdout.ADDITIONS,
    **ink.ADDITIONS,
    **map_accuracy.ADDITIONS,
    **mapping.ADDITIONS,
    **warning_study.ADDITIONS,
}
ERRATA: list[Erratum] = [
    *bootstrap.ERRATA,
    *holdout.ERRATA,
    *ink.ERRATA,
    *warning_study.ERRATA,
    *study_tables.ERRATA,
]

# Every job's files have had codes since this method version.
FIRST_WITH_CODES = 2
OF_EVERY_JOB = {FIRST_WITH_CODES: Addition(fields={"run.json": ["unmet_gate_codes"]})}

# The method version that each earlier release wrote, by job. This release's are those of its jobs.
EARLIER_RELEASES = {
    "0.1.0": {
        "bootstrap": 1,
        "consensus": 1,
        "evaluate-positive-holdout": 1,
        "freeze-positive-holdout": 1,
        "ink-validation": 1,
        "operating-points": 1,
        "positive-holdout": 1,
        "sample": 1,
        "state-sample": 1,
        "state-validation": 1,
        "warning-study": 1,
    },
}


def additions_of(job: str) -> list[tuple[int, Addition]]:
    """Each addition to the job's files, with the method version that made it."""
    return [*OF_EVERY_JOB.items(), *ADDITIONS.get(job, {}).items()]
