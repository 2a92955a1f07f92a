"""Says what to resample where there are classes: each class's rates, the mean IoU and the accuracy."""

import json
from collections.abc import Sequence

from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.class_figures import ACCURACY, MEAN_IOU, ConfusionMatrix
from jobs.positive_holdout.scoring.intervals import pooled_rate, sample_of
from jobs.positive_holdout.scoring.rates import IOU, rates_with_intervals
from jobs.stats import Design, Estimand, Sample, difference
from jobs.stats.averages import average_of_defined

Figure = tuple[str, str | None]  # its name, and its class's. One of all classes together has None


def figure_key(role: str, figure: Figure, *, is_change: bool = False) -> str:
    """As JSON, so that no name of a class can make two keys alike."""
    return json.dumps([role, *figure, is_change])


def class_estimands(crops: Sequence[ClassCrop], protocol: Protocol) -> tuple[Design, dict[str, Estimand]]:
    """The clusters, and the estimands by `figure_key`."""
    sample = sample_of([crop.record for crop in crops], protocol)
    baseline = protocol.roles[0]
    estimands = {}
    for role in protocol.roles:
        matrices = [crop.matrices[role] for crop in crops]
        for figure, estimand in estimands_of_one_model(sample, matrices).items():
            estimands[figure_key(role, figure)] = estimand
            if role != baseline:
                of_baseline = estimands[figure_key(baseline, figure)]
                estimands[figure_key(role, figure, is_change=True)] = difference(estimand, of_baseline)
    return sample.design, estimands


def estimands_of_one_model(sample: Sample, crops: Sequence[ConfusionMatrix]) -> dict[Figure, Estimand]:
    names = list(crops[0].classes)
    by_crop = [crop.by_class() for crop in crops]
    estimands: dict[Figure, Estimand] = {}
    for name in names:
        pixels = [of_crop[name] for of_crop in by_crop]
        for rate in rates_with_intervals(complete_labels=True):
            estimands[rate.name, name] = pooled_rate(sample, rate, pixels)

    ious = [estimands[IOU.name, name] for name in names]
    estimands[MEAN_IOU, None] = average_of_defined(ious)

    correct = [crop.correct_pixels for crop in crops]
    scored = [crop.scored_pixels for crop in crops]
    informative = sample.where([pixels > 0 for pixels in scored])
    estimands[ACCURACY, None] = informative.ratio(correct, scored, unit=1)
    return estimands
