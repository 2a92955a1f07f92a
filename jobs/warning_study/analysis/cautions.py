"""What a reader must know before quoting a figure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isclose

import numpy as np

from jobs.notes.numbers import percent
from jobs.warning_study.analysis.cells import Cell
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.estimands import MAIN, S2_MOMENTS, Key
from jobs.warning_study.analysis.wording import Results
from jobs.warning_study.protocol.manifest import some
from jobs.warning_study.protocol.study import Point, Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.frame import Frame


def s2_weight(results: Results, study: Study, regimes: Sequence[str]) -> list[str]:
    cautions, point = [], Point("val", study.alerts.rates[-1]).name
    for regime in regimes:
        recall = results[Key("event_recall", study.systems[0], regime, point, MAIN)]
        if recall.s2_weight_share:
            key = recall.key._replace(variant=S2_MOMENTS)
            levels = (
                f"{each} {percent(results[key._replace(system=each)].figure.estimate)}"
                for each in study.systems
            )
            cautions.append(
                f"In {regime}, S2 carries {recall.s2_weight_share:.1%} of recall's weight, because its "
                f"weights count rows and those of S1 count events. The {recall.figure.n} events have an "
                f"effective sample size of {recall.figure.effective_sample_size:.1f}, and the intervals "
                f"cover less than they say. With S2 counted in moments, recall at {point} is "
                f"{', '.join(levels)}."
            )
        elif recall.figure.n:
            cautions.append(
                f"In {regime}, no S2 clip holds an event, so recall sees none that all systems missed, and "
                "may be much too high."
            )
    return cautions


def silent_rate(results: Results) -> list[str]:
    key = Key("silent_warranted_per_hour", "", POOLED, "", MAIN)
    rate, in_moments = results[key].figure, results[key._replace(variant=S2_MOMENTS)].figure
    if rate.estimate == 0:
        return [f"None of the {rate.n} S2 clips is warranted. They are too few to show a silent rate of 0."]
    if rate.estimate is None:
        return []
    return [
        f"The silent warranted rate of {rate.estimate:,.1f} an hour, pooled, counts rows. With S2 counted in "
        f"moments it is {in_moments.estimate:,.2f}."
    ]


def excluded(cells: Sequence[Cell], frames: Mapping[str, Frame]) -> list[str]:
    events = sum(len(frame.events) for frame in frames.values())
    weighted = sum(cell.N_cell or 0 for cell in cells if cell.set == "S1")
    if weighted >= events:
        return []
    return [
        f"{events - weighted:,} of the frame's {events:,} events were excluded or are in a cell with no "
        "clip. The hours stay whole, so false alarms an hour are too low by whatever those hold."
    ]


def left_out(clips: Clips) -> list[str]:
    cautions = []
    if unjudged := int((~clips.is_judged).sum()):
        effect = (
            "Their weight goes to no other clip, so the rates an hour are too low by whatever they hold."
            if clips.weights[~clips.is_judged].any()
            else "All are candidates, so no weighted figure is affected."
        )
        cautions.append(f"{unjudged:,} of {len(clips.rows):,} clips have no warranted label. {effect}")
    if unknown := int((~clips.is_event & (clips.labels.event != 0)).sum()):
        cautions.append(
            f"{unknown:,} clips have no event label, or no onset, and are left out of recall and lead."
        )
    return cautions


def coverage(clips: Clips, cells: Sequence[Cell]) -> list[str]:
    stands_for: dict[tuple[str, str, str], float] = defaultdict(float)
    for clip in clips.rows:
        stands_for[clip.set, clip.regime, clip.cell] += clip.weight
    empty = [f"{cell.regime} {cell.cell}" for cell in cells if cell.coverage == 0]
    unbalanced = [
        f"{cell.regime} {cell.cell}"
        for cell in cells
        if cell.coverage
        and not isclose(stands_for[cell.set, cell.regime, cell.cell], cell.N_cell or 0, rel_tol=0.01)
    ]
    cautions = []
    if empty:
        cautions.append(f"These cells have no clip, so no weighted figure includes them: {some(empty)}.")
    if unbalanced:
        cautions.append(
            f"The weights do not add up to N_cell, as if clips were missing, in: {some(unbalanced)}."
        )
    return cautions


def trigger(clips: Clips, study: Study) -> list[str]:
    is_first = np.array([clip.set == "S1" and clip.phase == 1 for clip in clips.rows]) & clips.is_judged
    has_fired = is_first.any() and clips.labels.warranted[is_first].mean() < study.sampling.trigger
    if has_fired and not any(clip.reallocated for clip in clips.rows):
        return ["These labels meet the Phase 2 trigger, but no clip of the manifest was reallocated."]
    return []
