"""The report of an evaluation with classes: its files and summary, and what its page shows."""

from collections.abc import Sequence

from jobs.notes.numbers import percent
from jobs.positive_holdout.freeze.assembling import Frozen
from jobs.positive_holdout.report import phrases
from jobs.positive_holdout.report.answer import class_answer
from jobs.positive_holdout.report.class_drawing import UNSCORED_COLOUR, class_colours, class_texture
from jobs.positive_holdout.report.class_files import class_text_files
from jobs.positive_holdout.report.disputes import dispute_lines
from jobs.positive_holdout.report.drawing import Drawn
from jobs.positive_holdout.report.files import REPORT_FILE, raster_files
from jobs.positive_holdout.report.limitations import caveats, class_caveats
from jobs.positive_holdout.report.page import cohort_context, pictures_of
from jobs.positive_holdout.report.summary import GPU_UNUSABLE, eligible_line
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.class_evaluation import ClassEvaluation
from jobs.positive_holdout.scoring.class_figures import MEAN_IOU, OVERALL_LABELS
from jobs.positive_holdout.scoring.intervals import interval_rule
from jobs.positive_holdout.scoring.rates import IOU
from jobs.runtime import Report, Run, Summary

MAX_CLASSES_IN_A_GRID = 32  # with more, the page lists the largest confusions


def class_report(
    run: Run,
    evaluation: ClassEvaluation,
    ranked: Sequence[ClassCrop],
    drawn: Sequence[Drawn],
    frozen: Frozen | None,
) -> Report:
    """`drawn` has the pictures of the first of the `ranked` crops. `frozen` is published too, if given."""
    files = class_text_files(run, evaluation)
    blob_files = raster_files(evaluation.crops)
    if frozen:
        files |= frozen.files
        blob_files |= frozen.blob_files

    protocol = evaluation.protocol
    colours = class_colours(list(evaluation.classes.values()))
    context = {
        **cohort_context(evaluation.cohort),
        "evaluation": evaluation,
        "pictures": pictures_of(run, ranked, drawn),
        "ignored_share": evaluation.ignored_coverage,
        "headline_warnings": evaluation.interval(protocol.headline_role, MEAN_IOU).warnings,
        "listed": ranked[len(drawn) :],
        "colours": dict(zip(evaluation.classes, colours, strict=True)),
        "class_texture": class_texture,
        "unscored_colour": UNSCORED_COLOUR,
        "has_grid": len(evaluation.classes) <= MAX_CLASSES_IN_A_GRID,
        "overall": OVERALL_LABELS,
        "with_interval": phrases.with_interval,
        "interval_rule": interval_rule(protocol),
        "verdicts": phrases.VERDICTS,
        "dispute_lines": dispute_lines(evaluation.disputes, protocol),
        "MEAN_IOU": MEAN_IOU,
        "IOU": IOU,
    }
    return Report(
        main=REPORT_FILE,
        summary=_summary(evaluation),
        answer=class_answer(evaluation),
        template="jobs.positive_holdout.report:class_evaluation.html",
        context=context,
        files=files,
        blob_files=blob_files,
    )


def _summary(evaluation: ClassEvaluation) -> Summary:
    baseline, *others = evaluation.protocol.roles
    columns = ["95% intervals", baseline, *others]
    columns += [f"{role} − {baseline}, points" for role in others]
    rows = []
    for figure, label in OVERALL_LABELS.items():
        rows.append([label, *_cells(evaluation, figure, None)])
    for name in evaluation.classes:
        rows.append([f"IoU of {name}", *_cells(evaluation, IOU.name, name)])
    return Summary(lines=_lines(evaluation), columns=columns, rows=rows)


def _cells(evaluation: ClassEvaluation, figure: str, of_class: str | None) -> list[str]:
    roles = evaluation.protocol.roles
    cells = []
    for role in roles:
        cells.append(phrases.with_interval(evaluation.interval(role, figure, of_class)))
    for role in roles[1:]:
        change = evaluation.change(role, figure, of_class)
        cell = phrases.with_interval(change)
        cells.append(f"{cell} {change.verdict}" if change.verdict else cell)
    return cells


def _lines(evaluation: ClassEvaluation) -> list[str]:
    protocol = evaluation.protocol
    ignored = percent(evaluation.ignored_coverage)
    device = evaluation.predictions.device or "none"
    lines = [
        *caveats(evaluation.cohort),
        *class_caveats(evaluation),
        eligible_line(evaluation.cohort),
        f"Scored on {evaluation.pooled.scored_pixels:,} pixels of {len(evaluation.classes)} classes; "
        f"{ignored} are ignored. Device: {device}. Intervals: {protocol.interval_method}.",
        *dispute_lines(evaluation.disputes, protocol),
        *evaluation.interval(protocol.headline_role, MEAN_IOU).warnings,
    ]
    if evaluation.predictions.gpu_unusable:
        lines.append(GPU_UNUSABLE)
    if len(protocol.roles) > 1:
        lines.append(phrases.VERDICTS)
    return lines
