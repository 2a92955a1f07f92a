"""What a reader must know before quoting any figure of a warning study."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isclose

import numpy as np

from jobs.notes import Note
from jobs.warning_study.analysis import wordings
from jobs.warning_study.analysis.cells import Cell
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.keys import FLAGGED_SHARE, S2_MOMENTS, Key
from jobs.warning_study.analysis.results import Results
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.frame import Frame

WEIGHT_TOLERANCE = 0.01
NOTABLE_FALL = 0.3  # of a recall, as a share of itself


def of_design(results: Results, clips: Clips, study: Study, regimes: Sequence[str]) -> Iterator[Note]:
    if clips.has_spans:
        yield from _of_spans(results, clips, regimes)
        return
    yield wordings.REGISTERED_RECALL()
    yield from s2_weight(results, study, regimes)
    yield from silent_rate(results)


def _of_spans(results: Results, clips: Clips, regimes: Sequence[str]) -> Iterator[Note]:
    unrated = [regime for regime in regimes if clips.lacks_a_set[clips.in_regime(regime)].any()]
    if unrated:
        yield wordings.SET_UNRATED(regimes=unrated)
    for regime in regimes:
        unseen = results[Key(FLAGGED_SHARE, "", regime)].unseen
        fall = unseen / (1 + unseen)
        if fall > NOTABLE_FALL:
            yield wordings.FEW_SPANS(regime=regime, fall=fall)
    is_unsettled = ~clips.is_settled & (clips.weights > 0)
    if is_unsettled.any():
        yield wordings.SPANS_UNSETTLED(clips=is_unsettled.sum())


def s2_weight(results: Results, study: Study, regimes: Sequence[str]) -> Iterator[Note]:
    """S2's weights count rows and S1's count events, so one S2 event can outweigh all of S1."""
    point = study.primary_points[-1].name
    for regime in regimes:
        # Every system's recall has the same events and weights, so the first stands for all.
        recall = results[Key("event_recall", study.systems[0], regime, point)]
        if recall.s2_weight_share:
            yield wordings.S2_CARRIES_RECALL(
                regime=regime,
                share=recall.s2_weight_share,
                events=recall.figure.n,
                effective_sample_size=recall.figure.effective_sample_size,
                point=point,
                levels=_recalls_in_moments(results, study, regime, point),
            )
        elif recall.figure.n:
            yield wordings.NO_S2_EVENT(regime=regime)


def _recalls_in_moments(results: Results, study: Study, regime: str, point: str) -> list[Note]:
    levels = []
    for system in study.systems:
        result = results[Key("event_recall", system, regime, point, S2_MOMENTS)]
        levels.append(wordings.RECALL_OF_SYSTEM(system=system, recall=result.figure.estimate))
    return levels


def silent_rate(results: Results) -> Iterator[Note]:
    key = Key("silent_warranted_per_hour", "", POOLED)
    rate = results[key].figure
    if rate.estimate == 0:
        yield wordings.NO_WARRANTED_SILENCE(clips=rate.n)
    elif rate.estimate is not None:
        in_moments = results[key._replace(variant=S2_MOMENTS)].figure
        yield wordings.SILENT_RATE_COUNTS_ROWS(rate=rate.estimate, in_moments=in_moments.estimate)


def excluded(cells: Sequence[Cell], frames: Mapping[str, Frame], study: Study) -> Iterator[Note]:
    events = sum(len(frame.events) for frame in frames.values())
    weighted = sum(cell.N_cell or 0 for cell in cells if cell.set == "S1")
    if weighted < events:
        yield wordings.EVENTS_EXCLUDED(excluded=events - weighted, events=events)
        if study.sampling.is_repaired:
            yield wordings.TIME_EXCLUDED()


def left_out(clips: Clips) -> Iterator[Note]:
    unjudged_weights = clips.weights[~clips.is_judged]
    if len(unjudged_weights):
        has_weight = unjudged_weights.any()
        wording = wordings.WEIGHTED_CLIPS_UNJUDGED if has_weight else wordings.CANDIDATES_UNJUDGED
        yield wording(unjudged=len(unjudged_weights), clips=len(clips.rows))

    is_unknown = ~clips.is_event & (clips.labels.event != 0)
    if is_unknown.any():
        yield wordings.EVENTS_UNKNOWN(clips=is_unknown.sum())


def coverage(clips: Clips, cells: Sequence[Cell]) -> Iterator[Note]:
    weights: dict[tuple[str, str, str], float] = defaultdict(float)
    for clip in clips.rows:
        weights[clip.set, clip.regime, clip.cell] += clip.weight

    empty = []
    short = []
    for cell in cells:
        name = f"{cell.regime} {cell.cell}"
        weight = weights[cell.set, cell.regime, cell.cell]
        if cell.coverage == 0:
            empty.append(name)
        elif cell.coverage and not isclose(weight, cell.N_cell or 0, rel_tol=WEIGHT_TOLERANCE):
            short.append(name)
    if empty:
        yield wordings.CELLS_WITHOUT_CLIPS(cells=empty)
    if short:
        yield wordings.WEIGHTS_FALL_SHORT(cells=short)


def trigger(clips: Clips, study: Study) -> Iterator[Note]:
    if clips.has_spans or any(clip.reallocated for clip in clips.rows):
        return
    is_first_phase = np.array([clip.phase == 1 for clip in clips.rows])
    is_counted = is_first_phase & clips.in_sets("S1") & clips.is_judged
    answers = clips.labels.warranted[is_counted]
    if len(answers) and answers.mean() < study.sampling.trigger:
        yield wordings.TRIGGER_IGNORED()
