"""The headline and the three answers, in the only words that the registration allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from jobs.notes.numbers import percent
from jobs.warning_study.analysis.estimands import MAIN, THINNED, Key
from jobs.warning_study.analysis.results import Result
from jobs.warning_study.protocol.study import Point, Study
from jobs.warning_study.protocol.values import POOLED

Results = Mapping[Key, Result]
Pair = tuple[str, str]

COMPARED = {
    "event_recall": "event recall",
    "lead_time_mean": "lead time",
    "false_alarms_per_hour": "false alarms",
}
VERBS = {"above": "is above", "below": "is below", "matches": "matches", None: "against"}


@dataclass(frozen=True)
class Question:
    question: str
    answer: list[str]  # in the headline regime, at the primary points
    rows: list[Key]  # all that bear on it: every regime, and the secondary points too


def comparison(pair: Pair, result: Result) -> str:
    figure, (first, second) = result.figure, pair
    if figure.estimate is None:
        return f"{first} against {second} is undefined"
    details = [f"Δ {result.show(figure.estimate)}, {figure.interval(result.show)}", f"n = {figure.n}"]
    if result.mde:
        details.append(f"MDE {result.show(result.mde).removeprefix('+')}")
    if result.coverage is not None:
        details.append(f"coverage {percent(result.coverage, 0)}")
    details += ["descriptive"] * result.descriptive + ["fragile"] * figure.is_fragile
    return f"{first} {VERBS[figure.verdict]} {second} ({'; '.join(details)})"


def _key(estimand: str, pair: Pair, regime: str, point: Point, variant: str = MAIN) -> Key:
    return Key(estimand, "-".join(pair), regime, point.name, variant)


def _where(point: Point) -> str:
    return f"the {'validation-frozen' if point.split == 'val' else 'test-achieved'} {point.rate:g}/h point"


def _floor_note(results: Results, systems: Sequence[str], regime: str, point: Point) -> str:
    loads = {system: results[Key("alerts_per_hour", system, regime, point.name, MAIN)] for system in systems}
    return "".join(
        f", with {system} at its floor of {load.figure.estimate:.1f}/h"
        for system, load in loads.items()
        if load.at_floor
    )


def _rivals(study: Study) -> list[Pair]:
    return [pair for pair in study.pairs if study.comparator not in pair]


def headline(results: Results, study: Study, regime: str) -> str:
    """All systems at the highest primary point, and all but the baseline at the lower ones."""
    *lower, highest = [point for point in study.points if point.split == "val"]
    parts = []
    for point, pairs in [
        (highest, study.pairs),
        *((each, _rivals(study) or study.pairs) for each in lower[::-1]),
    ]:
        systems = [system for system in study.systems if not pairs or any(system in pair for pair in pairs)]
        recalls = {
            system: results[Key("event_recall", system, regime, point.name, MAIN)] for system in systems
        }
        levels = ", ".join(f"{system} {each.figure.text(each.show)}" for system, each in recalls.items())
        gaps = ", ".join(
            comparison(pair, results[_key("event_recall", pair, regime, point)]) for pair in pairs
        )
        floors = _floor_note(results, systems, regime, point)
        parts.append(f"at {_where(point)}{floors}, event recall is {levels}" + (f": {gaps}" if gaps else ""))
    return f"In the {regime} regime, {'; '.join(parts)}."


def _question(
    text: str, pairs: Sequence[Pair], points: Sequence[Point], results: Results, regimes: Sequence[str]
) -> Question:
    rows = [
        key
        for regime in (*regimes, POOLED)
        for point in points
        for pair in pairs
        for variant in (MAIN, THINNED)
        for estimand in COMPARED
        if (key := _key(estimand, pair, regime, point, variant)) in results
    ]
    answer = []
    for point in (each for each in points if each.split == "val"):
        for pair in pairs:
            settings = {
                MAIN: _floor_note(results, pair, regimes[0], point),
                THINNED: ", thinned to that load",
            }
            for variant, setting in settings.items():
                keys = {name: _key(each, pair, regimes[0], point, variant) for each, name in COMPARED.items()}
                found = [
                    f"in {name}, {comparison(pair, results[key])}"
                    for name, key in keys.items()
                    if key in results
                ]
                answer += (
                    [f"In {regimes[0]} at {_where(point)}{setting}: {'; '.join(found)}."] if found else []
                )
    return Question(text, answer or ["The study has no two systems that answer this."], rows)


def questions(results: Results, study: Study, regimes: Sequence[str]) -> list[Question]:
    baseline, top = study.comparator, study.alerts.rates[-1]
    against_baseline = [pair for pair in study.pairs if baseline in pair]
    at_top = [point for point in study.points if point.rate == top]
    asked = [
        (
            f"Overall: how do the systems compare with {baseline} at {top:g} alerts an hour?",
            against_baseline,
            at_top,
        ),
        (
            "Does an added part, such as prediction, help? How do the new systems compare?",
            _rivals(study),
            study.points,
        ),
        (
            f"How do they compare with the deployed {baseline}, down to its floor?",
            against_baseline,
            study.points,
        ),
    ]
    overall, added, deployed = (_question(*each, results, regimes) for each in asked)
    floor = results[Key("floor_alerts_per_hour", baseline, regimes[0], "", MAIN)].figure.estimate
    opening = f"In {regimes[0]}, the floor of {baseline} is {floor:.1f}/h on test."
    return [overall, added, replace(deployed, answer=[opening, *deployed.answer])]
