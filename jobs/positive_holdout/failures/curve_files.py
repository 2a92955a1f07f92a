"""The files of the curves: `curves.json`, `curves.csv`, and the networks' scores, which they follow from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.inference.pinning import checkpoint_name
from jobs.inference.predictions import Predictions
from jobs.inference.scores import level_edges
from jobs.notes import with_codes
from jobs.positive_holdout.failures.comparing import Key
from jobs.positive_holdout.failures.crops import CountedCrop
from jobs.positive_holdout.failures.curve import Curve
from jobs.positive_holdout.failures.curves import AUROC, AVERAGE_PRECISION, LABELS, Curves
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.report.fields import Fields, interval_fields
from jobs.positive_holdout.scoring.rates import Confusion, Rate
from jobs.stats import Estimate
from services.names import file_name


def curve_files(curves: Curves) -> dict[str, bytes]:
    return {"curves.json": dump_json(_document(curves)), "curves.csv": _table(curves)}


def score_files(crops: Sequence[CountedCrop], predictions: Predictions, protocol: Protocol) -> dict[str, str]:
    """The digests of blobs, by path. Saved probabilities are left out, since they are among the inputs."""
    files = {}
    for role in protocol.roles_with_scores:
        if role in protocol.declared_roles:
            continue
        folders = [f"scores/{role}"]
        if protocol.class_values:
            folders = [f"scores/{role}/{value}" for value in protocol.class_values]
        for crop, digests in zip(crops, predictions.scores[checkpoint_name(role)], strict=True):
            for folder, digest in zip(folders, digests, strict=True):
                files[f"{folder}/{file_name(crop.record.id)}.png"] = digest
    return files


def _document(curves: Curves) -> Fields:
    protocol = curves.protocol
    baseline, *others = protocol.roles
    return {
        "format": 1,
        "descriptive": True,
        **with_codes("notes", curves.notes),
        "baseline": baseline,
        "results": {role: _of_model(curves, role, is_change=False) for role in protocol.roles},
        "differences": {role: _of_model(curves, role, is_change=True) for role in others},
        "level_edges": list(level_edges(protocol.threshold)),
    }


def _of_model(curves: Curves, role: str, *, is_change: bool) -> Fields:
    estimates = curves.figures.differences if is_change else curves.figures.results
    by_class = {}
    for name, by_role in curves.by_class.items():
        fields = _figures(curves, estimates, role, name)
        if role in by_role and not is_change:
            fields |= _shape(by_role[role], curves)
        by_class[name] = fields
    if curves.protocol.classes:
        return {"classes": by_class}
    [of_target] = by_class.values()
    return of_target


def _figures(curves: Curves, estimates: Mapping[Key, Estimate], role: str, class_name: str) -> Fields:
    fields: Fields = {}
    undefined = {}
    for figure in LABELS:
        key = Key(role, figure, class_name)
        if key in estimates:
            fields[figure] = interval_fields(estimates[key])
        else:
            fields[figure] = None
            undefined[figure] = curves.why_absent(key)
    return fields | with_codes("undefined", undefined)


def _shape(curve: Curve, curves: Curves) -> Fields:
    protocol = curves.protocol
    registered = _point(curve.registered, curves.rates)
    ranges = {AUROC: curve.auroc_range()}
    fields: Fields = {"registered": registered, "unrounded_range": ranges}
    if not protocol.classes:
        registered["threshold"] = protocol.threshold
    if protocol.complete_labels:
        ranges[AVERAGE_PRECISION] = curve.average_precision_range()
        fields["calibration"] = [asdict(each) for each in curve.calibration]
    return fields


def _point(pixels: Confusion, rates: Sequence[Rate]) -> Fields:
    point: Fields = {
        "true_positive_pixels": pixels.tp,
        "false_negative_pixels": pixels.fn,
        "false_positive_pixels": pixels.fp,
        "true_negative_pixels": pixels.tn,
    }
    for rate in rates:
        point[rate.name] = rate.of(pixels)
    return point


def _table(curves: Curves) -> bytes:
    """A row for each class, model and threshold."""
    protocol = curves.protocol
    rows = []
    for name, by_role in curves.by_class.items():
        for role, curve in by_role.items():
            for threshold, pixels in curve.points.items():
                is_registered = threshold == protocol.threshold and not protocol.classes
                rows.append([role, name, threshold, is_registered, *_point(pixels, curves.rates).values()])
    figures = _point(Confusion(0, 0, 0, 0), curves.rates)
    return write_csv(["model", "class", "threshold", "registered", *figures], rows)
