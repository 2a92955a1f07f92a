"""What `warning-study` publishes: its results as CSV, JSON and a page."""

from collections.abc import Mapping, Sequence

from jobs.notes import with_codes
from jobs.notes.numbers import percent
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.warning_study.analysis import answers, cautions, first_screen, in_full, page, summary
from jobs.warning_study.analysis.cells import Cell, label_counts
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.results import Result
from jobs.warning_study.analysis.row_notes import with_notes
from jobs.warning_study.operating_points.report import points_section
from jobs.warning_study.protocol.clip import NATURAL_SETS
from jobs.warning_study.protocol.sampling_settings import Sampling
from jobs.warning_study.streams import faults
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.frame import Frame, missed_alerts

# The registration allows a cell's share of warranted clips only under this heading.
ENRICHED = "enriched — not a natural rate"


def publication(
    rows: Sequence[Result],
    clips: Clips,
    cells: Sequence[Cell],
    alerting: Alerting,
    frames: Mapping[str, Frame],
) -> Publication:
    exposure = alerting.exposure
    study = exposure.study
    regimes = exposure.regimes
    hours = {regime: exposure.hours(regime) for regime in regimes}

    missed = missed_alerts(alerting, frames)
    rows = with_notes(rows, clips, missed)
    results = {result.key: result for result in rows}
    headline = answers.headline(results, study, regimes[0])
    among_flagged = answers.among_flagged(results, study, regimes[0])
    questions = answers.questions(results, study, regimes)

    run_id = exposure.run.spec.id
    table = Sheet.of([result.row(run_id) for result in rows], note_columns=["warnings"])
    points = alerting.sheet()
    counts = label_counts(clips, regimes)
    coverage = _coverage_sheet(cells)
    missing = exposure.missing_scores()
    enriched = _enriched_sheet(cells)
    notes = [
        *cautions.of_design(results, clips, study, regimes),
        *faults.floor_cautions(alerting),
        *faults.float32_cautions(alerting),
        *faults.missed_cautions(missed),
        *faults.guard_cautions(clips.rows),
        *cautions.excluded(cells, frames, study),
        *cautions.coverage(clips, cells),
        *cautions.left_out(clips),
        *cautions.trigger(clips, study),
        *clips.labels.cautions,
        *exposure.cautions(),
    ]
    return Publication(
        title="Warning study",
        main="results.json",
        document={
            **with_codes("headline", headline),
            "questions": [_as_json(question) for question in questions],
            "design": study.sampling.design,
            "hours": hours,
            "resamples": study.resamples,
            "results": table.records(),
            "operating_points": points.records(),
            "cells": coverage.records(),
            ENRICHED: enriched.records(),
            "labels": counts.records(),
            "missed_alerts": missed,
            "missing_scores": missing.records(),
        },
        lead=[headline, *among_flagged],
        in_full=in_full.section(headline, among_flagged),
        cautions=notes,
        sections=[
            page.question_section(questions, results, regimes[0]),
            page.plot_section(results),
            *page.result_sections(results, study),
            points_section(points),
            _coverage_section(coverage, hours, study.sampling),
            Section(f"Warranted share of each cell: {ENRICHED}", sheet=enriched),
            Section("Labels", sheet=counts),
            faults.missed_section(missed),
            faults.missing_section(missing),
        ],
        tables={
            "results.csv": table,
            "operating-points.csv": points,
            "cells.csv": coverage,
            "enriched.csv": enriched,
            "label-counts.csv": counts,
            "missed-alerts.csv": faults.missed_sheet(missed),
        },
        answer=first_screen.answer(results, study, regimes[0], clips, notes),
        summary=summary.headline_table(results, regimes, study),
        closing_lines=[summary.KEY],
    )


def _as_json(question: answers.Question) -> dict[str, object]:
    return {
        **with_codes("question", question.question),
        **with_codes("answer", question.answer),
    }


def _coverage_sheet(cells: Sequence[Cell]) -> Sheet:
    rows = []
    for cell in cells:
        if cell.set in NATURAL_SETS:
            row = {
                "set": cell.set,
                "regime": cell.regime,
                "cell": cell.cell,
                "clips": cell.clips,
                "N_cell": cell.N_cell,
                "N_covered_cell": cell.N_covered_cell,
                "coverage": cell.coverage,
            }
            rows.append(row)
    return Sheet.of(rows).showing(percent, "coverage")


def _enriched_sheet(cells: Sequence[Cell]) -> Sheet:
    rows = []
    for cell in cells:
        if cell.clips:
            row = {
                "set": cell.set,
                "regime": cell.regime,
                "cell": cell.cell,
                "n": cell.judged,
                ENRICHED: cell.warranted_share,
            }
            rows.append(row)
    return Sheet.of(rows).showing(percent, ENRICHED)


def _coverage_section(coverage: Sheet, hours: Mapping[str, float], settings: Sampling) -> Section:
    meaning = (
        "Coverage is the share of a cell that had a chance of being drawn. Weights stretch it to the full "
        f"cell, which assumes that the rest is like it. The {settings.cap} S1 clips a device are a cap."
    )
    if settings.is_repaired:
        meaning = (
            "The design is the repaired one: every span had a chance of being drawn, and counts the events "
            "that begin within it. The intervals of recall and lead time allow for three more events that "
            "every system missed."
        )
    by_regime = [f"{regime} {driven:,.2f}" for regime, driven in hours.items()]
    return Section("Coverage", [meaning, f"Test hours: {', '.join(by_regime)}."], coverage)
