"""Every model's curves, and the three figures that sum them up, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from jobs.inference.predictions import Predictions
from jobs.inference.scores import level_edges
from jobs.notes import Note
from jobs.positive_holdout.failures import wordings
from jobs.positive_holdout.failures.comparing import Compared, Key, compare
from jobs.positive_holdout.failures.crops import CountedCrop, class_names, pixels_of
from jobs.positive_holdout.failures.curve import CALIBRATION_BINS, Curve, Span
from jobs.positive_holdout.failures.rounding import warn_of_rounding
from jobs.positive_holdout.failures.tally import TALLY, crops_to_tally
from jobs.positive_holdout.protocol.curves import excess_of_curves
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.intervals import pooled_rate, sample_of
from jobs.positive_holdout.scoring.rates import BACKGROUND_RATE, RECALL, Confusion, Rate
from jobs.runtime import Run
from jobs.stats import Estimand, Sample, formula
from jobs.stats.arrays import Floats
from jobs.stats.average_precision import BinnedAveragePrecision
from jobs.stats.estimands import SHARE
from jobs.stats.support import Support
from services.errors import InputError

CROPS_A_MESSAGE = 64

AVERAGE_PRECISION = "average_precision"
AUROC = "auroc"
CALIBRATION_ERROR = "calibration_error"
LABELS = {AVERAGE_PRECISION: "Average precision", AUROC: "AUROC", CALIBRATION_ERROR: "Calibration error"}


@dataclass(frozen=True)
class Curves:
    protocol: Protocol
    by_class: dict[str, dict[str, Curve]]  # and then by role, for the models that have scores
    figures: Compared
    rates: Sequence[Rate]  # given at each threshold

    @property
    def notes(self) -> list[Note]:
        notes = [wordings.CURVES_ARE_DESCRIPTIVE()]
        if not self.protocol.complete_labels:
            notes.append(wordings.CURVES_ON_PARTIAL_LABELS())
        if self.protocol.classes:
            notes.append(wordings.ONE_AGAINST_THE_REST())
        return notes

    def why_absent(self, key: Key) -> Note:
        """For a figure, or its difference, that `figures` lacks."""
        if key.role not in self.protocol.roles_with_scores:
            return wordings.NO_SCORES()
        if key not in self.figures.results:
            return wordings.NEEDS_COMPLETE_LABELS()
        return wordings.BASELINE_HAS_NO_SCORES()


def measure_curves(
    run: Run,
    crops: Sequence[CountedCrop],
    predictions: Predictions,
    protocol: Protocol,
    rates: Sequence[Rate],
) -> Curves:
    sample = sample_of([crop.record for crop in crops], protocol)
    clusters = sample.design.clusters
    if excess := excess_of_curves(protocol, clusters):
        raise InputError(f"The protocol asks for curves, but {excess}. Register it with --no-curves.")

    roles = protocol.roles_with_scores
    names = class_names(protocol)
    edges = level_edges(protocol.threshold)
    tallies = run.map(TALLY, crops_to_tally(crops, predictions, protocol), per_message=CROPS_A_MESSAGE)
    shape = (len(roles), len(names), 2, len(edges))
    counts = np.zeros((clusters, *shape), np.int64)
    for cluster, tally in zip(sample.clusters, tallies, strict=True):
        counts[cluster] += tally.counts().reshape(shape)

    by_class: dict[str, dict[str, Curve]] = {name: {} for name in names}
    estimands = {}
    for (role_index, role), (class_index, name) in product(enumerate(roles), enumerate(names)):
        pixels = pixels_of(crops, role, class_index)
        own = counts[:, role_index, class_index]
        registered = Confusion(*np.sum(pixels, axis=0).tolist())
        curve = Curve(edges, positives=own[:, 0], negatives=own[:, 1], registered=registered)
        by_class[name][role] = curve
        for figure, estimand in _estimands(curve, sample, pixels, protocol.complete_labels).items():
            estimands[Key(role, figure, name)] = estimand

    figures = compare(run, sample.design, estimands, protocol)
    ranges = _unrounded_ranges(by_class)
    return Curves(protocol, by_class, warn_of_rounding(figures, ranges, protocol.roles[0]), rates)


def _unrounded_ranges(by_class: Mapping[str, Mapping[str, Curve]]) -> dict[Key, Span | None]:
    ranges = {}
    for name, by_role in by_class.items():
        for role, curve in by_role.items():
            ranges[Key(role, AUROC, name)] = curve.auroc_range()
            ranges[Key(role, AVERAGE_PRECISION, name)] = curve.average_precision_range()
    return ranges


def _estimands(
    curve: Curve, crops: Sample, pixels: Sequence[Confusion], complete_labels: bool
) -> dict[str, Estimand]:
    """As with a rate, only the clusters that hold the pixels on which a figure rests count towards it."""
    clusters = Sample.of_clusters(crops.design.clusters)
    with_positives = pooled_rate(crops, RECALL, pixels).support
    with_negatives = pooled_rate(crops, BACKGROUND_RATE, pixels).support

    auroc = clusters.binned_auroc(curve.positives, curve.negatives)
    with_both = Support.joint([with_positives, with_negatives])
    weaker = min(with_positives, with_negatives, key=lambda support: support.fewest_clusters)
    auroc = replace(auroc, support=replace(with_both, holds_rows=weaker.holds_rows))
    if not complete_labels:
        return {AUROC: auroc}

    average_precision = Estimand(
        statistic=BinnedAveragePrecision(curve.positives, curve.negatives),
        support=with_positives,
        bounds=SHARE,
        undefined_when=wordings.NO_POSITIVE,
    )
    scored = [sum(crop) for crop in pixels]
    with_pixels = crops.where(np.greater(scored, 0)).ratio(scored, scored).support
    calibration_error = replace(_calibration_error(curve, clusters), support=with_pixels)
    return {AVERAGE_PRECISION: average_precision, AUROC: auroc, CALIBRATION_ERROR: calibration_error}


def _calibration_error(curve: Curve, clusters: Sample) -> Estimand:
    """Σ over the bins of |positive pixels − summed probability|, over all pixels."""
    gaps = []
    for index in range(CALIBRATION_BINS):
        _, positives, probabilities = curve.in_calibration_bin(index)
        gaps.append(clusters.total(positives - probabilities))
    pixels = curve.positives.sum(axis=1) + curve.negatives.sum(axis=1)
    return formula(_mean_absolute_gap, clusters.total(pixels), *gaps, bounds=SHARE)


def _mean_absolute_gap(pixels: Floats, *gaps: Floats) -> Floats:
    total = np.zeros_like(pixels)
    for gap in gaps:
        total += np.abs(gap)
    return total / pixels
