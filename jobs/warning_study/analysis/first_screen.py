"""What the page of a warning study opens with. The registered headline follows it, in full.

It compares no systems: the registration wants each difference with its interval, n and detectable effect.
"""

from collections.abc import Sequence

from jobs.notes import Note
from jobs.notes.numbers import percent
from jobs.reports.answer import Answer, counted, in_words
from jobs.reports.figures import ForestRow, forest_plot
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.keys import FLAGGED_RECALL, Key
from jobs.warning_study.analysis.results import Result, Results
from jobs.warning_study.protocol.clip import NATURAL_SETS
from jobs.warning_study.protocol.study import Study

NOT_ON_THE_ROAD = "Raters judged recorded clips, so nothing here shows how people respond to a warning."


def answer(results: Results, study: Study, regime: str, clips: Clips, cautions: Sequence[Note]) -> Answer:
    """Each system's recall in the headline's regime, at its highest alert load."""
    point = study.primary_points[-1]
    recalls = [results[Key("event_recall", system, regime, point.name)] for system in study.systems]

    levels = []
    rows = []
    for recall in recalls:
        figure = recall.figure
        system = recall.key.system
        level = f"{in_words(figure.estimate, figure.ci)} for {system}"
        load = results[Key("alerts_per_hour", system, regime, point.name)]
        if load.at_floor:
            level += (
                f", which cannot alert so seldom, and is at its floor of {load.figure.estimate:.1f} an hour"
            )
        levels.append(level)
        rows.append(ForestRow(system, figure.estimate, figure.ci, _is_weak(recall)))

    weighted_clips = clips.in_regime(regime) & clips.in_sets(*NATURAL_SETS)  # no others enter this recall
    name = "event recall" if study.sampling.is_repaired else "registered event recall"
    caveats: list[str] = list(cautions[:1])
    if not study.sampling.is_repaired:
        caveats.append(_flagged_recalls(results, recalls))
    return Answer(
        finding=f"In the {regime} regime, with each warning system set to {point.rate:g} alerts an hour "
        f"on validation data, the {name} is {'; '.join(levels)}.",
        picture=forest_plot(rows, label=f"{name.capitalize()}, with its 95% interval", show=percent),
        rests_on=_evidence(recalls[0], int(weighted_clips.sum())),
        caveats=[*caveats, NOT_ON_THE_ROAD],
    )


def _flagged_recalls(results: Results, recalls: Sequence[Result]) -> str:
    """The caveat disowns the registered figure, so the reader needs the one that holds."""
    levels = []
    for recall in recalls:
        key = recall.key
        figure = results[Key(FLAGGED_RECALL, key.system, key.regime, key.point)].figure
        levels.append(f"{in_words(figure.estimate, figure.ci)} for {key.system}")
    return f"Among the events that some system flagged, recall is {'; '.join(levels)}."


def _is_weak(result: Result) -> bool:
    return result.descriptive or result.figure.is_fragile


def _evidence(recall: Result, clips: int) -> str:
    """Every system's recall has the same events."""
    events = counted(recall.figure.n or 0, "event")
    devices = counted(recall.figure.devices or 0, "device")
    text = (
        f"{events} from {devices}, which raters found among this regime's {counted(clips, 'sampled clip')}."
    )
    if recall.descriptive:
        text += " With so few events, the figures are descriptive."
    elif recall.figure.is_fragile:
        text += " The intervals are fragile: too few devices or weights carry them, or they have no width."
    return text
