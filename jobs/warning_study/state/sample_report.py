"""What `state-sample` publishes: the manifest, the raters' queues, and an account of the strata."""

from collections import Counter
from collections.abc import Iterator, Sequence

from jobs.notes import Note
from jobs.notes.numbers import counted
from jobs.reports.answer import Answer
from jobs.reports.figures import bars
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Row, Sheet
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.manifest import manifest_sheet
from jobs.warning_study.protocol.queues import Assignment, queue_files
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.state_settings import State, state_of
from jobs.warning_study.state import wordings
from jobs.warning_study.state.drawing import Windows
from jobs.warning_study.streams.faults import guard_cautions


def publication(
    windows: Windows,
    clips: Sequence[Clip],
    assignments: Sequence[Assignment],
    registration: Registration,
) -> Publication:
    settings = registration.study.state
    rows = sum(windows.regimes.values())
    devices = Counter(clip.device for clip in clips)
    strata = Sheet.of([dict(stratum) for stratum in windows.strata])
    cells = _cell_sheet(windows, settings)
    extras = _further_columns(windows, clips, settings)
    capped = (
        "Where the cap binds, π is lower on the capped devices and higher on the others, and still exact."
    )
    notes = [*windows.cautions, *guard_cautions(clips), *_cautions(windows, settings)]
    return Publication(
        title="Sample of windows",
        main="sample.json",
        document={
            "rows": rows,
            "rows_in_no_cell": windows.in_no_cell,
            "cells": cells.records(),
            "strata": strata.records(),
        },
        lead=[
            f"{len(clips):,} windows are drawn from {rows:,} rows, on {len(devices)} devices with at most "
            f"{max(devices.values())} each. Give each rater their own files under queues/, and nothing else."
        ],
        cautions=notes,
        sections=[
            Section("Cells", sheet=cells),
            Section("Strata", [capped], strata),
        ],
        tables={
            "manifest.csv": manifest_sheet(clips, extras, registration, of_state=True),
            "strata.csv": strata,
        },
        summary=cells,
        answer=_answer(clips, rows, notes),
        other_files=queue_files(assignments),
    )


def _answer(clips: Sequence[Clip], rows: int, notes: Sequence[Note]) -> Answer:
    by_state = Counter(state_of(clip.cell) for clip in clips)
    devices = {clip.device for clip in clips}
    return Answer(
        finding=f"To check an automatic state by eye, a sample of {counted(len(clips), 'short clip')} "
        f"is drawn, from {counted(len(devices), 'device')}. These are counts, so they need no interval.",
        picture=bars(by_state, label="Clips of each automatic state"),
        rests_on=f"{counted(rows, 'recorded moment')}, and a random draw that anyone can repeat.",
        caveats=["No clip is rated yet, so this says nothing of how often the state is right.", *notes[:1]],
    )


def _further_columns(windows: Windows, clips: Sequence[Clip], settings: State) -> list[Row]:
    """For each clip of the manifest. `state-validation` never sees the frame, so it reads these instead."""
    covered: Counter[str] = Counter()  # by regime, the rows that had a chance of being drawn
    for stratum in windows.strata:
        if stratum.quota:
            covered[stratum.regime] += stratum.rows
    rows = sum(windows.regimes.values())
    in_no_cell = sum(windows.in_no_cell.values())

    columns: list[Row] = []
    for clip in clips:
        own = {
            "state": state_of(clip.cell),
            "clip_start": round(clip.t - settings.clip_before, 3),
            "clip_end": round(clip.t + settings.clip_after, 3),
            "frame_coverage": covered.total() / rows,
            "regime_coverage": covered[clip.regime] / windows.regimes[clip.regime],
            "rows_in_no_cell": in_no_cell,
            "rows_in_undrawn_strata": rows - in_no_cell - covered.total(),
        }
        columns.append(own)
    return columns


def _cell_sheet(windows: Windows, settings: State) -> Sheet:
    rows = []
    for cell, allocation in settings.allocation.items():
        strata = [stratum for stratum in windows.strata if stratum.cell == cell]
        row = {
            "cell": cell,
            "rows": sum(stratum.rows for stratum in strata),
            "allocation": allocation,
            "windows": sum(stratum.windows for stratum in strata),
        }
        rows.append(row)
    return Sheet.of(rows)


def _cautions(windows: Windows, settings: State) -> Iterator[Note]:
    in_no_cell = windows.in_no_cell
    if in_no_cell:
        cells = [wordings.ROWS_OF_CELL(cell=cell, rows=rows) for cell, rows in in_no_cell.items()]
        yield wordings.ROWS_IN_NO_CELL(rows=sum(in_no_cell.values()), cells=cells)

    undrawn = sum(stratum.rows for stratum in windows.strata if not stratum.quota)
    if undrawn:
        yield wordings.UNDRAWN_STRATA(rows=undrawn)

    drawn = Counter(clip.cell for clip in windows.clips)
    short = []
    for cell, allocation in settings.allocation.items():
        if drawn[cell] < allocation:
            short.append(wordings.SHORT_CELL(cell=cell, windows=drawn[cell], allocation=allocation))
    if short:
        yield wordings.CELLS_SHORT(cells=short)

    if windows.in_test_split:
        yield wordings.TEST_ROWS(rows=windows.in_test_split)
