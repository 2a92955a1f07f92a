"""Draws one class's curves, with a line for each model and the registered decision marked."""

from collections.abc import Mapping

import numpy as np
from markupsafe import Markup

from jobs.positive_holdout.failures.curve import Curve
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.rates import BACKGROUND_RATE, PRECISION, RECALL, Rate
from jobs.reports import figures
from jobs.stats.arrays import Floats

_WHOLE = (0.0, 1.0)

Plot = tuple[Markup, str]  # with its caption


def plots_of(by_role: Mapping[str, Curve], protocol: Protocol) -> list[Plot]:
    threshold = None if protocol.classes else protocol.threshold
    decision = "decision" if threshold is None else f"threshold, {threshold:g}"
    ring = f"A ring marks the registered {decision}."

    plots = []
    if protocol.complete_labels:
        calibration = "Ten bins of probability. A calibrated model follows the diagonal."
        if threshold is not None:
            calibration += " The upright line is the registered threshold."
        plots.append((_precision_and_recall(by_role), f"Precision against recall. {ring}"))
        plots.append((_calibration(by_role, threshold), calibration))
        return plots

    any_pixels = next(iter(by_role.values())).registered
    for rate in (RECALL, BACKGROUND_RATE):
        if rate.denominator(any_pixels):
            plot = _by_threshold(by_role, rate, protocol.threshold)
            plots.append((plot, f"{rate.label} at each threshold. {ring}"))
    return plots


def _rates(curve: Curve, rate: Rate) -> Floats:
    """At each threshold, with NaN where it is undefined."""
    return np.array([rate.of(pixels) for pixels in curve.points.values()], dtype=float)


def _precision_and_recall(by_role: Mapping[str, Curve]) -> Markup:
    series = {}
    marks = {}
    for role, curve in by_role.items():
        series[role] = _rates(curve, RECALL), _rates(curve, PRECISION)
        recall = RECALL.of(curve.registered)
        precision = PRECISION.of(curve.registered)
        if recall is not None and precision is not None:
            marks[role] = recall, precision
    return figures.curves(
        series, x_label="Recall", y_label="Precision", x_span=_WHOLE, y_span=_WHOLE, marks=marks
    )


def _calibration(by_role: Mapping[str, Curve], threshold: float | None) -> Markup:
    series = {}
    for role, curve in by_role.items():
        predicted = [each.mean_probability for each in curve.calibration]
        observed = [each.positive_share for each in curve.calibration]
        series[role] = predicted, observed
    return figures.curves(
        series,
        x_label="Mean probability",
        y_label="Share that is labelled so",
        x_span=_WHOLE,
        y_span=_WHOLE,
        diagonal=True,
        markers=True,
        upright=threshold,
    )


def _by_threshold(by_role: Mapping[str, Curve], rate: Rate, threshold: float) -> Markup:
    series = {}
    marks = {}
    for role, curve in by_role.items():
        series[role] = curve.edges, _rates(curve, rate)
        marks[role] = threshold, rate.of(curve.registered) or 0.0
    return figures.curves(
        series, x_label="Threshold", y_label=rate.label, x_span=_WHOLE, y_span=_WHOLE, marks=marks
    )
