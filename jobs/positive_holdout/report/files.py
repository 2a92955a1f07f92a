"""The files that an evaluation publishes: its JSON report, each crop's and each group's figures, and masks.

A new field here needs a line in the verifier's table, jobs/evidence/methods/holdout.py.
"""

from collections.abc import Callable

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import with_codes
from jobs.positive_holdout import wordings
from jobs.positive_holdout.protocol.pins import checkpoint_name
from jobs.positive_holdout.report.limitations import limitations, model_caveats
from jobs.positive_holdout.scoring.counts import delta
from jobs.positive_holdout.scoring.crops import ScoredCrop
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.intervals import interval_rule
from jobs.positive_holdout.scoring.rates import Rate
from jobs.runtime import Run
from jobs.stats import Estimate
from services.names import file_name

REPORT_FILE = "positive-evaluation-report.json"
SAMPLES_FILE = "samples.json"
GROUPS_FILE = "groups.csv"

Fields = dict[str, object]


def text_files(run: Run, evaluation: Evaluation) -> dict[str, bytes]:
    samples = dump_json([_sample(evaluation, crop) for crop in evaluation.crops])
    report = _report(evaluation, samples_sha256=run.cite(SAMPLES_FILE, samples))
    return {
        SAMPLES_FILE: samples,
        REPORT_FILE: dump_json(report),
        GROUPS_FILE: _groups(evaluation),
    }


def raster_files(evaluation: Evaluation) -> dict[str, str]:
    """The digests of blobs, by their paths in the bundle."""
    files = {}
    for crop in evaluation.crops:
        for role, digest in crop.predictions.items():
            files[_prediction_path(crop, role)] = digest
        for role, digest in crop.geotiffs.items():
            files[_geotiff_path(crop, role)] = digest
    return files


def _prediction_path(crop: ScoredCrop, role: str) -> str:
    return f"predictions/{role}/{file_name(crop.record.id)}.png"


def _geotiff_path(crop: ScoredCrop, role: str) -> str:
    return f"geotiffs/{role}/{file_name(crop.record.id)}.tif"


def _sample(evaluation: Evaluation, crop: ScoredCrop) -> Fields:
    protocol = evaluation.protocol
    record = crop.record
    sample: Fields = {
        "id": record.id,
        "image_sha256": record.image_sha256,
        "mask_sha256": record.mask_sha256,
        "spatial_group": record.spatial_group,
    }
    for role, counts in crop.counts.items():
        of_model: Fields = {
            **counts.figures(protocol.complete_labels),
            "prediction": _prediction_path(crop, role),
            "prediction_sha256": crop.predictions[role],
        }
        if protocol.complete_labels:  # whether a precision is defined depends on the model
            of_model |= with_codes("undefined", counts.undefined(complete_labels=True))
        sample[role] = of_model

    baseline = protocol.roles[0]
    return sample | with_codes("undefined", crop.counts[baseline].undefined())


def _groups(evaluation: Evaluation) -> bytes:
    baseline = evaluation.protocol.roles[0]
    columns = ["spatial_group", "model", "crops", *evaluation.totals[baseline]]
    rows = []
    for group in evaluation.groups:
        for role, totals in group.totals.items():
            rows.append([group.name, role, group.crops, *totals.values()])
    return write_csv(columns, rows)


def _report(evaluation: Evaluation, samples_sha256: str) -> Fields:
    cohort = evaluation.cohort
    protocol = cohort.protocol
    freeze = cohort.report
    predictions = evaluation.predictions

    baseline, *others = protocol.roles
    differences = {}
    for role in others:
        differences[role] = delta(evaluation.totals[role], evaluation.totals[baseline])

    undefined = evaluation.pooled.undefined()
    if not differences:
        undefined["delta"] = wordings.ONE_MODEL()
    if predictions.device is None:
        undefined["device"] = wordings.NO_MODEL_RUN()

    return {
        "format": 1,
        "ok": True,
        "samples": len(evaluation.crops),
        "deferred_samples": len(freeze.decisions) - len(evaluation.crops),
        "dataset_fingerprint": freeze.dataset_fingerprint,
        "protocol_sha256": freeze.protocol_sha256,
        "freeze_report_sha256": cohort.report_sha256,
        "samples_sha256": samples_sha256,
        "target": protocol.target,
        "reviews": len(cohort.reviews),
        "reviewer_type": protocol.annotation_schema.reviewer_type,
        "complete_labels": protocol.complete_labels,
        "threshold": protocol.threshold,
        "device": predictions.device,
        "package_versions": predictions.package_versions,
        "batch_size": protocol.batch_size,
        **evaluation.coverage,
        "unpredicted": evaluation.unpredicted,
        "results": {role: _result(evaluation, role) for role in protocol.roles},
        "baseline": baseline,
        "delta": differences.get(protocol.headline_role),
        "differences": differences,
        "intervals": _intervals(evaluation),
        **with_codes("undefined", undefined),
        **with_codes("limitations", limitations(cohort) + model_caveats(evaluation)),
    }


def _result(evaluation: Evaluation, role: str) -> Fields:
    protocol = evaluation.protocol
    undefined = evaluation.sums[role].undefined(protocol.complete_labels)
    return {
        "checkpoint_sha256": protocol.checkpoint_sha256[role],
        "format": protocol.format_of(role),
        "run_here": role not in protocol.declared_roles,
        "device": evaluation.predictions.devices.get(checkpoint_name(role)),
        "totals": evaluation.totals[role],
        "unpredicted": evaluation.unpredicted_by(role),
        **with_codes("undefined", undefined),
    }


def _intervals(evaluation: Evaluation) -> Fields:
    protocol = evaluation.protocol

    def by_rate(estimate_of: Callable[[str, Rate], Estimate], role: str) -> Fields:
        fields: Fields = {}
        for rate in evaluation.rates:
            estimate = estimate_of(role, rate)
            fields[rate.name] = estimate.as_json() | with_codes("warnings", estimate.warnings)
        return fields

    results = {role: by_rate(evaluation.interval, role) for role in protocol.roles}
    changes = {role: by_rate(evaluation.change, role) for role in protocol.roles[1:]}
    return {
        **protocol.bootstrap.model_dump(),
        "level": protocol.bootstrap.settings.level,
        **with_codes("rule", interval_rule(protocol)),
        "results": results,
        "delta": changes.get(protocol.headline_role),
        "differences": changes,
    }
