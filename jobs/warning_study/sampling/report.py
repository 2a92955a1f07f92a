"""What `sample` publishes: the manifest, the raters' queues, and an account of the frame."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from jobs.notes import Note
from jobs.notes.numbers import counted, percent
from jobs.reports.answer import Answer
from jobs.reports.figures import bars
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Row, Sheet
from jobs.warning_study.protocol.clip import NATURAL_SETS, SETS, Clip
from jobs.warning_study.protocol.manifest import manifest_sheet
from jobs.warning_study.protocol.queues import Assignment, queue_files
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.sampling import wordings
from jobs.warning_study.sampling.candidates import ALL_REGIMES
from jobs.warning_study.sampling.drawing import CellCount
from jobs.warning_study.sampling.events import Anchors, Events
from jobs.warning_study.sampling.server_side import server_side_columns
from jobs.warning_study.sampling.trigger import Trigger
from jobs.warning_study.streams import faults
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.frame import Frame, missed_alerts
from jobs.warning_study.streams.timeline import is_near, ticks

SET_MEANINGS = {
    "S1": "some system alerted",
    "S2": "none alerted",
    "S3": "likely events",
    "S3_hard": "hard cases",
}


@dataclass(frozen=True)
class Sampled:
    """A finished draw, with all that went into it."""

    alerting: Alerting
    frames: Mapping[str, Frame]
    anchors: Anchors
    events: Events
    clips: Sequence[Clip]
    assignments: Sequence[Assignment]
    cells: Sequence[CellCount]
    removed_by_guard: int
    candidate_cautions: Sequence[Note]
    trigger: Trigger | None
    thresholds_digest: str

    def clips_of(self, cell: CellCount) -> list[Clip]:
        clips = []
        for clip in self.clips:
            is_in_regime = cell.regime in (clip.regime, ALL_REGIMES)
            if is_in_regime and clip.set == cell.set and clip.cell == cell.cell:
                clips.append(clip)
        return clips


def publication(sampled: Sampled, registration: Registration) -> Publication:
    clips = sampled.clips
    extras = server_side_columns(clips, sampled.assignments, sampled.alerting, sampled.thresholds_digest)
    cells = Sheet.of([_cell_row(cell, sampled) for cell in sampled.cells]).showing(percent, "coverage")
    sets = _set_sheet(sampled)
    missed = missed_alerts(sampled.alerting, sampled.frames)
    counts = _frame_counts(sampled)
    notes = [
        *faults.float32_cautions(sampled.alerting),
        *faults.missed_cautions(missed),
        *_short_cells(sampled),
        *_exclusion_cautions(sampled),
        *sampled.candidate_cautions,
        *faults.guard_cautions(clips),
        *sampled.alerting.exposure.cautions(),
    ]
    return Publication(
        title="Sample of clips",
        main="sample.json",
        document={
            "frame": {**counts, "excluded": sampled.events.excluded},
            "sets": sets.records(),
            "cells": cells.records(),
            "missed_alerts": missed,
            "removed_by_guard": sampled.removed_by_guard,
            "trigger": asdict(sampled.trigger) if sampled.trigger else None,
        },
        lead=[
            f"{len(clips):,} clips are drawn. Give each rater their own files under queues/, and nothing "
            "else.",
            *_trigger_lines(sampled.trigger),
        ],
        cautions=notes,
        sections=[
            Section("Sets", sheet=sets),
            Section("Cells", _frame_text(sampled, counts), cells),
            faults.missed_section(missed),
        ],
        tables={
            "manifest.csv": manifest_sheet(clips, extras, registration, of_state=False),
            "cells.csv": cells,
            "missed-alerts.csv": faults.missed_sheet(missed),
        },
        summary=sets,
        answer=_answer(sampled, notes),
        other_files=queue_files(sampled.assignments),
    )


def _answer(sampled: Sampled, notes: Sequence[Note]) -> Answer:
    by_set = Counter(clip.set for clip in sampled.clips)
    counts = {f"{name}: {SET_MEANINGS[name]}": by_set[name] for name in SETS if by_set[name]}
    devices = {clip.device for clip in sampled.clips}
    exposure = sampled.alerting.exposure
    hours = sum(exposure.hours(regime) for regime in exposure.regimes)
    return Answer(
        finding=f"A sample of {counted(len(sampled.clips), 'clip')} is drawn for rating, from "
        f"{counted(len(devices), 'device')}. These are counts, so they need no interval.",
        picture=bars(counts, label="Clips in each set"),
        rests_on=f"{hours:,.1f} hours of test recordings, and a random draw that anyone can repeat.",
        caveats=["No clip is rated yet, so this says nothing of how good any system is.", *notes[:1]],
    )


def _cell_row(cell: CellCount, sampled: Sampled) -> Row:
    clips = sampled.clips_of(cell)
    covered = max((clip.N_covered_cell or 0.0 for clip in clips), default=0.0)
    return {
        **dict(cell),
        "clips": len(clips),
        "N_covered_cell": covered,
        "coverage": covered / cell.N_cell if cell.N_cell else None,
    }


def _set_sheet(sampled: Sampled) -> Sheet:
    rows = []
    for name in SETS:
        clips = [clip for clip in sampled.clips if clip.set == name]
        if not clips:
            continue
        coverage = None
        if name in NATURAL_SETS:
            covered = sum(clip.inverse_pi for clip in clips)
            units = sum(cell.N_cell for cell in sampled.cells if cell.set == name)
            coverage = covered / units
        devices = Counter(clip.device for clip in clips)
        row = {
            "set": name,
            "clips": len(clips),
            "phase_1": sum(clip.phase == 1 for clip in clips),
            "calibration": sum(clip.calibration for clip in clips),
            "devices": len(devices),
            "most_on_a_device": max(devices.values()),
            "coverage": coverage,
        }
        rows.append(row)
    return Sheet.of(rows).showing(percent, "coverage")


def _frame_counts(sampled: Sampled) -> dict[str, int]:
    alerts = 0
    events = 0
    for frame in sampled.frames.values():
        alerts += sum(map(len, frame.alerts.values()))
        events += len(frame.events)
    return {
        "alerts": alerts,
        "events": events,
        "events_after_exclusion": sum(map(len, sampled.events.cells.values())),
    }


def _frame_text(sampled: Sampled, counts: Mapping[str, int]) -> list[str]:
    by_source = [f"{source}: {count:,}" for source, count in sampled.events.excluded.items()]
    excluded = ", ".join(by_source) or "no anchors"
    settings = sampled.alerting.study.sampling
    if settings.is_repaired:
        design = (
            f"The design is the repaired one. The test split is cut into spans of up to {settings.span:g} s, "
            "and each has a chance of being drawn. Those of S1 start at an event of the frame."
        )
    else:
        design = (
            f"The {settings.cap} S1 clips a device are a cap, and not an entitlement: the cells' quotas "
            "decide the total. A stratum with no draw has π = 0, and is what the coverage leaves out."
        )
    return [
        f"{counts['alerts']:,} alerts merge into {counts['events']:,} events. "
        f"{counts['events_after_exclusion']:,} are left after exclusion ({excluded}).",
        design,
    ]


def _short_cells(sampled: Sampled) -> Iterator[Note]:
    has_moved = sampled.trigger and sampled.trigger.moved
    short = []
    for cell in sampled.cells:
        if has_moved and cell.set == "S2":  # the trigger took its clips on purpose
            continue
        clips = len(sampled.clips_of(cell))
        if clips < cell.quota:
            note = wordings.SHORT_CELL(
                set=cell.set,
                regime=cell.regime,
                cell=cell.cell,
                clips=clips,
                quota=cell.quota,
            )
            short.append(note)
    if short:
        yield wordings.CELLS_SHORT(cells=short)


def _exclusion_cautions(sampled: Sampled) -> Iterator[Note]:
    yield from sampled.anchors.cautions

    exposure = sampled.alerting.exposure
    natural = exposure.moments([clip for clip in sampled.clips if clip.weight])
    candidates = exposure.moments([clip for clip in sampled.clips if not clip.weight])
    reach = ticks(exposure.study.sampling.exclusion)
    overlaps = is_near(candidates, np.sort(natural), reach)
    if overlaps.any():
        yield wordings.CANDIDATES_OVERLAP(candidates=overlaps.sum())


def _trigger_lines(trigger: Trigger | None) -> list[str]:
    if trigger is None:
        return []
    if trigger.fired:
        verdict = f"It is under {trigger.threshold:.0%}."
    else:
        verdict = f"It is not under {trigger.threshold:.0%}, so nothing moves."
    lines = [
        f"Phase 2 trigger: {trigger.warranted_share:.1%} of the {trigger.labelled} labelled S1 clips of "
        f"Phase 1 (of {trigger.clips}) are warranted. That is enriched, not a natural rate. {verdict}"
    ]
    if trigger.movable:
        lines.append(
            f"{trigger.moved} of the {trigger.movable} unrated S2 clips of Phase 2 move to strata that had "
            "no draw, in cells of two or more systems. Every clip that stays keeps its π."
        )
    return lines
