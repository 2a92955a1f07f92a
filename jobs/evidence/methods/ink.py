"""What each method version of the ink validation added, and what an earlier one got wrong."""

from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

_CODE_FIELDS = [
    "purpose_code",
    "inputs.prediction.conversion_codes",
    "inputs.labels.conversion_codes",
    "inputs.validation_mask.conversion_codes",
    "inputs.training_mask.conversion_codes",
    "inputs.controls.*.conversion_codes",
    "readiness_reason_codes",
    "measured_training_overlap.reason_code",
    "intervals.binning_code",
    "intervals.prediction.metrics.*.warning_codes",
    "intervals.controls.*.metrics.*.warning_codes",
    "intervals.controls.*.primary_minus_control.*.warning_codes",
    "undefined_codes",
    "warning_codes",
]

ADDITIONS: Additions = {
    "ink-validation": {
        2: Addition(fields={"ink-validation.json": _CODE_FIELDS}),
    },
}

ERRATA: list[Erratum] = []
