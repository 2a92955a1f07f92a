"""The study's results as CSV, JSON and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from jobs.warning_study.analysis import cautions, page, wording
from jobs.warning_study.analysis.cells import Cell, label_counts
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.notes import with_notes
from jobs.warning_study.analysis.results import Result
from jobs.warning_study.operating_points.report import floor_cautions, points_section
from jobs.warning_study.protocol.publishing import Publication, Section, Sheet
from jobs.warning_study.streams import faults
from jobs.warning_study.streams.exposure import Alerting
from jobs.warning_study.streams.frame import Frame, missed_alerts

ENRICHED = "enriched — not a natural rate"


def publication(
    rows: Sequence[Result],
    clips: Clips,
    cells: Sequence[Cell],
    alerting: Alerting,
    frames: Mapping[str, Frame],
) -> Publication:
    exposure, missed = alerting.exposure, missed_alerts(alerting, frames)
    study, regimes = exposure.study, exposure.regimes
    rows = with_notes(rows, clips, missed)
    results = {result.key: result for result in rows}
    headline = wording.headline(results, study, regimes[0])
    questions = wording.questions(results, study, regimes)
    table = Sheet.of([result.row(exposure.run.spec.id) for result in rows])
    points, counts = Sheet.of(alerting.rows()), Sheet.of(label_counts(clips, regimes))
    coverage = Sheet.of(
        [
            {name: value for name, value in asdict(cell).items() if name not in ("judged", "warranted_share")}
            for cell in cells
            if cell.set in ("S1", "S2")
        ]
    )
    enriched = Sheet.of(
        [
            {
                "set": cell.set,
                "regime": cell.regime,
                "cell": cell.cell,
                "n": cell.judged,
                ENRICHED: cell.warranted_share,
            }
            for cell in cells
            if cell.clips
        ]
    )
    coverage_text = (
        "Coverage is the share of a cell that had a chance of being drawn. Weights stretch it to the full "
        f"cell, which assumes that the rest is like it. The {study.sampling.cap} S1 clips a device are a "
        "cap."
    )
    hours = {regime: exposure.hours(regime) for regime in regimes}
    hours_text = f"Test hours: {', '.join(f'{regime} {each:,.2f}' for regime, each in hours.items())}."
    return Publication(
        title="Warning study",
        main="results.json",
        document={
            "headline": headline,
            "questions": [{"question": each.question, "answer": each.answer} for each in questions],
            "hours": hours,
            "resamples": study.resamples,
            "results": table.rows,
            "operating_points": points.rows,
            "cells": coverage.rows,
            ENRICHED: enriched.rows,
            "labels": counts.rows,
            "missed_alerts": missed,
        },
        lead=[headline],
        cautions=[
            *cautions.s2_weight(results, study, regimes),
            *cautions.silent_rate(results),
            *floor_cautions(alerting),
            *faults.missed_cautions(missed),
            *faults.guard_cautions(clips.rows),
            *cautions.excluded(cells, frames),
            *cautions.coverage(clips, cells),
            *cautions.left_out(clips),
            *cautions.trigger(clips, study),
            *clips.labels.cautions,
            *exposure.cautions(),
        ],
        sections=[
            page.question_section(questions, results),
            page.plot_section(results),
            *page.result_sections(results, study),
            points_section(points),
            Section("Coverage", [coverage_text, hours_text], coverage),
            Section(f"Warranted share of each cell: {ENRICHED}", sheet=enriched),
            Section("Labels", sheet=counts),
            faults.missed_section(missed),
        ],
        tables={
            "results.csv": table,
            "operating-points.csv": points,
            "cells.csv": coverage,
            "enriched.csv": enriched,
            "label-counts.csv": counts,
            "missed-alerts.csv": faults.missed_sheet(missed),
        },
        summary=page.headline_table(results, regimes, study),
    )
