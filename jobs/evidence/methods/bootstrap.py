"""What each method version of the bootstrap job added."""

from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

ADDITIONS: Additions = {
    "bootstrap": {
        2: Addition(fields={"results.json": ["estimates.*.warning_codes"], "results.csv": ["warning_codes"]}),
    },
}

ERRATA: list[Erratum] = []
