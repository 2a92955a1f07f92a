"""The figures and pictures of `report.html`."""

import numpy as np
from markupsafe import Markup

from jobs.ink_validation.findings import Findings, MapFindings
from jobs.ink_validation.intervals import TITLES
from jobs.ink_validation.pictures import OUTCOMES, OUTSIDE
from jobs.ink_validation.scoring import Scored
from jobs.ink_validation.tally import BANDS
from jobs.notes.numbers import UNDEFINED
from jobs.reports.figures import ForestRow, curves, forest_plot, histogram
from jobs.stats.arrays import Floats
from jobs.stats.exact import quotient
from services.blobs import Blobs

CALIBRATION_BINS = 10
VERDICTS = {"above": "prediction higher", "below": "prediction lower", "matches": "no clear difference"}


def decimal(value: float | None, sign: str = "") -> str:
    """Four places, and more where they would show a small figure as 0 or a large one as 1."""
    if value is None:
        return UNDEFINED
    places = 4
    while places < 10 and value % 1 and round(value, places) % 1 == 0:
        places += 1
    return f"{value:{sign}.{places}f}".replace("-", "−")


def signed(value: float | None) -> str:
    return decimal(value, "+")


def roc_points(scored: Scored) -> tuple[Floats, Floats]:
    """Exact points of the curve, one at the start of each bin."""
    from_the_top = np.pad(np.array(scored.bin_counts, float)[:, ::-1], ((0, 0), (1, 0))).cumsum(axis=1)
    false_positives, true_positives = from_the_top
    return false_positives / false_positives[-1], true_positives / true_positives[-1]


def calibration_points(scored: Scored) -> tuple[Floats, Floats]:
    """The mean score and the share of ink in each tenth of [0, 1]; NaN where no score lies there."""
    counts, sums = (
        np.array(each, float).reshape(2, CALIBRATION_BINS, -1).sum(axis=2)
        for each in (scored.band_counts, scored.band_sums)
    )
    pixels = counts.sum(axis=0)
    return quotient(sums.sum(axis=0), pixels), quotient(counts[1], pixels)


def _histogram(each: MapFindings) -> Markup:
    counts = dict(zip(("Background", "Ink"), each.scored.band_counts, strict=True))
    return histogram(counts, np.linspace(0, 1, BANDS + 1), label="Score", line=each.scored.metrics.threshold)


def _forest(found: Findings, metric: str) -> Markup:
    estimates = {each.name: each.intervals.primary_minus_control[metric] for each in found.controls}
    rows = [
        ForestRow(name, each.estimate, each.ci, each.descriptive, VERDICTS.get(each.verdict or "", ""))
        for name, each in estimates.items()
    ]
    return forest_plot(rows, reference=0, show=signed)


def page_context(found: Findings, blobs: Blobs) -> dict[str, object]:
    roc = None
    if found.prediction.scored.metrics.both_classes_present:
        series = {each.title: roc_points(each.scored) for each in found.maps}
        roc = curves(series, x_label="False-positive rate", y_label="Recall", diagonal=True)
    calibration = curves(
        {each.title: calibration_points(each.scored) for each in found.maps},
        x_label="Mean score",
        y_label="Share of ink",
        x_span=(0, 1),
        y_span=(0, 1),
        diagonal=True,
        markers=True,
    )
    estimates = [
        estimate
        for each in found.maps
        for estimate in (*each.intervals.metrics.values(), *each.intervals.primary_minus_control.values())
    ]
    return {
        "found": found,
        "titles": TITLES,
        "decimal": decimal,
        "doubts": list(dict.fromkeys(warning for each in estimates for warning in each.warnings)),
        "forests": {title: _forest(found, name) for name, title in TITLES.items() if found.controls},
        "roc": roc,
        "calibration": calibration,
        "histograms": [(each.title, _histogram(each)) for each in found.maps],
        "label_picture": blobs.read(found.ground.picture),
        "pictures": [
            (each.title, blobs.read(each.scored.score_picture), blobs.read(each.scored.error_picture))
            for each in found.maps
        ],
        "colours": {**OUTCOMES, "Outside the mask": OUTSIDE},
    }
