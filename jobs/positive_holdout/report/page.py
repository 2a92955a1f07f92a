"""The reports of a freeze and of an evaluation: their files and summaries, and what their pages show."""

from collections.abc import Sequence
from typing import TypeVar

from jobs.positive_holdout.freeze.assembling import Frozen
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.freeze.freeze_report import FREEZE_REPORT
from jobs.positive_holdout.report import phrases
from jobs.positive_holdout.report.answer import evaluation_answer, freeze_answer
from jobs.positive_holdout.report.disputes import dispute_lines
from jobs.positive_holdout.report.drawing import LEGEND, Drawn
from jobs.positive_holdout.report.files import REPORT_FILE, raster_files, text_files
from jobs.positive_holdout.report.limitations import limitations
from jobs.positive_holdout.report.summary import evaluation_summary, freeze_summary
from jobs.positive_holdout.scoring import rates
from jobs.positive_holdout.scoring.crops import ScoredCrop
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.intervals import interval_rule
from jobs.runtime import Report, Run

Crop = TypeVar("Crop")


def freeze_report(frozen: Frozen) -> Report:
    return Report(
        main=FREEZE_REPORT,
        summary=freeze_summary(frozen.cohort),
        answer=freeze_answer(frozen.cohort),
        template="jobs.positive_holdout.report:positive_freeze.html",
        context=cohort_context(frozen.cohort),
        files=frozen.files,
        blob_files=frozen.blob_files,
    )


def evaluation_report(
    run: Run,
    evaluation: Evaluation,
    ranked: Sequence[ScoredCrop],
    drawn: Sequence[Drawn],
    frozen: Frozen | None,
) -> Report:
    """`drawn` has the pictures of the first of the `ranked` crops. `frozen` is published too, if given."""
    files = text_files(run, evaluation)
    blob_files = raster_files(evaluation.crops)
    if frozen:
        files |= frozen.files
        blob_files |= frozen.blob_files

    cohort = evaluation.cohort
    context = {
        **cohort_context(cohort),
        "evaluation": evaluation,
        "pictures": pictures_of(run, ranked, drawn),
        "ignored_share": evaluation.coverage["ignored_coverage"],
        "listed": ranked[len(drawn) :],
        "legend": LEGEND,
        "with_interval": phrases.with_interval,
        "interval_rule": interval_rule(cohort.protocol),
        "verdicts": phrases.VERDICTS,
        "headline_warnings": phrases.headline_warnings(evaluation),
        "other_warnings": phrases.other_warnings(evaluation),
        "dispute_lines": dispute_lines(evaluation.disputes, cohort.protocol),
        "main": rates.main_rate(cohort.protocol.complete_labels),
        "RECALL": rates.RECALL,
        "IOU": rates.IOU,
        "PRECISION": rates.PRECISION,
        "BACKGROUND_RATE": rates.BACKGROUND_RATE,
    }
    return Report(
        main=REPORT_FILE,
        summary=evaluation_summary(evaluation),
        answer=evaluation_answer(evaluation),
        template="jobs.positive_holdout.report:positive_evaluation.html",
        context=context,
        files=files,
        blob_files=blob_files,
    )


def pictures_of(
    run: Run, ranked: Sequence[Crop], drawn: Sequence[Drawn]
) -> list[tuple[Crop, bytes, list[bytes]]]:
    """Each crop that is drawn, with its photograph and its overlays."""
    pictures = []
    for crop, drawing in zip(ranked, drawn, strict=False):
        photograph = run.blobs.read(drawing.photograph)
        overlays = [run.blobs.read(overlay) for overlay in drawing.overlays]
        pictures.append((crop, photograph, overlays))
    return pictures


def cohort_context(cohort: Cohort) -> dict[str, object]:
    """What every page shows."""
    return {
        "cohort": cohort,
        "protocol": cohort.protocol,
        "freeze": cohort.report,
        "deferred": [decision for decision in cohort.report.decisions if not decision.eligible],
        "notes": _reviewers_notes(cohort),
        "limitations": limitations(cohort),
    }


def _reviewers_notes(cohort: Cohort) -> dict[str, list[tuple[str, str]]]:
    """By crop: each reviewer who wrote a note on it, and the note."""
    notes: dict[str, list[tuple[str, str]]] = {crop: [] for crop in cohort.records}
    for review in cohort.reviews:
        for sample in review.samples:
            if sample.notes.strip():
                notes[sample.id].append((review.reviewer, sample.notes))
    return notes
