"""The files that an evaluation publishes."""

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.positive_holdout.protocol.pins import checkpoint_name
from jobs.positive_holdout.report.limitations import limitations, model_caveats
from jobs.positive_holdout.scoring.counts import delta
from jobs.positive_holdout.scoring.evaluation import Evaluation, ScoredCrop
from services.digests import digest_bytes
from services.names import file_name

REPORT_FILE = "positive-evaluation-report.json"
SAMPLES_FILE = "samples.json"
GROUPS_FILE = "groups.csv"


def _prediction_path(crop: ScoredCrop, role: str) -> str:
    return f"predictions/{role}/{file_name(crop.record.id)}.png"


def raster_files(evaluation: Evaluation) -> dict[str, str]:
    """Blobs, by their paths in the bundle."""
    files: dict[str, str] = {}
    for crop in evaluation.crops:
        files |= {_prediction_path(crop, role): digest for role, digest in crop.predictions.items()}
        for role, digest in crop.geotiffs.items():
            files[f"geotiffs/{role}/{file_name(crop.record.id)}.tif"] = digest
    return files


def _sample(crop: ScoredCrop, complete: bool) -> dict[str, object]:
    record = crop.record
    by_role = {
        role: {
            **counts.figures(complete),
            "prediction": _prediction_path(crop, role),
            "prediction_sha256": crop.predictions[role],
            **({"undefined": counts.undefined(complete)} if complete else {}),
        }
        for role, counts in crop.counts.items()
    }
    return {
        "id": record.id,
        "image_sha256": record.image_sha256,
        "mask_sha256": record.mask_sha256,
        "spatial_group": record.spatial_group,
        **by_role,
        "undefined": next(iter(crop.counts.values())).undefined(),
    }


def _groups(evaluation: Evaluation) -> bytes:
    rows = [
        [group.name, role, group.crops, *totals.values()]
        for group in evaluation.groups
        for role, totals in group.totals.items()
    ]
    return write_csv(["spatial_group", "model", "crops", *next(iter(evaluation.totals.values()))], rows)


def _intervals(evaluation: Evaluation) -> dict[str, object]:
    protocol, rates = evaluation.cohort.protocol, evaluation.rates
    changes = {
        role: {rate: evaluation.change(role, rate).as_json() for rate in rates} for role in protocol.roles[1:]
    }
    return {
        **protocol.bootstrap.model_dump(),
        "level": protocol.bootstrap.settings.level,
        "results": {
            role: {rate: evaluation.interval(role, rate).as_json() for rate in rates}
            for role in protocol.roles
        },
        "delta": changes.get(protocol.headline_role),
        "differences": changes,
    }


def _result(evaluation: Evaluation, role: str) -> dict[str, object]:
    protocol = evaluation.cohort.protocol
    return {
        "checkpoint_sha256": protocol.checkpoint_sha256[role],
        "format": protocol.format_of(role),
        "run_here": role not in protocol.declared_roles,
        "device": evaluation.predictions.devices.get(checkpoint_name(role)),
        "totals": evaluation.totals[role],
        "undefined": evaluation.sums[role].undefined(protocol.complete_labels),
    }


def _report(evaluation: Evaluation, samples_sha256: str) -> dict[str, object]:
    cohort, totals = evaluation.cohort, evaluation.totals
    protocol, freeze, baseline = cohort.protocol, cohort.report, cohort.protocol.roles[0]
    differences = {role: delta(totals[role], totals[baseline]) for role in protocol.roles[1:]}
    undefined = evaluation.pooled.undefined()
    if not differences:
        undefined["delta"] = "There is one model."
    if evaluation.predictions.device is None:
        undefined["device"] = "No model was run here."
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
        "device": evaluation.predictions.device,
        "package_versions": evaluation.predictions.package_versions,
        "batch_size": protocol.batch_size,
        **evaluation.coverage,
        "results": {role: _result(evaluation, role) for role in protocol.roles},
        "baseline": baseline,
        "delta": differences.get(protocol.headline_role),
        "differences": differences,
        "intervals": _intervals(evaluation),
        "undefined": undefined,
        "limitations": [*limitations(cohort), *model_caveats(evaluation)],
    }


def text_files(evaluation: Evaluation) -> dict[str, bytes]:
    complete = evaluation.cohort.protocol.complete_labels
    samples = dump_json([_sample(crop, complete) for crop in evaluation.crops])
    report = dump_json(_report(evaluation, digest_bytes(samples)))
    return {SAMPLES_FILE: samples, REPORT_FILE: report, GROUPS_FILE: _groups(evaluation)}
