"""`ink-validation.json`. Other programs read this layout, so keys may be added and never changed."""

from jobs.ink_validation.findings import Findings, MapFindings
from jobs.ink_validation.intervals import deltas
from jobs.ink_validation.metrics import Metrics
from jobs.ink_validation.spec import LABELS, TRAINING_MASK, VALIDATION_MASK
from jobs.stats import Estimate

Json = dict[str, object]

SCHEMA_VERSION = 2
PURPOSE = "Held-out recovery of ink signal, against known labels and falsification controls. Not reading."
BINNING = (
    "Resampled AUCs use scores in bins that follow each class's quantiles, and are shifted by "
    "roc_auc_binning_error onto the exact AUC. 8-bit maps have a bin for each value. "
    "Point estimates are never binned."
)
CONTROL_DELTAS = ("balanced_accuracy", "roc_auc", "ink_background_margin")


def lay_out(found: Findings) -> Json:
    parameters = found.parameters
    return {
        "schema_version": SCHEMA_VERSION,
        "tool": "holdout-jobs",
        "purpose": PURPOSE,
        "split": {**parameters.split.model_dump(), "known_ground_truth": True},
        "model": {"checkpoint_sha256": parameters.checkpoint_sha256, "window_voxels_zyx": parameters.window},
        "evaluation": found.prediction.scored.metrics,
        "controls": [_control(found.prediction, each) for each in found.controls],
        "inputs": _inputs(found),
        "prize_evidence_ready": not found.reasons,
        "readiness_reasons": found.reasons,
        "evaluated_arrays_sha256": found.arrays_sha256,
        "alignment": {"rule": parameters.align, "evaluated_shape": found.ground.truth.shape},
        "measured_training_overlap": _overlap(found),
        "intervals": _intervals(found),
        "undefined": {
            each.title: reasons for each in found.maps if (reasons := _undefined(each.scored.metrics))
        },
        "warnings": found.warnings,
    }


def _control(prediction: MapFindings, control: MapFindings) -> Json:
    differences = deltas(prediction.scored.metrics, control.scored.metrics)
    return {
        "name": control.name,
        "metrics": control.scored.metrics,
        **{f"primary_minus_control_{name}": differences[name] for name in CONTROL_DELTAS},
    }


def _inputs(found: Findings) -> Json:
    parameters = found.parameters

    def entry(name: str, **rules: object) -> Json:
        source = found.sources[name]
        read = {"shape": source.shape, "conversions": found.conversions[name]}
        return {"path": None, "sha256": source.sha256, **rules, **read}

    def scores(each: MapFindings) -> Json:
        return entry(each.source.name, source_scale=each.scored.scale)

    def mask(name: str) -> Json:
        comparison = "> 0" if parameters.mask_rule == "positive" else None
        return entry(name, source_rule=parameters.mask_rule, binarization_comparison=comparison)

    return {
        "prediction": scores(found.prediction),
        "labels": entry(
            LABELS,
            source_scale=parameters.label_scale,
            binarization_threshold=parameters.label_threshold,
            binarization_comparison=None if parameters.label_scale == "binary" else ">",
        ),
        "validation_mask": mask(VALIDATION_MASK),
        "controls": {each.name: scores(each) for each in found.controls},
        **({"training_mask": mask(TRAINING_MASK)} if found.overlap else {}),
    }


def _overlap(found: Findings) -> Json | None:
    if found.overlap is None:
        return None
    near, pixels = found.overlap.near_pixels, found.ground.pixels
    return {
        "training_pixels": found.overlap.training_pixels,
        "overlap_pixels": found.overlap.overlap_pixels,
        "overlap_share": found.overlap.overlap_pixels / pixels,
        "within_window_pixels": near,
        "within_window_share": None if near is None else near / pixels,
        "reason": "Nearness needs --model-window." if near is None else None,
    }


def _estimates(estimates: dict[str, Estimate]) -> Json:
    return {name: each.as_json() for name, each in estimates.items()}


def _intervals(found: Findings) -> Json:
    settings, tiling = found.parameters.bootstrap, found.ground.tiling

    def own(each: MapFindings) -> Json:
        error = each.intervals.roc_auc_binning_error
        return {"metrics": _estimates(each.intervals.metrics), "roc_auc_binning_error": error}

    return {
        "method": settings.method,
        "level": settings.level,
        "resamples": settings.resamples,
        "seed": settings.seed,
        "requested_tile_size": found.parameters.tile_size,
        "tile_size": tiling.size,
        "tiles": len(tiling.cells),
        "binning": BINNING,
        "prediction": own(found.prediction),
        "controls": [
            {
                "name": each.name,
                **own(each),
                "primary_minus_control": _estimates(each.intervals.primary_minus_control),
            }
            for each in found.controls
        ],
    }


def _undefined(metrics: Metrics) -> dict[str, str]:
    """The reason for each null."""
    missing = "background" if metrics.ground_truth_ink_pixels else "ink"
    return {
        name: "No pixel is predicted as ink." if name == "precision" else f"The mask holds no {missing}."
        for name, value in metrics
        if value is None
    }
