"""The first screen of the page: how well the map tells ink from background, beside its controls."""

from jobs.ink_validation.report.findings import Findings
from jobs.ink_validation.report.mistakes import likely_mistakes
from jobs.ink_validation.report.precision import decimal, format_for
from jobs.notes.numbers import counted
from jobs.reports.answer import Answer, in_words
from jobs.reports.figures import ForestRow, forest_plot

CHANCE = 0.5
PERFECT = 1
MAPS_SHOWN = 4
NOT_READING = (
    "This measures how well ink is found, and does not show that any text can be read. The intervals speak "
    "for this surface, and not for other scrolls."
)
SAME_SEGMENT = (
    "The training data come from this same segment. That is the easiest test, and the model may do "
    "much worse on a new segment."
)


def answer(found: Findings) -> Answer:
    level = found.parameters.bootstrap.level
    roc_auc = found.prediction.intervals.metrics["roc_auc"]
    figure = in_words(roc_auc.estimate, roc_auc.ci, format_for(roc_auc.ci), level=level)
    finding = (
        f"The predicted map tells labelled ink from background with an AUC of {figure}, where 0.5 is chance."
    )
    if roc_auc.estimate is None:
        finding = "The scored area holds only ink or only background, so the map's AUC is undefined."
    elif found.controls:
        finding += f" {_against_controls(found)}"

    rows = []
    for each in found.maps[:MAPS_SHOWN]:
        estimate = each.intervals.metrics["roc_auc"]
        rows.append(ForestRow(each.title, estimate.estimate, estimate.ci, estimate.descriptive))

    metrics = found.prediction.scored.metrics
    tiles = counted(len(found.ground.tiling.cells), "tile")
    holdout_level = found.parameters.split.holdout_level or "not declared"
    # One of each: a lesser mistake, such as an unnamed checkpoint, must not hide a doubt about the interval.
    doubts = [*likely_mistakes(found)[:1], *roc_auc.warnings[:1]]
    of_holdout = [SAME_SEGMENT] if holdout_level == "within-segment" else []
    return Answer(
        finding=finding,
        picture=forest_plot(
            rows,
            label=f"AUC, with its {100 * level:g}% interval",
            reference=CHANCE,
            reference_name="chance",
            span=[PERFECT],
            show=None if roc_auc.ci else decimal,
        ),
        rests_on=f"{counted(metrics.pixels, 'pixel')} in {tiles} of one surface, of which "
        f"{metrics.ground_truth_ink_pixels:,} are ink. Holdout level: {holdout_level}.",
        caveats=[*doubts, *of_holdout, NOT_READING],
    )


def _against_controls(found: Findings) -> str:
    beaten = 0
    for control in found.controls:
        gain = control.intervals.primary_minus_control["roc_auc"]
        beaten += gain.verdict == "above" and not gain.descriptive
    controls = counted(len(found.controls), "control")
    return f"It is clearly above {beaten} of its {controls}: maps from inputs that are wrong on purpose."
