"""The text files of an evaluation with classes: its JSON report, and each crop's and each group's figures."""

from collections.abc import Callable
from functools import partial

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.inference.spec import COCO
from jobs.notes import with_codes
from jobs.positive_holdout import wordings
from jobs.positive_holdout.report.disputes import dispute_fields
from jobs.positive_holdout.report.fields import (
    Fields,
    all_intervals,
    interval_fields,
    model_fields,
    study_fields,
    undefined_of_study,
)
from jobs.positive_holdout.report.files import (
    GROUPS_FILE,
    REPORT_FILE,
    SAMPLES_FILE,
    prediction_path,
    sample_identity,
)
from jobs.positive_holdout.report.limitations import class_caveats, limitations
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.class_evaluation import ClassEvaluation
from jobs.positive_holdout.scoring.class_figures import ACCURACY, MEAN_IOU, OVERALL_LABELS, ConfusionMatrix
from jobs.positive_holdout.scoring.counts import delta
from jobs.runtime import Run
from jobs.stats import Estimate


def class_text_files(run: Run, evaluation: ClassEvaluation) -> dict[str, bytes]:
    samples = dump_json([_sample(crop) for crop in evaluation.crops])
    report = _report(evaluation, samples_sha256=run.cite(SAMPLES_FILE, samples))
    return {
        SAMPLES_FILE: samples,
        REPORT_FILE: dump_json(report),
        GROUPS_FILE: _groups(evaluation),
    }


def _sample(crop: ClassCrop) -> Fields:
    sample = sample_identity(crop)
    for role, matrix in crop.matrices.items():
        by_label: dict[str, dict[str, int]] = {}
        for label, predicted, pixels in matrix.named_cells():
            by_label.setdefault(label, {})[predicted] = pixels
        sample[role] = {
            **matrix.totals(),
            "confusion": by_label,
            "prediction": prediction_path(crop, role),
            "prediction_sha256": crop.predictions[role],
            **with_codes("undefined", matrix.undefined()),
        }
    return sample


def _groups(evaluation: ClassEvaluation) -> bytes:
    """A row for each group, model and class. The last two columns are of all classes together."""
    any_class, *_ = evaluation.pooled.counts().values()
    figures = any_class.figures(complete_labels=True)
    columns = ["spatial_group", "model", "class", "crops", *figures, MEAN_IOU, ACCURACY]
    rows = []
    for group in evaluation.groups:
        for role, matrix in group.matrices.items():
            overall = [matrix.mean_iou, matrix.accuracy]
            for name, counts in matrix.counts().items():
                figures = counts.figures(complete_labels=True)
                rows.append([group.name, role, name, group.crops, *figures.values(), *overall])
    return write_csv(columns, rows)


def _report(evaluation: ClassEvaluation, samples_sha256: str) -> Fields:
    cohort = evaluation.cohort
    protocol = cohort.protocol
    baseline, *others = protocol.roles
    differences = {role: _difference(evaluation.matrices[role], evaluation.pooled) for role in others}
    undefined = undefined_of_study(cohort, evaluation.predictions)
    cuts_scores = any(protocol.format_of(role) == COCO for role in protocol.roles)
    if not cuts_scores:
        undefined["threshold"] = wordings.HIGHEST_CLASS_WINS()
    intervals = all_intervals(
        protocol,
        of_model=partial(_intervals, evaluation, evaluation.interval),
        of_change=partial(_intervals, evaluation, evaluation.change),
    )
    return {
        **study_fields(cohort, evaluation.predictions, samples_sha256),
        "threshold": protocol.threshold if cuts_scores else None,
        "classes": evaluation.classes,
        "ignored_coverage": evaluation.ignored_coverage,
        "results": {role: _result(evaluation, role) for role in protocol.roles},
        "baseline": baseline,
        "delta": differences.get(protocol.headline_role),
        "differences": differences,
        "intervals": intervals,
        "disputes": dispute_fields(evaluation.disputes, protocol),
        **with_codes("undefined", undefined),
        **with_codes("limitations", limitations(cohort) + class_caveats(evaluation)),
    }


def _result(evaluation: ClassEvaluation, role: str) -> Fields:
    matrix = evaluation.matrices[role]
    by_class = {}
    for name, counts in matrix.counts().items():
        by_class[name] = {
            "value": evaluation.classes[name],
            **counts.figures(complete_labels=True),
            **with_codes("undefined", counts.undefined(complete_labels=True)),
        }
    return {
        **model_fields(evaluation.protocol, evaluation.predictions, role),
        "totals": matrix.totals(),
        "classes": by_class,
        "confusion_matrix": matrix.rows(),
        "unpredicted": {"pixels": evaluation.unpredicted_by(role)},
        **with_codes("undefined", matrix.undefined()),
    }


def _difference(model: ConfusionMatrix, baseline: ConfusionMatrix) -> Fields:
    of_baseline = baseline.counts()
    by_class = {}
    for name, counts in model.counts().items():
        figures = counts.figures(complete_labels=True)
        by_class[name] = delta(figures, of_baseline[name].figures(complete_labels=True))
    return {**delta(model.totals(), baseline.totals()), "classes": by_class}


def _intervals(evaluation: ClassEvaluation, estimate_of: Callable[..., Estimate], role: str) -> Fields:
    fields: Fields = {figure: interval_fields(estimate_of(role, figure)) for figure in OVERALL_LABELS}
    by_class: dict[str, Fields] = {}
    for name in evaluation.classes:
        by_class[name] = {}
        for rate in evaluation.rates:
            by_class[name][rate.name] = interval_fields(estimate_of(role, rate.name, name))
    return fields | {"classes": by_class}
