"""The report's files, and the summary for the terminal."""

from jobs.formats.documents import dump_json
from jobs.ink_validation.findings import Findings
from jobs.ink_validation.intervals import TITLES
from jobs.ink_validation.layout import lay_out
from jobs.ink_validation.page import decimal, page_context, signed
from jobs.notes.numbers import percent
from jobs.runtime import Report, Summary
from jobs.stats import Estimate
from services.blobs import Blobs

REPORT_FILE = "ink-validation.json"


def write_report(found: Findings, blobs: Blobs) -> Report:
    return Report(
        main=REPORT_FILE,
        summary=Summary(lines=_summary(found)),
        template="jobs.ink_validation:ink_validation.html",
        context=page_context(found, blobs),
        files={REPORT_FILE: dump_json(lay_out(found))},
        unmet_gates=found.reasons,
    )


def _with_interval(each: Estimate) -> str:
    show = signed if each.is_difference else decimal
    interval = f" [{show(each.ci[0])}, {show(each.ci[1])}]{'*' * each.descriptive}" if each.ci else ""
    return show(each.estimate) + interval


def _summary(found: Findings) -> list[str]:
    metrics, tiling = found.prediction.scored.metrics, found.ground.tiling
    rows = [(TITLES[name], each) for name, each in found.prediction.intervals.metrics.items()]
    rows += [
        (f"ROC AUC minus {each.name}", each.intervals.primary_minus_control["roc_auc"])
        for each in found.controls
    ]
    width = max(len(title) for title, _ in rows)
    lines = [
        f"Ink validation of {metrics.pixels:,} pixels, {metrics.ground_truth_ink_pixels:,} of them ink. "
        f"Holdout level: {found.parameters.split.holdout_level or 'not declared'}.",
        "",
        *(f"  {title:<{width}}  {_with_interval(each)}" for title, each in rows),
        "",
        f"Threshold {metrics.threshold:g}. {found.parameters.bootstrap.level:.0%} intervals from resampling "
        f"tiles of {tiling.size:,}×{tiling.size:,} pixels, of which the mask touches {len(tiling.cells):,}.",
    ]
    if any(each.descriptive for _, each in rows):
        mark = (
            "* Descriptive only" if any(each.ci and each.descriptive for _, each in rows) else "No interval"
        )
        lines.append(f"{mark}: too few tiles carry the figure, or it does not vary. The report says which.")
    if found.overlap:
        near = found.overlap.near_pixels
        nearness = "" if near is None else f", and {percent(near / metrics.pixels)} lie within a window of it"
        lines.append(f"{found.overlap.overlap_pixels:,} validation pixels overlap training{nearness}.")
    lines += [f"Warning: {warning}" for warning in found.warnings]
    return [*lines, f"Evidence gate: {'not met' if found.reasons else 'met'}."]
