"""The results as forest plots and tables."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from jobs.notes.numbers import percent
from jobs.reports.figures import ForestRow, forest_plot
from jobs.warning_study.analysis.estimands import EQUAL_WEIGHT, MAIN, NO_CALIBRATION, S2_MOMENTS, THINNED, Key
from jobs.warning_study.analysis.results import KINDS, Result
from jobs.warning_study.analysis.wording import Question, Results
from jobs.warning_study.protocol.publishing import Row, Section, Sheet
from jobs.warning_study.protocol.study import Study

PLOTTED = ("event_recall", "lead_time_mean", "false_alarms_per_hour")
COUNTED = ("alerts_per_hour", "floor_alerts_per_hour", "cell_coverage")  # these have tables of their own


def _row(result: Result, with_name: bool) -> Row:
    key, figure, show = result.key, result.figure, result.show
    flags = {
        "descriptive": result.descriptive,
        "fragile": figure.is_fragile,
        "thinned" if key.variant == THINNED else "at floor": result.at_floor,
        **{note.flag: True for note in result.notes if note.flag},
    }
    return {
        **({"estimand": KINDS[key.estimand].title} if with_name else {}),
        "regime": key.regime,
        "point": key.point or None,
        "system": key.system or None,
        "estimate": "undefined" if figure.estimate is None else show(figure.estimate),
        "95% CI": f"{show(figure.ci[0])} to {show(figure.ci[1])}" if figure.ci else None,
        "verdict": figure.verdict,
        "n": figure.n,
        "MDE": show(result.mde).removeprefix("+") if result.mde else None,
        "coverage": None if result.coverage is None else percent(result.coverage, 0),
        "effective n": None
        if figure.effective_sample_size is None
        else round(figure.effective_sample_size, 1),
        "S2 weight": None if result.s2_weight_share is None else percent(result.s2_weight_share, 0),
        "notes": ", ".join(flag for flag, is_set in flags.items() if is_set),
    }


def table(results: Iterable[Result], *, with_name: bool = False) -> Sheet:
    sheet = Sheet.of([_row(result, with_name) for result in results])
    return sheet.only(
        *(name for name in sheet.columns if any(row[name] not in (None, "") for row in sheet.rows))
    )


def _forest(results: Sequence[Result], label: str) -> Markup | None:
    if not results:
        return None
    rows = [
        ForestRow(
            f"{each.key.regime} · {each.key.point} · {each.key.system}",
            each.figure.estimate,
            each.figure.ci,
            each.descriptive or each.figure.is_fragile,
            each.figure.verdict or "",
        )
        for each in results
    ]
    return forest_plot(
        rows, label=label, reference=0 if results[0].is_difference else None, show=results[0].show
    )


def question_section(questions: Sequence[Question], results: Results) -> Section:
    parts = []
    for each in questions:
        rows = table((results[key] for key in each.rows), with_name=True)
        folded = [Section("Every regime and point", sheet=rows, folded=True)] if each.rows else []
        parts.append(Section(each.question, each.answer, parts=folded))
    text = (
        "An interval that holds 0 is a match, which does not show that the systems are alike: the MDE is "
        "the least that this many events would detect. A fragile interval rests on few devices or a few "
        "large weights."
    )
    return Section("The three questions", [text], parts=parts)


def plot_section(results: Results) -> Section:
    parts = []
    for estimand in PLOTTED:
        title = KINDS[estimand].title
        primary = [each for key, each in results.items() if (key.estimand, key.variant) == (estimand, MAIN)]
        primary = [each for each in primary if each.key.point.startswith("val")]
        covered = {each.key.regime: percent(each.coverage, 0) for each in primary}
        coverage = f"Coverage: {', '.join(f'{regime} {share}' for regime, share in covered.items())}."
        for is_difference, label in ((False, title), (True, f"{title}: paired differences")):
            if figure := _forest([each for each in primary if each.is_difference == is_difference], label):
                parts.append(Section(label, [coverage], figure=figure))
    return Section("Primary points", ["A hollow point is descriptive or fragile."], parts=parts)


def _tables(results: Results, variant: str) -> list[Section]:
    def rows(estimand: str) -> list[Result]:
        return [each for key, each in results.items() if (key.estimand, key.variant) == (estimand, variant)]

    return [
        Section(kind.title + ("" if kind.is_primary else " (secondary)"), sheet=table(found), folded=True)
        for estimand, kind in KINDS.items()
        if estimand not in COUNTED and (found := rows(estimand))
    ]


def result_sections(results: Results, study: Study) -> list[Section]:
    sensitivities = {
        NO_CALIBRATION: ("Without the calibration clips", "The other clips keep their weights."),
        S2_MOMENTS: (
            "S2 counted in moments",
            f"Each S2 weight is divided by {study.analysis.rows_per_moment:g} rows a moment, so that it "
            "counts what an S1 weight counts.",
        ),
        THINNED: (
            "Thinned below the floor",
            f"Means over {study.alerts.thinning_replicates} random thinnings of each system that is at its "
            "floor.",
        ),
        EQUAL_WEIGHT: ("Regimes pooled with equal weights", "The main pooled rows follow the natural mix."),
    }
    parts = [
        Section(title, [text if (tables := _tables(results, variant)) else "No row has it."], parts=tables)
        for variant, (title, text) in sensitivities.items()
    ]
    text = (
        "Weighted rows use S1 and S2 only. The test points are secondary. results.csv has all of these rows."
    )
    return [
        Section("All results", [text], parts=_tables(results, MAIN)),
        Section("Sensitivities", parts=parts),
    ]


def headline_table(results: Results, regimes: Sequence[str], study: Study) -> Sheet:
    """For the terminal: each system at each primary point."""

    def shown(estimand: str, system: str, regime: str, point: str) -> str:
        result = results[Key(estimand, system, regime, point, MAIN)]
        return "undefined" if result.figure.estimate is None else result.show(result.figure.estimate)

    def coverage(system: str, regime: str, point: str) -> str:
        return percent(results[Key("event_recall", system, regime, point, MAIN)].coverage, 0)

    columns = {"alerts": "alerts_per_hour", "recall": "event_recall", "lead": "lead_time_mean"}
    columns |= {"false_alarms": "false_alarms_per_hour", "precision": "precision"}
    return Sheet.of(
        [
            {"regime": regime, "point": point.name, "system": system}
            | {column: shown(estimand, system, regime, point.name) for column, estimand in columns.items()}
            | {"coverage": coverage(system, regime, point.name)}
            for regime in regimes
            for point in study.points
            if point.split == "val"
            for system in study.systems
        ]
    )
