"""The report's files, and the summary for the terminal."""

from jobs.formats.documents import dump_json
from jobs.ink_validation.inputs.training import TrainingOverlap
from jobs.ink_validation.report.answer import answer
from jobs.ink_validation.report.findings import Findings
from jobs.ink_validation.report.gate import unmet_reasons
from jobs.ink_validation.report.layout import lay_out
from jobs.ink_validation.report.mistakes import likely_mistakes
from jobs.ink_validation.report.page import page_context
from jobs.ink_validation.report.precision import shown_gap, shown_level
from jobs.ink_validation.scoring.estimands import TITLES
from jobs.notes.numbers import percent
from jobs.runtime import Report, Summary
from jobs.stats import Estimate
from services.blobs import Blobs

REPORT_FILE = "ink-validation.json"


def write_report(found: Findings, blobs: Blobs) -> Report:
    return Report(
        main=REPORT_FILE,
        summary=Summary(lines=_summary(found)),
        answer=answer(found),
        template="jobs.ink_validation.report:ink_validation.html",
        context=page_context(found, blobs),
        files={REPORT_FILE: dump_json(lay_out(found))},
        unmet_gates=unmet_reasons(found),
    )


def _summary(found: Findings) -> list[str]:
    metrics = found.prediction.scored.metrics
    tiling = found.ground.tiling
    holdout_level = found.parameters.split.holdout_level or "not declared"
    level = found.parameters.bootstrap.level
    method = found.parameters.method
    headline = _headline(found)

    lines = [
        f"Ink validation of {metrics.pixels:,} pixels, {metrics.ground_truth_ink_pixels:,} of them ink. "
        f"Holdout level: {holdout_level}.",
        "",
        *_table(headline),
        "",
        f"Threshold {metrics.threshold:g}. {level:.0%} intervals ({method}) from "
        f"tiles of {tiling.size:,}×{tiling.size:,} pixels, of which the mask touches {len(tiling.cells):,}.",
    ]
    doubtful = [each for each in headline.values() if each.descriptive]
    if doubtful:
        mark = "† Descriptive only" if any(each.ci for each in doubtful) else "No interval"
        lines.append(f"{mark}: too few tiles carry the figure, or it does not vary. The report says which.")
    if found.overlap:
        lines.append(_overlap_line(found.overlap, found.ground.pixels))
    for warning in likely_mistakes(found):
        lines.append(f"Warning: {warning}")
    verdict = "not met" if unmet_reasons(found) else "met"
    lines.append(f"Evidence gate: {verdict}.")
    return lines


def _headline(found: Findings) -> dict[str, Estimate]:
    """The figures that the terminal shows, by their titles."""
    headline = {}
    for metric, estimate in found.prediction.intervals.metrics.items():
        headline[TITLES[metric]] = estimate
    for control in found.controls:
        differences = control.intervals.primary_minus_control
        headline[f"ROC AUC minus {control.name}"] = differences["roc_auc"]
    return headline


def _table(headline: dict[str, Estimate]) -> list[str]:
    width = max(map(len, headline))
    lines = []
    for title, estimate in headline.items():
        lines.append(f"  {title.ljust(width)}  {_with_interval(estimate)}")
    return lines


def _with_interval(estimate: Estimate) -> str:
    shown = shown_gap if estimate.is_difference else shown_level
    mark = "†" if estimate.descriptive and estimate.ci else ""
    return shown(estimate.estimate, estimate.ci) + mark


def _overlap_line(overlap: TrainingOverlap, pixels: int) -> str:
    line = f"{overlap.overlap_pixels:,} validation pixels overlap training"
    if overlap.near_pixels is None:
        return f"{line}."
    share = percent(overlap.near_pixels / pixels)
    return f"{line}, and {share} lie within a window of it."
