"""What the page of a warning study opens with. The registered headline follows it, in full.

The registration wants each difference with its interval, n and MDE, so a second picture has them.
"""

from collections.abc import Sequence

from jobs.notes import Note
from jobs.notes.numbers import counted, percent
from jobs.reports.answer import Answer, Comparison, in_words, plain_verdict
from jobs.reports.figures import ForestRow, forest_plot
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.keys import FLAGGED_RECALL, Key, name_of
from jobs.warning_study.analysis.results import Result, Results
from jobs.warning_study.analysis.standings import is_firm, is_weak, who_is_ahead
from jobs.warning_study.protocol.clip import NATURAL_SETS
from jobs.warning_study.protocol.study import Study

ONE_COMPARISON = (
    "Other regimes, alert rates and figures are below, and may order the systems differently. Raters judged "
    "recorded clips, so nothing here shows how people respond to a warning."
)
SILENT_CLIPS = "the clips from moments when no system alerted (called S2)"


def answer(results: Results, study: Study, regime: str, clips: Clips, cautions: Sequence[Note]) -> Answer:
    """Each system's recall in the headline's regime, at its highest alert load."""
    point = study.primary_points[-1]
    recalls = [results[Key("event_recall", system, regime, point.name)] for system in study.systems]
    gaps = [results[Key("event_recall", name_of(pair), regime, point.name)] for pair in study.pairs]
    firm = list(filter(is_firm, gaps))

    if study.sampling.is_repaired:
        name = "event recall"
        caveats: list[str] = list(cautions[:1])
    else:
        name = "registered event recall"
        caveats = [_fault_of(recalls[0])]
        if recalls[0].figure.n:  # with no event, there is no figure to quote in its place
            caveats.append(_among_flagged(results, recalls, gaps))
        # The caveat disowns the registered figure, so a gap is clear only if the sound figure shows it too.
        firm = [gap for gap in firm if _is_confirmed(gap, _flagged(results, gap))]

    rows = []
    floors = []
    for recall in recalls:
        figure = recall.figure
        load = results[Key("alerts_per_hour", recall.key.system, regime, point.name)]
        rate = f"{load.figure.estimate:.1f}"
        if load.at_floor:
            floors.append(f"{recall.key.system} cannot alert less than {rate} times an hour (its floor).")
        label = f"{recall.key.system}, {rate} alerts an hour"
        rows.append(ForestRow(label, figure.estimate, figure.ci, is_weak(recall)))

    tuning = f"with alerts tuned in advance to {point.rate:g} an hour"
    if gaps:
        finding = (
            f"This study compares {len(recalls)} systems that warn drivers. At catching events in the "
            f"“{regime}” regime, {who_is_ahead(gaps, firm)}. The plot gives their {name}, {tuning}."
        )
    else:
        finding = (
            f"This study tests how well drivers are warned. In the “{regime}” regime, {tuning}, the {name} "
            f"is {'; '.join(map(_level, recalls))}."
        )
    weighted_clips = clips.in_regime(regime) & clips.in_sets(*NATURAL_SETS)  # no others enter this recall
    return Answer(
        finding=" ".join([finding, *floors]),
        picture=forest_plot(rows, label=f"{name.capitalize()}, with its 95% interval", show=percent),
        rests_on=_evidence(recalls[0], int(weighted_clips.sum())),
        caveats=[*caveats, ONE_COMPARISON],
        comparison=_comparison(gaps) if gaps else None,
    )


def _level(recall: Result) -> str:
    return f"{in_words(recall.figure.estimate, recall.figure.ci)} for {recall.key.system}"


def _flagged(results: Results, result: Result) -> Result:
    """The same row, among the events that some system flagged."""
    return results[result.key._replace(estimand=FLAGGED_RECALL)]


def _is_confirmed(gap: Result, flagged: Result) -> bool:
    return is_firm(flagged) and flagged.figure.verdict == gap.figure.verdict


def _fault_of(recall: Result) -> str:
    """The caution about the registered recall, as it bears on this study."""
    fault = "The registered recall is not the true share of events that were warned of"
    if not recall.figure.n:
        return f"{fault}."
    if recall.s2_weight_share:
        return (
            f"{fault}, and is likely far too low. An event in {SILENT_CLIPS} is counted many times over, "
            f"and such events carry {percent(recall.s2_weight_share, 0)} of the weight."
        )
    return (
        f"{fault}, and may be much too high. It leaves out the events that every system missed, since "
        f"none is recorded in {SILENT_CLIPS}."
    )


def _as_shown(recalls: Sequence[Result]) -> list[str]:
    return [in_words(recall.figure.estimate, None) for recall in recalls]


def _among_flagged(results: Results, recalls: Sequence[Result], gaps: Sequence[Result]) -> str:
    flagged = [_flagged(results, recall) for recall in recalls]
    levels = [_level(recall) for recall in flagged]
    text = "The study can speak only for the events that some system flagged. "
    if _as_shown(flagged) == _as_shown(recalls):
        text += "Among those, the plot's figures hold, but quote these intervals, made for small samples: "
    else:
        text += "Quote the recall among those. That recall is "
    text += f"{'; '.join(levels)}."
    flagged_gaps = [_flagged(results, gap) for gap in gaps]
    if firm := list(filter(is_firm, flagged_gaps)):
        text += f" There, {who_is_ahead(flagged_gaps, firm)}."
    return text


def _comparison(gaps: Sequence[Result]) -> Comparison:
    rows = []
    for gap in gaps:
        figure = gap.figure
        label = " − ".join(gap.systems)
        rows.append(ForestRow(label, figure.estimate, figure.ci, is_weak(gap), plain_verdict(figure.verdict)))

    first = gaps[0]  # every pair has the same events
    caption = (
        "A gap is clear only if its whole interval lies above zero, or below. “Matches” means that the "
        "study cannot tell the two apart, which does not show that they are alike."
    )
    if first.mde:
        caption += (
            f" With n = {counted(first.figure.n or 0, 'event')}, a true gap under {first.shown_mde()} "
            "could well go unseen. That is the minimum detectable effect (MDE)."
        )
    label = "Gaps in recall, with their 95% intervals"
    return Comparison(forest_plot(rows, label=label, reference=0, show=first.show), caption)


def _evidence(recall: Result, clips: int) -> str:
    """Every system's recall has the same events."""
    events = counted(recall.figure.n or 0, "event")
    devices = counted(recall.figure.devices or 0, "device")
    text = f"{events} from {devices}, which raters found in {counted(clips, 'sampled clip')}."
    if recall.descriptive:
        text += " The events are too few for a firm claim, so the figures are descriptive."
    elif recall.figure.is_fragile:
        text += " The intervals are fragile: too few devices or weights carry them, or they have no width."
    if recall.coverage is not None:
        text += f" The sample's coverage is {percent(recall.coverage, 0)}"
        # It is that of the set which is covered least, so the whole may lack less.
        lacking = f": up to {percent(1 - recall.coverage, 0)} of the data could not be drawn."
        text += lacking if recall.coverage < 1 else "."
    return text
