"""The manifest, the queues, and an account of the frame."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from jobs.stats.arrays import Floats
from jobs.warning_study.protocol.manifest import NATURAL_SETS, SETS, Clip, manifest_rows
from jobs.warning_study.protocol.publishing import Publication, Row, Section, Sheet
from jobs.warning_study.protocol.queues import Assignment, queue_files
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.sampling.candidates import ALL_REGIMES
from jobs.warning_study.sampling.drawing import CellCount
from jobs.warning_study.sampling.events import Anchors, Events
from jobs.warning_study.sampling.trigger import Trigger
from jobs.warning_study.streams import faults
from jobs.warning_study.streams.exposure import Alerting
from jobs.warning_study.streams.frame import Frame, missed_alerts
from jobs.warning_study.streams.timeline import NEVER, first_between, is_near, seconds_of, ticks


@dataclass(frozen=True)
class Sampled:
    alerting: Alerting
    frames: Mapping[str, Frame]
    anchors: Anchors
    events: Events
    clips: Sequence[Clip]
    assignments: Sequence[Assignment]
    cells: Sequence[CellCount]
    anchor_scores: Mapping[str, Floats]
    removed_by_guard: int
    trigger: Trigger | None
    thresholds_digest: str


def _server_side(sampled: Sampled) -> list[dict[str, object]]:
    exposure, clips = sampled.alerting.exposure, sampled.clips
    raters = defaultdict(list)
    for each in sampled.assignments:
        raters[each.clip_id, each.task].append(each.rater)
    extras: list[dict[str, object]] = [
        {"coverage_cell": (clip.N_covered_cell or 0) / clip.N_cell if clip.N_cell else None}
        | {f"{task}_raters": " ".join(raters[clip.clip_id, task]) for task in ("prefix", "event", "outcome")}
        | {f"score_{system}_anchor": float(scores[place]) for system, scores in sampled.anchor_scores.items()}
        | {"thresholds_digest": sampled.thresholds_digest}
        for place, clip in enumerate(clips)
    ]
    moments, reach = exposure.moments(clips), ticks(exposure.study.sampling.window)
    for system, regime in exposure.cases:
        places = np.flatnonzero([clip.regime == regime for clip in clips])
        for point in exposure.study.points:
            alerts = sampled.alerting.alerts(system, regime, point.name)
            first = first_between(alerts, moments[places] - reach, moments[places] + reach)
            for place, fired, t in zip(places, (first != NEVER).tolist(), seconds_of(first), strict=True):
                extras[place][f"fired_{system}_{point.name}"] = fired
                extras[place][f"t_alert_{system}_{point.name}"] = float(t) if fired else None
    return extras


def _cell_rows(sampled: Sampled) -> list[Row]:
    rows: list[Row] = []
    for cell in sampled.cells:
        clips = [
            clip
            for clip in sampled.clips
            if (clip.set, clip.cell) == (cell.set, cell.cell) and cell.regime in (clip.regime, ALL_REGIMES)
        ]
        covered = max((clip.N_covered_cell or 0.0 for clip in clips), default=0.0)
        coverage = covered / cell.N_cell if cell.N_cell else None
        rows.append({**dict(cell), "clips": len(clips), "N_covered_cell": covered, "coverage": coverage})
    return rows


def _set_rows(sampled: Sampled) -> list[Row]:
    rows: list[Row] = []
    for name in SETS:
        if clips := [clip for clip in sampled.clips if clip.set == name]:
            devices = Counter(clip.device for clip in clips)
            units = sum(cell.N_cell for cell in sampled.cells if cell.set == name)
            rows.append(
                {
                    "set": name,
                    "clips": len(clips),
                    "phase_1": sum(clip.phase == 1 for clip in clips),
                    "calibration": sum(clip.calibration for clip in clips),
                    "devices": len(devices),
                    "most_on_a_device": max(devices.values()),
                    "coverage": sum(1 / (c.pi or 1) for c in clips) / units if name in NATURAL_SETS else None,
                }
            )
    return rows


def _cautions(sampled: Sampled, cells: Sequence[Row]) -> list[str]:
    exposure, cautions = sampled.alerting.exposure, []
    moved = sampled.trigger and sampled.trigger.moved
    short = [
        f"{cell.set} {cell.regime} {cell.cell} ({row['clips']} of {cell.quota})"
        for cell, row in zip(sampled.cells, cells, strict=True)
        if row["clips"] in range(cell.quota) and not (moved and cell.set == "S2")
    ]
    if short:
        cautions.append(
            f"Too few units or the device cap leave cells short of their quota: {', '.join(short)}."
        )
    if sampled.anchors.off_route:
        cautions.append(
            f"{sampled.anchors.off_route:,} anchors exclude nothing: their routes are not in test."
        )
    natural = np.sort(exposure.moments([clip for clip in sampled.clips if clip.weight]))
    others = exposure.moments([clip for clip in sampled.clips if not clip.weight])
    if overlaps := int(is_near(others, natural, ticks(exposure.study.sampling.exclusion)).sum()):
        cautions.append(
            f"{overlaps:,} candidates overlap a clip of S1 or S2, so unweighted rows may count an event "
            "twice. List the candidates in --exclude to prevent it."
        )
    return [*cautions, *faults.guard_cautions(sampled.clips), *exposure.cautions()]


def _trigger_lines(trigger: Trigger | None) -> list[str]:
    if trigger is None:
        return []
    lines = [
        f"Phase 2 trigger: {trigger.warranted_share:.1%} of the {trigger.labelled} labelled S1 clips of "
        f"Phase 1 (of {trigger.clips}) are warranted. That is enriched, not a natural rate. It is "
        + (
            f"under {trigger.threshold:.0%}."
            if trigger.fired
            else f"not under {trigger.threshold:.0%}, so nothing moves."
        )
    ]
    if trigger.movable:
        lines.append(
            f"{trigger.moved} of the {trigger.movable} unrated S2 clips of Phase 2 move to strata that had "
            "no draw, in cells of two or more systems. Every clip that stays keeps its π."
        )
    return lines


def publication(sampled: Sampled, registration: Registration) -> Publication:
    study, clips = registration.study, sampled.clips
    manifest = Sheet.of(manifest_rows(clips, _server_side(sampled), registration, of_state=False))
    cells, sets = Sheet.of(_cell_rows(sampled)), Sheet.of(_set_rows(sampled))
    missed = missed_alerts(sampled.alerting, sampled.frames)
    counts = {
        "alerts": sum(len(alerts) for frame in sampled.frames.values() for alerts in frame.alerts.values()),
        "events": sum(len(frame.events) for frame in sampled.frames.values()),
        "events_after_exclusion": sum(map(len, sampled.events.cells.values())),
    }
    excluded = ", ".join(f"{source}: {count:,}" for source, count in sampled.events.excluded.items())
    frame_text = [
        f"{counts['alerts']:,} alerts merge into {counts['events']:,} events. "
        f"{counts['events_after_exclusion']:,} are left after exclusion ({excluded or 'no anchors'}).",
        f"The {study.sampling.cap} S1 clips a device are a cap, and not an entitlement: the cells' quotas "
        "decide the total. A stratum with no draw has π = 0, and is what the coverage leaves out.",
    ]
    return Publication(
        title="Sample of clips",
        main="sample.json",
        document={
            "frame": {**counts, "excluded": sampled.events.excluded},
            "sets": sets.rows,
            "cells": cells.rows,
            "missed_alerts": missed,
            "removed_by_guard": sampled.removed_by_guard,
            "trigger": asdict(sampled.trigger) if sampled.trigger else None,
        },
        lead=[
            f"{len(clips):,} clips are drawn. Give each rater their own files under queues/, and nothing "
            "else.",
            *_trigger_lines(sampled.trigger),
        ],
        cautions=[*faults.missed_cautions(missed), *_cautions(sampled, cells.rows)],
        sections=[
            Section("Sets", sheet=sets),
            Section("Cells", frame_text, cells),
            faults.missed_section(missed),
        ],
        tables={
            "manifest.csv": manifest,
            "cells.csv": cells,
            "missed-alerts.csv": faults.missed_sheet(missed),
        },
        summary=sets,
        for_raters=queue_files(sampled.assignments),
    )
