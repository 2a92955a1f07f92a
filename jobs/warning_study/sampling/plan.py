"""Alerts at the frozen thresholds, the frame, a draw from each set, and then phases and raters."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from jobs.runtime import Job, Report, Run, Submission
from jobs.warning_study.operating_points.frozen import read_thresholds
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.labels import read_consensus
from jobs.warning_study.protocol.manifest import read_manifest
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.queues import with_ids
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.sampling.candidates import draw_candidates
from jobs.warning_study.sampling.drawing import Fleet, draw
from jobs.warning_study.sampling.events import Anchors, Events
from jobs.warning_study.sampling.phases import assign, with_phases
from jobs.warning_study.sampling.report import Sampled, publication
from jobs.warning_study.sampling.silent import DRAW_SILENT, ToDrawSilent
from jobs.warning_study.sampling.trigger import check_trigger, reallocate
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import frames
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.scores import READ_SCORES, put_array
from jobs.warning_study.streams.shards import ALERT, LOOK_UP
from services.errors import InputError


def submit(
    submission: Submission,
    study: options.StudyFile,
    scores: options.ScoresFile,
    thresholds: options.ThresholdsFile,
    exclude: Annotated[Path | None, typer.Option(help="A table of route and t: earlier anchors.")] = None,
    candidates: Annotated[
        Path | None, typer.Option(help="A table of route, t, regime, device, set, cell and, if drawn, pi.")
    ] = None,
    manifest: Annotated[Path | None, typer.Option(help="For the Phase 2 trigger: the first draw.")] = None,
    labels: Annotated[Path | None, typer.Option(help="For the Phase 2 trigger: its consensus.csv.")] = None,
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Draw the clips to rate, each with its inclusion probability, and write the raters' blind queues."""
    if (manifest is None) != (labels is None):
        raise InputError("The Phase 2 trigger needs both --manifest and --labels.")
    files = {"exclude": exclude, "candidates": candidates, "manifest": manifest, "labels": labels}
    options.offer(submission, study, scores=scores, thresholds=thresholds, decisions=decisions, **files)
    registration = Registration.read(submission.inputs)
    read_thresholds(submission.inputs)
    if manifest:
        read_consensus(submission.inputs, read_manifest(submission.inputs), registration)
    return options.NoParameters()


def plan(_: options.NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs, may_be_draft=not run.inputs.has("labels"))
    study, thresholds = registration.study, read_thresholds(run.inputs)
    exposure = Exposure.read(run, study)
    thresholds.hold(registration, exposure)
    alerting = exposure.alerted(thresholds.thresholds)
    routes, devices = exposure.scores.routes, exposure.scores.devices["test"]
    fleet, by_regime, anchors = Fleet.of(routes, devices), frames(alerting), Anchors.read(exposure)

    events = Events.of(by_regime, anchors, exposure)
    strata = events.strata(fleet, study.sampling.cap)
    marks = np.sort(np.concatenate([anchors.moments, *(frame.events for frame in by_regime.values())]))
    silent = ToDrawSilent(
        streams=[(regime, exposure.scores.streams["test"][regime]) for regime in exposure.regimes],
        marks=put_array(run.blobs, marks),
        routes=routes,
        devices=devices,
        settings=study.sampling,
        seed=study.seed,
    )
    sets = [
        draw("S1", strata, events.quotas, fleet, study.seed, Guard()),
        run.one(DRAW_SILENT, silent),
        draw_candidates(exposure, fleet),
    ]
    clips = with_ids((clip for drawn in sets for clip in drawn.clips), study.seed)
    if not clips:
        raise InputError("scores: there is no alert and no silent row to draw a clip from.")
    clips = with_phases(clips, exposure.regimes, study)
    assignments, trigger = assign(clips, study.labels), None
    if run.inputs.has("labels"):
        trigger, successors = check_trigger(clips, strata, exposure, fleet, registration)
        clips, assignments = reallocate(clips, assignments, successors)

    sampled = Sampled(
        alerting=alerting,
        frames=by_regime,
        anchors=anchors,
        events=events,
        clips=clips,
        assignments=assignments,
        cells=[cell for drawn in sets for cell in drawn.cells],
        anchor_scores=exposure.anchor_scores(clips),
        removed_by_guard=sum(drawn.removed_by_guard for drawn in sets),
        trigger=trigger,
        thresholds_digest=thresholds.digest,
    )
    return publish(run, registration, publication(sampled, registration))


SAMPLE = Job("sample", 1, options.NoParameters, submit, plan, [READ_SCORES, ALERT, DRAW_SILENT, LOOK_UP])
