"""`state-sample`: a stratified draw of windows, and the raters' queues."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from jobs.runtime import Job, Report, Run, Submission
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment, with_ids
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.state.drawing import DRAW_WINDOWS, FRAME, ToDraw
from jobs.warning_study.state.sample_report import publication
from jobs.warning_study.streams.chance import Chance

TASK = "state"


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


def plan(_: options.NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs, needs_systems=False, may_be_draft=True)
    study = registration.study
    shard = ToDraw(
        frame=run.inputs.digest(FRAME),
        settings=study.state,
        regimes=study.regimes,
        seed=study.seed,
    )
    windows = run.one(DRAW_WINDOWS, shard)
    clips = with_ids(windows.clips, study.seed)
    clips = _with_calibration(clips, study)
    assignments = assign(clips, study)
    return publish(run, registration, publication(windows, clips, assignments, registration))


def _with_calibration(clips: Sequence[Clip], study: Study) -> list[Clip]:
    shuffled = Chance(study.seed, "state", CALIBRATION).shuffled(clips)
    chosen = shuffled[: study.state.calibration]
    return [clip.model_copy(update={"calibration": clip in chosen}) for clip in clips]


def assign(clips: Sequence[Clip], study: Study) -> list[Assignment]:
    """Everyone rates the calibration windows. Window i of the others goes to raters i and i + 1."""
    raters = study.state.raters
    everyone = dict.fromkeys([*raters, study.labels.owner])
    assignments = []
    rotated = []
    for clip in clips:
        if not clip.calibration:
            rotated.append(clip.clip_id)
            continue
        for rater in everyone:
            assignments.append(Assignment(CALIBRATION, rater, clip.clip_id, TASK))

    for turn, clip_id in enumerate(sorted(rotated)):
        for place in (turn, turn + 1):
            rater = raters[place % len(raters)]
            assignments.append(Assignment("main", rater, clip_id, TASK))
    return assignments


STATE_SAMPLE = Job(
    name="state-sample",
    version=2,
    parameters=options.NoParameters,
    submit=submit,
    plan=plan,
    stages=[DRAW_WINDOWS],
)
