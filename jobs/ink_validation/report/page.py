"""The figures and pictures of `report.html`."""

import numpy as np
from markupsafe import Markup

from jobs.ink_validation.inputs.view import OUTCOME_TEXTURES, OUTCOMES, OUTSIDE
from jobs.ink_validation.report.findings import Findings, MapFindings
from jobs.ink_validation.report.gate import conditions_of, unmet_reasons
from jobs.ink_validation.report.mistakes import likely_mistakes
from jobs.ink_validation.report.precision import decimal, format_for
from jobs.ink_validation.scoring.estimands import TITLES
from jobs.ink_validation.scoring.stage import Scored
from jobs.ink_validation.scoring.tally import BANDS, INK
from jobs.notes import Note
from jobs.reports.figures import ForestRow, curves, forest_plot, histogram
from jobs.stats.arrays import Floats
from jobs.stats.exact import quotient
from services.blobs import Blobs

CALIBRATION_BINS = 10
PLOTTED_DIFFERENCES = ("roc_auc", "balanced_accuracy", "false_positive_rate", "f1", "ink_background_margin")
VERDICTS = {
    "above": "prediction higher",
    "below": "prediction lower",
    "matches": "no clear difference",
    None: "",
}


def page_context(found: Findings, blobs: Blobs) -> dict[str, object]:
    histograms = []
    pictures = []
    for each in found.maps:
        histograms.append((each.title, _histogram(each)))
        scores = blobs.read(each.scored.score_picture)
        errors = blobs.read(each.scored.error_picture)
        pictures.append((each.title, scores, errors))

    forests = {}
    if found.controls:
        for metric in PLOTTED_DIFFERENCES:
            forests[TITLES[metric]] = _forest(found, metric)

    return {
        "found": found,
        "conditions": conditions_of(found),
        "is_gate_met": not unmet_reasons(found),
        "mistakes": likely_mistakes(found),
        "titles": TITLES,
        "decimal": decimal,
        "format_for": format_for,
        "doubts": _doubts(found),
        "forests": forests,
        "roc": _roc_curves(found),
        "calibration": _calibration(found),
        "histograms": histograms,
        "label_picture": blobs.read(found.ground.picture),
        "pictures": pictures,
        "colours": {**OUTCOMES, "Outside the mask": OUTSIDE},
        "textures": OUTCOME_TEXTURES,
    }


def _doubts(found: Findings) -> list[Note]:
    """The warnings of all the intervals, each once."""
    doubts: list[Note] = []
    for each in found.maps:
        for estimates in (each.intervals.metrics, each.intervals.primary_minus_control):
            for estimate in estimates.values():
                doubts += estimate.warnings
    return list(dict.fromkeys(doubts))


def _forest(found: Findings, metric: str) -> Markup:
    rows = []
    for control in found.controls:
        gain = control.intervals.primary_minus_control[metric]
        verdict = VERDICTS[gain.verdict]
        rows.append(ForestRow(control.name, gain.estimate, gain.ci, gain.descriptive, verdict))
    return forest_plot(rows, reference=0)


def _roc_curves(found: Findings) -> Markup | None:
    if not found.prediction.scored.metrics.both_classes_present:
        return None
    series = {each.title: _roc_points(each.scored) for each in found.maps}
    return curves(series, x_label="False-positive rate", y_label="Recall", diagonal=True)


def _roc_points(scored: Scored) -> tuple[Floats, Floats]:
    """Exact points of the curve, one at the start of each bin."""
    background, ink = scored.bin_counts
    return _share_from_the_top(background), _share_from_the_top(ink)


def _share_from_the_top(counts: list[int]) -> Floats:
    passed = np.cumsum([0, *reversed(counts)], dtype=float)
    shares: Floats = passed / passed[-1]
    return shares


def _calibration(found: Findings) -> Markup:
    series = {each.title: _calibration_points(each.scored) for each in found.maps}
    return curves(
        series,
        x_label="Mean score",
        y_label="Share of ink",
        x_span=(0, 1),
        y_span=(0, 1),
        diagonal=True,
        markers=True,
    )


def _calibration_points(scored: Scored) -> tuple[Floats, Floats]:
    """The mean score and the share of ink in each tenth of [0, 1]; NaN where no score lies there."""
    counts = _by_tenth(np.array(scored.band_counts, float))
    sums = _by_tenth(np.array(scored.band_sums))
    pixels = counts.sum(axis=0)
    mean_scores = quotient(sums.sum(axis=0), pixels)
    ink_shares = quotient(counts[INK], pixels)
    return mean_scores, ink_shares


def _by_tenth(by_band: Floats) -> Floats:
    tenths: Floats = by_band.reshape(2, CALIBRATION_BINS, -1).sum(axis=2)
    return tenths


def _histogram(each: MapFindings) -> Markup:
    background, ink = each.scored.band_counts
    return histogram(
        {"Background": background, "Ink": ink},
        np.linspace(0, 1, BANDS + 1),
        label="Score",
        line=each.scored.metrics.threshold,
    )
