"""Reads each crop's counts from an evaluation's bundle, so that `compare` can pair it with another's."""

from collections.abc import Mapping, Sequence
from typing import Any

from jobs.evidence.pictures import content_digest
from jobs.formats.snapshot import name_key
from jobs.paper.opening import OpenBundle
from jobs.paper.pairable import Pairable
from jobs.positive_holdout.protocol.roles import headline_among
from jobs.positive_holdout.protocol.schema import Bootstrap
from jobs.positive_holdout.report.files import SAMPLES_FILE
from jobs.positive_holdout.scoring.class_figures import OVERALL_LABELS, ConfusionMatrix
from jobs.positive_holdout.scoring.class_intervals import estimands_of_one_model
from jobs.positive_holdout.scoring.class_stage import Cell
from jobs.positive_holdout.scoring.counts import Counts
from jobs.positive_holdout.scoring.intervals import pooled_rate
from jobs.positive_holdout.scoring.rates import IOU, rates_with_intervals
from jobs.stats import Estimand, Sample

Crop = Mapping[str, Any]  # an entry of samples.json


def pairable_of(bundle: OpenBundle) -> Pairable:
    report = bundle.report
    roles = list(report["results"])
    bootstrap = Bootstrap(**{key: report["intervals"][key] for key in Bootstrap.model_fields})
    crops = sorted(bundle.document(SAMPLES_FILE), key=lambda crop: (crop["image_sha256"], crop["id"]))
    clusters = [name_key(crop[bootstrap.cluster]) for crop in crops]
    sample = Sample.of(clusters)

    estimands = {}
    for role in roles:
        of_role = [crop[role] for crop in crops]
        if report.get("classes"):
            estimands[role] = _of_classes(sample, of_role, report["classes"])
        else:
            estimands[role] = _of_one_target(sample, of_role, report["complete_labels"])

    # A pixel on which any model has no data is scored for none, so one model's counts show them.
    unscored = [crop[roles[0]]["ignored_pixels"] for crop in crops]
    items = {
        "They scored other crops.": [crop["image_sha256"] for crop in crops],
        "They have other classes.": report.get("classes"),
        "They scored the same crops against other labels.": [_labels(bundle, crop) for crop in crops],
        "Their predictions lack data on other pixels, so they scored other ones.": unscored,
        "They put the crops into other clusters.": clusters,
    }
    return Pairable(items, sample.design, bootstrap.settings, estimands, headline_among(roles))


def _labels(bundle: OpenBundle, crop: Crop) -> str | None:
    """A hash of the mask's pixels. That of its file would differ with the library that wrote it."""
    digest: str = crop["mask_sha256"]
    name = bundle.names_by_digest.get(digest)
    return (name and content_digest(bundle.read(name))) or digest


def _of_one_target(sample: Sample, crops: Sequence[Crop], complete_labels: bool) -> dict[str, Estimand]:
    pixels = [Counts.model_validate(crop).confusion for crop in crops]
    return {rate.label: pooled_rate(sample, rate, pixels) for rate in rates_with_intervals(complete_labels)}


def _of_classes(sample: Sample, crops: Sequence[Crop], classes: Mapping[str, int]) -> dict[str, Estimand]:
    matrices = []
    for crop in crops:
        cells = []
        for label, row in crop["confusion"].items():
            cells += [Cell(classes[label], classes[predicted], pixels) for predicted, pixels in row.items()]
        matrices.append(ConfusionMatrix(classes, cells))

    estimands = estimands_of_one_model(sample, matrices)
    titled = {title: estimands[figure, None] for figure, title in OVERALL_LABELS.items()}
    for name in classes:
        titled[f"IoU of {name}"] = estimands[IOU.name, name]
    return titled
