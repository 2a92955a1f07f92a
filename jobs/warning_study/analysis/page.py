"""The results of a warning study as a page's forest plots and tables."""

from collections.abc import Iterable, Sequence
from itertools import product

from markupsafe import Markup

from jobs.notes.numbers import percent
from jobs.reports.figures import ForestRow, forest_plot
from jobs.reports.publication import Section
from jobs.reports.sheet import Row, Sheet
from jobs.warning_study.analysis import keys, wordings
from jobs.warning_study.analysis.answers import Question
from jobs.warning_study.analysis.keys import KINDS, MAIN, Key
from jobs.warning_study.analysis.results import Result, Results
from jobs.warning_study.protocol.study import Study

PLOTTED = ("event_recall", keys.FLAGGED_RECALL, "lead_time_mean", "false_alarms_per_hour")
COUNTED = ("alerts_per_hour", "floor_alerts_per_hour", "cell_coverage")  # these have tables of their own

# A word or two for each note about the design, by its code. The others say what a table shows anyway.
FLAGS = {
    wordings.ROW_NOT_OF_EVENTS.code: "not of all events",
    wordings.ROW_S2_COUNTS_ROWS.code: "S2 counts rows",
    wordings.ROW_NO_S2_EVENT.code: "no S2 event",
    wordings.ROW_MISSES_ALERTS.code: "misses alerts",
    wordings.ROW_LACKS_LABELS.code: "labels missing",
    wordings.ROW_PI_APPROXIMATE.code: "π approximate",
}

# The estimand of each column of the terminal's table.
HEADLINE_COLUMNS = {
    "alerts": "alerts_per_hour",
    "recall": "event_recall",
    "recall_of_flagged": keys.FLAGGED_RECALL,
    "lead": "lead_time_mean",
    "false_alarms": "false_alarms_per_hour",
    "precision": "precision",
}


def table(results: Iterable[Result], *, with_name: bool = False) -> Sheet:
    """A table of these rows, without the columns that are empty in all of them."""
    sheet = Sheet.of([_row(result) for result in results])
    columns = []
    for column in sheet.columns:
        is_filled = any(row[column] not in (None, "") for row in sheet.rows)
        if is_filled and (with_name or column != "estimand"):
            columns.append(column)
    return sheet.only(*columns)


def _row(result: Result) -> Row:
    key = result.key
    figure = result.figure
    size = figure.effective_sample_size
    return {
        "estimand": KINDS[key.estimand].title,
        "regime": key.regime,
        "point": key.point or None,
        "system": key.system or None,
        "estimate": _estimate(result),
        "95% CI": " to ".join(map(result.show, figure.ci)) if figure.ci else None,
        "verdict": figure.verdict,
        "n": figure.n,
        "MDE": result.shown_mde(),
        "coverage": _whole_percent(result.coverage),
        "effective n": None if size is None else round(size, 1),
        "S2 weight": _whole_percent(result.s2_weight_share),
        "notes": ", ".join(_flags(result)),
    }


def _estimate(result: Result) -> str:
    estimate = result.figure.estimate
    return "undefined" if estimate is None else result.show(estimate)


def _whole_percent(share: float | None) -> str | None:
    return None if share is None else percent(share, 0)


def _flags(result: Result) -> list[str]:
    flags = []
    if result.descriptive:
        flags.append("descriptive")
    if result.figure.is_fragile:
        flags.append("fragile")
    if result.at_floor:
        flags.append("thinned" if result.key.variant == keys.THINNED else "at floor")
    for note in result.notes:
        if note.code in FLAGS:
            flags.append(FLAGS[note.code])
    return flags


def _select(results: Results, estimand: str, variant: str) -> list[Result]:
    selected = []
    for key, result in results.items():
        if key.estimand == estimand and key.variant == variant:
            selected.append(result)
    return selected


def question_section(questions: Sequence[Question], results: Results) -> Section:
    parts = []
    for question in questions:
        folded = []
        if question.rows:
            sheet = table([results[key] for key in question.rows], with_name=True)
            folded.append(Section("Every regime and point", sheet=sheet, folded=True))
        parts.append(Section(question.question, question.answer, parts=folded))
    text = (
        "An interval that holds 0 is a match, which does not show that the systems are alike: the MDE is "
        "the least that this many events would detect. A fragile interval rests on few devices or a few "
        "large weights."
    )
    return Section("The three questions", [text], parts=parts)


def plot_section(results: Results) -> Section:
    parts = []
    for estimand in PLOTTED:
        primary = [
            result for result in _select(results, estimand, MAIN) if result.key.point.startswith("val")
        ]
        levels = [result for result in primary if not result.is_difference]
        gaps = [result for result in primary if result.is_difference]
        text = [_coverage_line(primary)]

        title = KINDS[estimand].title
        parts.append(Section(title, text, figure=_forest(levels, title)))
        if gaps:
            title = f"{title}: paired differences"
            parts.append(Section(title, text, figure=_forest(gaps, title)))
    return Section("Primary points", ["A hollow point is descriptive or fragile."], parts=parts)


def _coverage_line(results: Sequence[Result]) -> str:
    by_regime = {result.key.regime: result.coverage for result in results}
    shares = [f"{regime} {percent(share, 0)}" for regime, share in by_regime.items()]
    return f"Coverage: {', '.join(shares)}."


def _forest(results: Sequence[Result], label: str) -> Markup:
    rows = []
    for result in results:
        key = result.key
        figure = result.figure
        row = ForestRow(
            label=f"{key.regime} · {key.point} · {key.system}",
            estimate=figure.estimate,
            ci=figure.ci,
            descriptive=result.descriptive or figure.is_fragile,
            note=figure.verdict or "",
        )
        rows.append(row)
    first = results[0]
    reference = 0 if first.is_difference else None
    return forest_plot(rows, label=label, reference=reference, show=first.show)


def result_sections(results: Results, study: Study) -> list[Section]:
    sensitivities = {
        keys.NO_CALIBRATION: (
            "Without the calibration clips",
            "The other clips keep their weights.",
        ),
        keys.S2_MOMENTS: (
            "S2 counted in moments",
            f"Each S2 weight is divided by {study.analysis.rows_per_moment:g} rows a moment, so that it "
            "counts what an S1 weight counts.",
        ),
        keys.THINNED: (
            "Thinned below the floor",
            f"Means over {study.alerts.thinning_replicates} random thinnings of each system that is at its "
            "floor.",
        ),
        keys.EQUAL_WEIGHT: (
            "Regimes pooled with equal weights",
            "The main pooled rows follow the natural mix.",
        ),
    }
    if study.sampling.is_repaired:
        del sensitivities[keys.S2_MOMENTS]
    parts = []
    for variant, (title, text) in sensitivities.items():
        tables = _tables(results, variant)
        parts.append(Section(title, [text if tables else "No row has it."], parts=tables))

    text = (
        "Weighted rows use S1 and S2 only. The test points are secondary. results.csv has all of these rows."
    )
    return [
        Section("All results", [text], parts=_tables(results, MAIN)),
        Section("Sensitivities", parts=parts),
    ]


def _tables(results: Results, variant: str) -> list[Section]:
    """A folded table for each estimand that has rows of this variant."""
    sections = []
    for estimand, kind in KINDS.items():
        rows = _select(results, estimand, variant)
        if rows and estimand not in COUNTED:
            title = kind.title if kind.is_primary else f"{kind.title} (secondary)"
            sections.append(Section(title, sheet=table(rows), folded=True))
    return sections


def headline_table(results: Results, regimes: Sequence[str], study: Study) -> Sheet:
    """For the terminal: each system at each primary point."""
    rows = []
    for regime, point, system in product(regimes, study.primary_points, study.systems):
        row = {"regime": regime, "point": point.name, "system": system}
        for column, estimand in HEADLINE_COLUMNS.items():
            result = results[Key(estimand, system, regime, point.name)]
            row[column] = _estimate(result)
        recall = results[Key("event_recall", system, regime, point.name)]
        row["coverage"] = percent(recall.coverage, 0)
        rows.append(row)
    return Sheet.of(rows)
