"""`ink-validation.json`. Other programs read this layout, so keys may be added and never changed."""

from jobs.ink_validation import wordings
from jobs.ink_validation.report.findings import Findings, MapFindings
from jobs.ink_validation.report.gate import unmet_reasons
from jobs.ink_validation.report.mistakes import likely_mistakes
from jobs.ink_validation.scoring.intervals import deltas
from jobs.ink_validation.scoring.metrics import Metrics
from jobs.ink_validation.spec import LABELS, TRAINING_MASK, VALIDATION_MASK, Parameters
from jobs.notes import Note, with_codes
from jobs.stats import Estimate

Json = dict[str, object]

SCHEMA_VERSION = 2
CONTROL_DELTAS = ("balanced_accuracy", "roc_auc", "ink_background_margin")


def lay_out(found: Findings) -> Json:
    parameters = found.parameters
    reasons = unmet_reasons(found)
    return {
        "schema_version": SCHEMA_VERSION,
        "tool": "holdout-jobs",
        **with_codes("purpose", wordings.PURPOSE()),
        "split": {
            **parameters.split.model_dump(),
            "known_ground_truth": True,
        },
        "model": {
            "checkpoint_sha256": parameters.checkpoint_sha256,
            "window_voxels_zyx": parameters.window,
        },
        "evaluation": found.prediction.scored.metrics,
        "controls": [_control(found.prediction, each) for each in found.controls],
        "inputs": _inputs(found),
        "prize_evidence_ready": not reasons,
        **with_codes("readiness_reasons", reasons),
        "evaluated_arrays_sha256": found.arrays_sha256,
        "alignment": {
            "rule": parameters.align,
            "evaluated_shape": found.ground.truth.shape,
        },
        "nodata": {
            "unscored_pixels": found.ground.unscored.pixels,
            "unscored_ink_pixels": found.ground.unscored.ink_pixels,
        },
        "measured_training_overlap": _overlap(found),
        "intervals": _intervals(found),
        **with_codes("undefined", _undefined(found)),
        **with_codes("warnings", likely_mistakes(found)),
    }


def _control(prediction: MapFindings, control: MapFindings) -> Json:
    entry: Json = {"name": control.name, "metrics": control.scored.metrics}
    differences = deltas(prediction.scored.metrics, control.scored.metrics)
    for metric in CONTROL_DELTAS:
        entry[f"primary_minus_control_{metric}"] = differences[metric]
    return entry


def _inputs(found: Findings) -> Json:
    parameters = found.parameters
    label_rule: Json = {
        "source_scale": parameters.label_scale,
        "binarization_threshold": parameters.label_threshold,
        "binarization_comparison": None if parameters.label_scale == "binary" else ">",
    }
    mask_rule = _mask_rule(parameters)
    inputs: Json = {
        "prediction": _scored_input(found, found.prediction),
        "labels": _input(found, LABELS, label_rule),
        "validation_mask": _input(found, VALIDATION_MASK, mask_rule),
        "controls": {each.name: _scored_input(found, each) for each in found.controls},
    }
    if found.overlap:
        inputs["training_mask"] = _input(found, TRAINING_MASK, mask_rule)
    return inputs


def _mask_rule(parameters: Parameters) -> Json:
    if parameters.mask_threshold is not None:
        return {
            "source_rule": "threshold",
            "binarization_comparison": ">",
            "binarization_threshold": parameters.mask_threshold,
        }
    return {
        "source_rule": parameters.mask_rule,
        "binarization_comparison": "> 0" if parameters.mask_rule == "positive" else None,
    }


def _scored_input(found: Findings, each: MapFindings) -> Json:
    return _input(found, each.source.name, {"source_scale": each.scored.scale})


def _input(found: Findings, name: str, rule: Json) -> Json:
    source = found.sources[name]
    return {
        "path": None,
        "sha256": source.sha256,
        **rule,
        "shape": source.as_stored().shape,
        **with_codes("conversions", found.conversions[name]),
        "nodata": {
            "stated": found.parameters.reading_of(name).nodata,
            "pixels": found.surveys[name].nodata_pixels,
            "unscored_pixels": found.ground.unscored.by_input.get(name, 0),
        },
    }


def _overlap(found: Findings) -> Json | None:
    overlap = found.overlap
    if overlap is None:
        return None
    pixels = found.ground.pixels
    near = overlap.near_pixels
    reason = wordings.NO_WINDOW() if near is None else None
    return {
        "training_pixels": overlap.training_pixels,
        "overlap_pixels": overlap.overlap_pixels,
        "overlap_share": overlap.overlap_pixels / pixels,
        "within_window_pixels": near,
        "within_window_share": None if near is None else near / pixels,
        **with_codes("reason", reason),
    }


def _intervals(found: Findings) -> Json:
    settings = found.parameters.bootstrap
    tiling = found.ground.tiling
    controls = []
    for each in found.controls:
        controls.append(
            {
                "name": each.name,
                **_own_intervals(each),
                "primary_minus_control": _estimates(each.intervals.primary_minus_control),
            }
        )
    return {
        "method": settings.method,
        "level": settings.level,
        "resamples": settings.resamples,
        "seed": settings.seed,
        "requested_tile_size": found.parameters.tile_size,
        "tile_size": tiling.size,
        "tiles": len(tiling.cells),
        **with_codes("binning", wordings.BINNING()),
        "prediction": _own_intervals(found.prediction),
        "controls": controls,
    }


def _own_intervals(each: MapFindings) -> Json:
    return {
        "metrics": _estimates(each.intervals.metrics),
        "roc_auc_binning_error": each.intervals.roc_auc_binning_error,
    }


def _estimates(estimates: dict[str, Estimate]) -> Json:
    by_metric: Json = {}
    for metric, estimate in estimates.items():
        by_metric[metric] = estimate.as_json() | with_codes("warnings", estimate.warnings)
    return by_metric


def _undefined(found: Findings) -> dict[str, dict[str, Note]]:
    """The reason for each null, by map and metric."""
    by_map = {}
    for each in found.maps:
        reasons = reasons_for_nulls(each.scored.metrics)
        if reasons:
            by_map[each.title] = reasons
    return by_map


def reasons_for_nulls(metrics: Metrics) -> dict[str, Note]:
    reasons = {}
    for metric, value in metrics:
        if value is not None:
            continue
        if metric == "precision":
            reasons[metric] = wordings.NOTHING_PREDICTED()
        else:
            reasons[metric] = wordings.CLASS_MISSING(missing=metrics.missing_class)
    return reasons
