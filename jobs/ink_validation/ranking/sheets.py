"""The rows of `ranking.csv` and `controls.csv`, which `ranking.json` repeats."""

from jobs.ink_validation.ranking import wordings
from jobs.ink_validation.ranking.findings import Findings, Placing
from jobs.ink_validation.ranking.ranks import Difference
from jobs.ink_validation.ranking.spec import POOLED
from jobs.ink_validation.report.layout import reasons_for_nulls
from jobs.ink_validation.scoring.estimands import TITLES
from jobs.ink_validation.scoring.metrics import Confusion, Metrics
from jobs.notes import Note
from jobs.reports.sheet import Sheet

Cells = dict[str, object]

OTHER_METRICS = [name for name in Metrics.model_fields if name not in (*TITLES, "confusion")]
FROM_BEST = "difference_from_best"
GAIN = "primary_minus_control_roc_auc"


def _with_limits(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def ranking_sheet(found: Findings) -> Sheet:
    """`pooled` comes first, and in each segment the best model. One without figures comes last."""
    columns = ["segment", "model", "rank", "rank_low", "rank_high", *_with_limits("roc_auc")]
    columns += _with_limits(FROM_BEST)
    for metric in TITLES:
        if metric != "roc_auc":
            columns += _with_limits(metric)
    columns += [*OTHER_METRICS, *Confusion.model_fields, "training_overlap_pixels", "descriptive", "notes"]

    rows = []
    for segment, placings in found.placings.items():
        by_model = {each.model: _figures(found, segment, each) for each in placings}
        for model in found.parameters.models:
            if model not in by_model:
                by_model[model] = {"notes": [_why_absent(found, segment, model)]}
        for model, cells in by_model.items():
            rows.append({**dict.fromkeys(columns), "segment": segment, "model": model, **cells})
    return Sheet(columns, rows, note_columns=["notes"])


def controls_sheet(found: Findings) -> Sheet:
    columns = ["segment", "model", "control", *_with_limits(GAIN)]
    columns += [*TITLES, *OTHER_METRICS, *Confusion.model_fields, "notes"]
    rows = []
    for segment, placings in found.placings.items():
        for placing in placings:
            for control in placing.controls:
                row: Cells = {**dict.fromkeys(columns), "segment": segment, "model": placing.model}
                row |= {
                    "control": control.name,
                    **_difference(GAIN, control.gain),
                    **_points(control.metrics),
                }
                notes = [*reasons_for_nulls(control.metrics).values(), *placing.limits["roc_auc"].warnings]
                rows.append({**row, "notes": list(dict.fromkeys(notes))})
    return Sheet(columns, rows, note_columns=["notes"])


def _why_absent(found: Findings, segment: str, model: str) -> Note:
    if segment == POOLED:
        return wordings.NOT_POOLED(model=model, segments=found.parameters.segments_lacked_by(model))
    return wordings.LACKS_SEGMENT()


def _figures(found: Findings, segment: str, placing: Placing) -> Cells:
    cells = _points(placing.metrics)
    notes = list(reasons_for_nulls(placing.metrics).values())
    for metric, limits in placing.limits.items():
        if limits.ci:
            cells[f"{metric}_low"], cells[f"{metric}_high"] = limits.ci
        if cells[metric] is not None:
            notes += limits.warnings
    if standing := placing.standing:
        cells |= {"rank": standing.rank, "rank_low": standing.best_rank, "rank_high": standing.worst_rank}
        cells |= _difference(FROM_BEST, standing.from_best)
    cells["training_overlap_pixels"] = _overlap(found, segment, placing.model)
    cells["descriptive"] = placing.limits["roc_auc"].descriptive
    cells["notes"] = list(dict.fromkeys(notes))
    return cells


def _points(metrics: Metrics) -> Cells:
    return {**metrics.model_dump(exclude={"confusion"}), **metrics.confusion.model_dump()}


def _difference(name: str, difference: Difference | None) -> Cells:
    if difference is None:
        return {}
    low, high = difference.ci or (None, None)
    return dict(zip(_with_limits(name), [difference.estimate, low, high], strict=True))


def _overlap(found: Findings, segment: str, model: str) -> int | None:
    """None unless each segment of the row has a training mask."""
    segments = found.parameters.segments
    pixels = 0
    for name in segments if segment == POOLED else [segment]:
        training_mask = segments[name].entries[model].training_mask
        if training_mask is None:
            return None
        pixels += found.overlaps[training_mask].overlap_pixels
    return pixels
