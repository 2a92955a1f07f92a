"""The headline and the answers to the three registered questions. They only quote rows of the results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from jobs.notes import Note
from jobs.warning_study.analysis import wordings
from jobs.warning_study.analysis.keys import FLAGGED_RECALL, FLAGGED_SHARE, MAIN, THINNED, Key, name_of
from jobs.warning_study.analysis.results import Result, Results
from jobs.warning_study.protocol.study import Pair, Point, Study
from jobs.warning_study.protocol.values import POOLED

# The estimands that each answer compares.
COMPARED = {
    "event_recall": wordings.IN_RECALL,
    "lead_time_mean": wordings.IN_LEAD_TIME,
    "false_alarms_per_hour": wordings.IN_FALSE_ALARMS,
}
VERDICTS = {
    "above": wordings.ABOVE,
    "below": wordings.BELOW,
    "matches": wordings.MATCHES,
    None: wordings.NO_VERDICT,
}


@dataclass(frozen=True)
class Question:
    question: Note
    answer: list[Note]  # in the headline regime, at the primary points
    rows: list[Key]  # all that bear on it: every regime, and the secondary points too


def comparison(result: Result) -> Note:
    """A difference with its verdict, and all that the registration wants beside it."""
    figure = result.figure
    first, second = result.systems
    if figure.estimate is None:
        return wordings.UNDEFINED_COMPARISON(first=first, second=second)

    estimate = result.show(figure.estimate)
    details = [
        wordings.DIFFERENCE(estimate=estimate, interval=figure.interval(result.unit)),
        wordings.CLIPS_USED(n=figure.n),
    ]
    if result.mde:
        details.append(wordings.DETECTABLE(effect=result.shown_mde()))
    if result.coverage is not None:
        details.append(wordings.COVERAGE(share=result.coverage))
    if result.descriptive:
        details.append(wordings.DESCRIPTIVE())
    if figure.is_fragile:
        details.append(wordings.FRAGILE())
    return VERDICTS[figure.verdict](first=first, second=second, details=details)


def headline(results: Results, study: Study, regime: str) -> Note:
    """Event recall of all systems at the highest primary load, and of all but the baseline at lower ones."""
    highest, *lower = reversed(study.primary_points)
    parts = [_recall_at(highest, study.pairs, results, study, regime)]
    for point in lower:
        pairs = _without_baseline(study) or study.pairs
        parts.append(_recall_at(point, pairs, results, study, regime))
    return wordings.HEADLINE(regime=regime, points=parts)


def among_flagged(results: Results, study: Study, regime: str) -> list[Note]:
    """What stands beside the headline: recall among flagged events and, where it is known, their share."""
    point = study.primary_points[-1]
    levels = []
    for system in study.systems:
        recall = results[Key(FLAGGED_RECALL, system, regime, point.name)]
        levels.append(wordings.LEVEL(system=system, figure=recall.figure.in_words(recall.unit)))
    notes = [wordings.FLAGGED_RECALLS(point=wordings.VAL_POINT(rate=point.rate), levels=levels)]

    share = results.get(Key(FLAGGED_SHARE, "", regime))
    if share:
        notes.append(wordings.FLAGGED_SHARE(figure=share.figure.in_words(share.unit)))
    return notes


def _recall_at(point: Point, pairs: Sequence[Pair], results: Results, study: Study, regime: str) -> Note:
    compared = set().union(*pairs) or set(study.systems)  # a lone system is in no pair
    systems = [system for system in study.systems if system in compared]

    levels = []
    for system in systems:
        recall = results[Key("event_recall", system, regime, point.name)]
        figure = recall.figure.in_words(recall.unit)
        levels.append(wordings.LEVEL(system=system, figure=figure))
    comparisons = []
    for pair in pairs:
        gap = results[Key("event_recall", name_of(pair), regime, point.name)]
        comparisons.append(comparison(gap))

    values = {
        "point": wordings.VAL_POINT(rate=point.rate),
        "floors": _floors(results, systems, regime, point),
        "levels": levels,
    }
    if comparisons:
        return wordings.RECALLS_COMPARED(comparisons=comparisons, **values)
    return wordings.RECALL_AT_POINT(**values)


def _floors(results: Results, systems: Sequence[str], regime: str, point: Point) -> list[Note]:
    """A system at its floor alerts more often than the point's name says, so each sentence must tell."""
    floors = []
    for system in systems:
        load = results[Key("alerts_per_hour", system, regime, point.name)]
        if load.at_floor:
            floors.append(wordings.WITH_FLOOR(system=system, load=load.figure.estimate))
    return floors


def _without_baseline(study: Study) -> list[Pair]:
    return [pair for pair in study.pairs if study.comparator not in pair]


def questions(results: Results, study: Study, regimes: Sequence[str]) -> list[Question]:
    """The first of the regimes is the headline's."""
    baseline = study.comparator
    highest_rate = study.alerts.rates[-1]
    with_baseline = [pair for pair in study.pairs if baseline in pair]
    highest_points = [point for point in study.points if point.rate == highest_rate]

    def ask(question: Note, pairs: Sequence[Pair], points: Sequence[Point]) -> Question:
        answer = _answer(pairs, points, results, regimes[0])
        return Question(question, answer, _rows_behind(pairs, points, results, regimes))

    overall = ask(
        wordings.OVERALL_QUESTION(baseline=baseline, rate=highest_rate),
        pairs=with_baseline,
        points=highest_points,
    )
    added_part = ask(
        wordings.ADDED_PART_QUESTION(),
        pairs=_without_baseline(study),
        points=study.points,
    )
    deployed = ask(
        wordings.DEPLOYED_QUESTION(baseline=baseline),
        pairs=with_baseline,
        points=study.points,
    )

    floor = results[Key("floor_alerts_per_hour", baseline, regimes[0])]
    opening = wordings.BASELINE_FLOOR(regime=regimes[0], baseline=baseline, load=floor.figure.estimate)
    deployed = replace(deployed, answer=[opening, *deployed.answer])
    return [overall, added_part, deployed]


def _answer(pairs: Sequence[Pair], points: Sequence[Point], results: Results, regime: str) -> list[Note]:
    answer = []
    for point, pair in product(points, pairs):
        if point.split != "val":
            continue
        where = {"regime": regime, "point": wordings.VAL_POINT(rate=point.rate)}
        floors = _floors(results, pair, regime, point)
        comparisons = _comparisons(results, pair, regime, point, MAIN)
        answer.append(wordings.ANSWER(floors=floors, comparisons=comparisons, **where))

        thinned = _comparisons(results, pair, regime, point, THINNED)
        if thinned:
            answer.append(wordings.THINNED_ANSWER(comparisons=thinned, **where))
    return answer or [wordings.NO_ANSWER()]


def _comparisons(results: Results, pair: Pair, regime: str, point: Point, variant: str) -> list[Note]:
    comparisons = []
    for estimand, wording in COMPARED.items():
        key = Key(estimand, name_of(pair), regime, point.name, variant)
        if key in results:
            comparisons.append(wording(comparison=comparison(results[key])))
    return comparisons


def _rows_behind(
    pairs: Sequence[Pair], points: Sequence[Point], results: Results, regimes: Sequence[str]
) -> list[Key]:
    rows = []
    for regime, point, pair in product([*regimes, POOLED], points, pairs):
        for variant, estimand in product([MAIN, THINNED], COMPARED):
            key = Key(estimand, name_of(pair), regime, point.name, variant)
            if key in results:
                rows.append(key)
    return rows
