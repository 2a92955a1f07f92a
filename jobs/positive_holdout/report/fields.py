"""The parts of the JSON report that are the same for one target and for classes."""

from collections.abc import Callable

from jobs.inference.pinning import checkpoint_name
from jobs.inference.predictions import Predictions
from jobs.notes import Note, with_codes
from jobs.positive_holdout import wordings
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.intervals import interval_rule
from jobs.stats import Estimate

Fields = dict[str, object]


def study_fields(cohort: Cohort, predictions: Predictions, samples_sha256: str) -> Fields:
    protocol = cohort.protocol
    freeze = cohort.report
    crops = len(cohort.eligible)
    return {
        "format": 1,
        "ok": True,
        "samples": crops,
        "deferred_samples": len(freeze.decisions) - crops,
        "dataset_fingerprint": freeze.dataset_fingerprint,
        "protocol_sha256": freeze.protocol_sha256,
        "freeze_report_sha256": cohort.report_sha256,
        "samples_sha256": samples_sha256,
        "target": protocol.target,
        "reviews": len(cohort.reviews),
        "reviewer_type": protocol.annotation_schema.reviewer_type,
        **({"rulings": freeze.rulings} if freeze.rulings else {}),
        "complete_labels": protocol.complete_labels,
        "threshold": protocol.threshold,
        "device": predictions.device,
        "package_versions": predictions.package_versions,
        "batch_size": protocol.batch_size,
    }


def undefined_of_study(cohort: Cohort, predictions: Predictions) -> dict[str, Note]:
    undefined = {}
    if len(cohort.protocol.roles) == 1:
        undefined["delta"] = wordings.ONE_MODEL()
    if predictions.device is None:
        undefined["device"] = wordings.NO_MODEL_RUN()
    if len(cohort.reviews) == 1:
        undefined["disputes"] = wordings.ONE_REVIEW()
    return undefined


def model_fields(protocol: Protocol, predictions: Predictions, role: str) -> Fields:
    return {
        "checkpoint_sha256": protocol.checkpoint_sha256[role],
        "format": protocol.format_of(role),
        "run_here": role not in protocol.declared_roles,
        "device": predictions.devices.get(checkpoint_name(role)),
    }


def interval_fields(estimate: Estimate) -> Fields:
    return estimate.as_json() | with_codes("warnings", estimate.warnings)


def all_intervals(
    protocol: Protocol, of_model: Callable[[str], Fields], of_change: Callable[[str], Fields]
) -> Fields:
    """Both functions take a role."""
    changes = {role: of_change(role) for role in protocol.roles[1:]}
    return {
        **protocol.bootstrap.model_dump(),
        "level": protocol.bootstrap.settings.level,
        **with_codes("rule", interval_rule(protocol)),
        "results": {role: of_model(role) for role in protocol.roles},
        "delta": changes.get(protocol.headline_role),
        "differences": changes,
    }
