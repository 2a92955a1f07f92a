"""The files that an evaluation publishes: its JSON report, each crop's and each group's figures, and masks.

A new field here needs a line in the verifier's table, jobs/evidence/methods/holdout.py.
"""

from collections.abc import Callable, Sequence
from functools import partial

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import with_codes
from jobs.positive_holdout.report.disputes import dispute_fields
from jobs.positive_holdout.report.fields import (
    Fields,
    all_intervals,
    interval_fields,
    model_fields,
    study_fields,
    undefined_of_study,
)
from jobs.positive_holdout.report.limitations import limitations, model_caveats
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.counts import delta
from jobs.positive_holdout.scoring.crops import ScoredCrop
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.rates import Rate
from jobs.runtime import Run
from jobs.stats import Estimate
from services.names import file_name

REPORT_FILE = "positive-evaluation-report.json"
SAMPLES_FILE = "samples.json"
GROUPS_FILE = "groups.csv"


def text_files(run: Run, evaluation: Evaluation) -> dict[str, bytes]:
    samples = dump_json([_sample(evaluation, crop) for crop in evaluation.crops])
    report = _report(evaluation, samples_sha256=run.cite(SAMPLES_FILE, samples))
    return {
        SAMPLES_FILE: samples,
        REPORT_FILE: dump_json(report),
        GROUPS_FILE: _groups(evaluation),
    }


def raster_files(crops: Sequence[ScoredCrop | ClassCrop]) -> dict[str, str]:
    """The digests of blobs, by their paths in the bundle."""
    files = {}
    for crop in crops:
        for role, digest in crop.predictions.items():
            files[prediction_path(crop, role)] = digest
        for role, digest in crop.geotiffs.items():
            files[_geotiff_path(crop, role)] = digest
    return files


def prediction_path(crop: ScoredCrop | ClassCrop, role: str) -> str:
    return f"predictions/{role}/{file_name(crop.record.id)}.png"


def _geotiff_path(crop: ScoredCrop | ClassCrop, role: str) -> str:
    return f"geotiffs/{role}/{file_name(crop.record.id)}.tif"


def sample_identity(crop: ScoredCrop | ClassCrop) -> Fields:
    """The fields that begin a crop's entry in `samples.json`."""
    record = crop.record
    return {
        "id": record.id,
        "image_sha256": record.image_sha256,
        "mask_sha256": record.mask_sha256,
        "spatial_group": record.spatial_group,
    }


def _sample(evaluation: Evaluation, crop: ScoredCrop) -> Fields:
    protocol = evaluation.protocol
    sample = sample_identity(crop)
    for role, counts in crop.counts.items():
        of_model: Fields = {
            **counts.figures(protocol.complete_labels),
            "prediction": prediction_path(crop, role),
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
    predictions = evaluation.predictions

    baseline, *others = protocol.roles
    differences = {}
    for role in others:
        differences[role] = delta(evaluation.totals[role], evaluation.totals[baseline])

    undefined = evaluation.pooled.undefined() | undefined_of_study(cohort, predictions)

    return {
        **study_fields(cohort, predictions, samples_sha256),
        **evaluation.coverage,
        "unpredicted": evaluation.unpredicted,
        "results": {role: _result(evaluation, role) for role in protocol.roles},
        "baseline": baseline,
        "delta": differences.get(protocol.headline_role),
        "differences": differences,
        "intervals": _intervals(evaluation),
        "disputes": dispute_fields(evaluation.disputes, protocol),
        **with_codes("undefined", undefined),
        **with_codes("limitations", limitations(cohort) + model_caveats(evaluation)),
    }


def _result(evaluation: Evaluation, role: str) -> Fields:
    protocol = evaluation.protocol
    undefined = evaluation.sums[role].undefined(protocol.complete_labels)
    return {
        **model_fields(protocol, evaluation.predictions, role),
        "totals": evaluation.totals[role],
        "unpredicted": evaluation.unpredicted_by(role),
        **with_codes("undefined", undefined),
    }


def _intervals(evaluation: Evaluation) -> Fields:
    def by_rate(estimate_of: Callable[[str, Rate], Estimate], role: str) -> Fields:
        fields: Fields = {}
        for rate in evaluation.rates:
            fields[rate.name] = interval_fields(estimate_of(role, rate))
        return fields

    return all_intervals(
        evaluation.protocol,
        of_model=partial(by_rate, evaluation.interval),
        of_change=partial(by_rate, evaluation.change),
    )
