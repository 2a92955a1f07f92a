"""What release 0.1.0 got wrong in reading a holdout's models and saved predictions."""

from jobs.evidence.methods.erratum import Erratum

_CORRECTED_IN = {"positive-holdout": 2, "evaluate-positive-holdout": 2}
_TOUCHES = "jobs.positive_holdout.protocol.model_errata"

ERRATA = [
    Erratum(
        name="prediction-nodata",
        corrected_in=_CORRECTED_IN,
        figures=r"positive-evaluation-report\.json|samples\.json|groups\.csv|predictions/|geotiffs/",
        why=(
            "Pixels that a saved prediction marks as nodata were scored as the target or as background. "
            "They are scored for no model, so any count, rate or interval can change."
        ),
        touches=f"{_TOUCHES}:has_nodata_in_predictions",
    ),
    Erratum(
        name="prediction-scale",
        corrected_in=_CORRECTED_IN,
        figures=r"models/[^:]+: is registered as probabilities",
        why=(
            "Saved predictions that look like a mask, a map of classes or percentages were divided by "
            "white, so that 1 became 1/255. If they are such, that model's counts and rates are wrong, "
            "and its recall is often 0%. Register it again as the message says."
        ),
        touches=f"{_TOUCHES}:has_predictions_on_another_scale",
    ),
    Erratum(
        name="probabilities-as-logits",
        corrected_in=_CORRECTED_IN,
        figures=r"models/[^:]+: every value that it gives lies in 0\.\.1",
        why=(
            "Outputs that look like probabilities were assumed to be logits. If they are such, that model's "
            "counts and rates are wrong, and its recall is often 100%. Register it again as the message says."
        ),
        touches=f"{_TOUCHES}:assumes_logits",
    ),
]
