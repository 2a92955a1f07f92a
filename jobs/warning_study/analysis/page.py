"""The results of a warning study as a page's forest plots and tables."""

from collections.abc import Sequence

from markupsafe import Markup

from jobs.notes.numbers import from_to, percent
from jobs.reports.answer import plain_verdict
from jobs.reports.figures import ForestRow, forest_plot
from jobs.reports.publication import Section
from jobs.reports.sheet import Row, Sheet
from jobs.warning_study.analysis import keys, wordings
from jobs.warning_study.analysis.answers import COMPARED, Question
from jobs.warning_study.analysis.keys import KINDS, MAIN
from jobs.warning_study.analysis.results import Result, Results
from jobs.warning_study.analysis.standings import in_short, is_weak
from jobs.warning_study.protocol.study import Study

PLOTTED = ("event_recall", keys.FLAGGED_RECALL, "lead_time_mean", "false_alarms_per_hour")
COUNTED = ("alerts_per_hour", "floor_alerts_per_hour", "cell_coverage")  # these have tables of their own
HOW_TO_READ_PLOTS = (
    "Each row names a regime, an operating point, and a system or a pair: A-B is A less B. A hollow point on "
    "a dashed line is descriptive or fragile."
)

# A word or two for each note about the design, by its code. The others say what a table shows anyway.
FLAGS = {
    wordings.ROW_NOT_OF_EVENTS.code: "not of all events",
    wordings.ROW_S2_COUNTS_ROWS.code: "S2 counts rows",
    wordings.ROW_NO_S2_EVENT.code: "no S2 event",
    wordings.ROW_MISSES_ALERTS.code: "misses alerts",
    wordings.ROW_LACKS_LABELS.code: "labels missing",
    wordings.ROW_PI_APPROXIMATE.code: "π approximate",
}
MEANINGS = {
    "not of all events": "an event that every system missed is counted many times, or not at all",
    "S2 counts rows": "a silent moment is counted once for each row of scores that shows it",
    "no S2 event": "no silent clip holds an event, so none is counted that every system missed",
    "misses alerts": "some alerts had no chance of being drawn, so false alarms are undercounted",
    "labels missing": "some clips have no label, so the rate lacks what they stand for",
    "π approximate": "clips of one route were kept apart, so the weights are not exact",
}


def table_section(title: str, results: Sequence[Result]) -> Section:
    """A folded table. A note on the design that holds for all its rows stands once, above them."""
    flags_by_row = [_flags(result) for result in results]
    common = []
    text = []
    for flag, meaning in MEANINGS.items():
        if all(flag in flags for flags in flags_by_row):
            common.append(flag)
            text.append(f"In every row, {meaning}.")
        elif any(flag in flags for flags in flags_by_row):
            text.append(f"“{flag}”: {meaning}.")

    rows = []
    for result, flags in zip(results, flags_by_row, strict=True):
        own_flags = [flag for flag in flags if flag not in common]
        rows.append({**_row(result), "notes": ", ".join(own_flags)})
    sheet = _without_empty_columns(Sheet.of(rows))
    return Section(title, [" ".join(text)] if text else [], sheet, folded=True)


def _without_empty_columns(sheet: Sheet) -> Sheet:
    columns = []
    for column in sheet.columns:
        if any(row[column] not in (None, "") for row in sheet.rows):
            columns.append(column)
    return sheet.only(*columns)


def _row(result: Result) -> Row:
    key = result.key
    figure = result.figure
    size = figure.effective_sample_size
    return {
        "regime": key.regime,
        "point": key.point or None,
        "system": key.system or None,
        "estimate": _estimate(result),
        "95% interval": from_to(figure.ci, result.show) if figure.ci else None,
        "verdict": figure.verdict,
        "n": figure.n,
        "MDE": result.shown_mde(),
        "coverage": _whole_percent(result.coverage),
        "effective n": None if size is None else round(size, 1),
        "S2 weight": _whole_percent(result.s2_weight_share),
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


def question_section(questions: Sequence[Question], results: Results, regime: str) -> Section:
    """`regime` is the headline's."""
    parts = []
    for question in questions:
        rows = [results[key] for key in question.rows]
        tables = []
        for estimand in COMPARED:
            of_estimand = [row for row in rows if row.key.estimand == estimand]
            if of_estimand:
                tables.append(table_section(f"{KINDS[estimand].title}: every regime and point", of_estimand))
        quoted = [row for row in rows if row.key.regime == regime and row.role == "primary"]
        summary = [in_short(quoted)] if quoted else []
        parts.append(Section(question.question, [*summary, *question.answer], parts=tables))
    text = (
        f"The answers are for the {regime} regime. “Above” is good in recall and lead time, and bad in false "
        "alarms. Each interval stands alone: none is widened for the number of comparisons, so about 1 in 20 "
        "would leave out zero by chance."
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
    return Section("Primary points", [HOW_TO_READ_PLOTS], parts=parts)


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
            descriptive=is_weak(result),
            note=plain_verdict(figure.verdict),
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
        "Weighted rows use S1 and S2 only. “S2 weight” is the share of a figure's weight that S2 carries. "
        "The test points are secondary. results.csv has all of these rows."
    )
    return [
        Section("All results", [text], parts=_tables(results, MAIN)),
        Section("Sensitivities", ["The same figures, with one choice made another way."], parts=parts),
    ]


def _tables(results: Results, variant: str) -> list[Section]:
    """A folded table for each estimand that has rows of this variant."""
    sections = []
    for estimand, kind in KINDS.items():
        rows = _select(results, estimand, variant)
        if rows and estimand not in COUNTED:
            title = kind.title if kind.is_primary else f"{kind.title} (secondary)"
            sections.append(table_section(title, rows))
    return sections
