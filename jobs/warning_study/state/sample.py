"""`state-sample`: a stratified draw of windows, and the raters' queues."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from jobs.runtime import Job, Report, Run, Submission
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.manifest import Clip, manifest_rows, some
from jobs.warning_study.protocol.publishing import Publication, Section, Sheet, publish
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment, queue_files, with_ids
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.state.shards import DRAW_WINDOWS, FRAME, ToDraw, Windows
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.faults import guard_cautions


def submit(
    submission: Submission,
    study: options.StudyFile,
    frame: Annotated[
        Path, typer.Option(help="A table of device, route, t, regime, state, and the columns of the strata.")
    ],
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Draw windows in which raters check an automatic state, and write their blind queues."""
    options.offer(submission, study, state_frame=frame, decisions=decisions)
    Registration.read(submission.inputs, needs_systems=False)
    return options.NoParameters()


def _assign(clips: Sequence[Clip], study: Study) -> list[Assignment]:
    raters, ids = study.state.raters, sorted(clip.clip_id for clip in clips if not clip.calibration)
    assignments = [
        Assignment(CALIBRATION, rater, clip.clip_id, "state")
        for clip in clips
        if clip.calibration
        for rater in dict.fromkeys([*raters, study.labels.owner])
    ]
    for turn, clip_id in enumerate(ids):
        assignments += [
            Assignment("main", raters[(turn + step) % len(raters)], clip_id, "state") for step in (0, 1)
        ]
    return assignments


def _cautions(windows: Windows, settings: State) -> list[str]:
    strata, cautions = windows.strata, guard_cautions(windows.clips)
    if stray := sum(windows.in_no_cell.values()):
        where = some([f"{cell} ({rows:,})" for cell, rows in windows.in_no_cell.items()])
        cautions.append(f"{stray:,} rows fall in no cell, so no estimate will include them: {where}.")
    if undrawn := sum(each.rows for each in strata if not each.quota):
        cautions.append(f"{undrawn:,} rows are in strata that get no window. Give their cells more.")
    drawn = Counter(clip.cell for clip in windows.clips)
    if short := [
        f"{cell} ({drawn[cell]} of {n})" for cell, n in settings.allocation.items() if drawn[cell] < n
    ]:
        cautions.append(f"Too few rows, the cap or the guard leave cells short: {some(short)}.")
    if windows.in_test_split:
        cautions.append(f"{windows.in_test_split:,} rows of the test split are left out of the frame.")
    return cautions


def plan(_: options.NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs, needs_systems=False, may_be_draft=True)
    study, settings = registration.study, registration.study.state
    shard = ToDraw(frame=run.inputs.digest(FRAME), settings=settings, regimes=study.regimes, seed=study.seed)
    windows = run.one(DRAW_WINDOWS, shard)
    clips = with_ids(windows.clips, study.seed)
    calibration = Chance(study.seed, "state", CALIBRATION).shuffled(clips)[: settings.calibration]
    clips = [clip.model_copy(update={"calibration": clip in calibration}) for clip in clips]

    stray = sum(windows.in_no_cell.values())
    rows = sum(windows.regimes.values())
    covered = {
        regime: sum(each.rows for each in windows.strata if each.quota and each.regime == regime)
        for regime in windows.regimes
    }
    extras = [
        {
            "state": clip.cell.split("|")[0],
            "clip_start": round(clip.t - settings.clip_before, 3),
            "clip_end": round(clip.t + settings.clip_after, 3),
            "frame_coverage": sum(covered.values()) / rows,
            "regime_coverage": covered[clip.regime] / windows.regimes[clip.regime],
            "rows_in_no_cell": stray,
            "rows_in_undrawn_strata": rows - stray - sum(covered.values()),
        }
        for clip in clips
    ]
    strata, devices = (
        Sheet.of([dict(each) for each in windows.strata]),
        Counter(clip.device for clip in clips),
    )
    cells = Sheet.of(
        [
            {
                "cell": cell,
                "rows": sum(each.rows for each in windows.strata if each.cell == cell),
                "allocation": allocation,
                "windows": sum(clip.cell == cell for clip in clips),
            }
            for cell, allocation in settings.allocation.items()
        ]
    )
    capped = (
        "Where the cap binds, π is lower on the capped devices and higher on the others, and still exact."
    )
    publication = Publication(
        title="Sample of windows",
        main="sample.json",
        document={
            "rows": rows,
            "rows_in_no_cell": windows.in_no_cell,
            "cells": cells.rows,
            "strata": strata.rows,
        },
        lead=[
            f"{len(clips):,} windows are drawn from {rows:,} rows, on {len(devices)} devices with at most "
            f"{max(devices.values())} each. Give each rater their own files under queues/, and nothing else."
        ],
        cautions=_cautions(windows, settings),
        sections=[Section("Cells", sheet=cells), Section("Strata", [capped], strata)],
        tables={
            "manifest.csv": Sheet.of(manifest_rows(clips, extras, registration, of_state=True)),
            "strata.csv": strata,
        },
        summary=cells,
        for_raters=queue_files(_assign(clips, study)),
    )
    return publish(run, registration, publication)


STATE_SAMPLE = Job("state-sample", 1, options.NoParameters, submit, plan, [DRAW_WINDOWS])
