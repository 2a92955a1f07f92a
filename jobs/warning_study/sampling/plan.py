"""Alerts at the frozen thresholds, the frame, a draw from each set, and then phases and raters."""

from pathlib import Path
from typing import Annotated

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
from jobs.warning_study.sampling.drawing import Drawn, Fleet, draw
from jobs.warning_study.sampling.events import Anchors, Events
from jobs.warning_study.sampling.phases import assign, with_phases
from jobs.warning_study.sampling.report import Sampled, publication
from jobs.warning_study.sampling.silent import DRAW_SILENT, draw_silent_clips
from jobs.warning_study.sampling.spans import DRAW_SPANS, draw_span_clips
from jobs.warning_study.sampling.trigger import check_trigger, reallocate
from jobs.warning_study.streams.alerting import ALERT, Alerting
from jobs.warning_study.streams.anchor_scores import LOOK_UP
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import frames
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.scores import READ_SCORES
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
    options.offer(
        submission,
        study,
        scores=scores,
        thresholds=thresholds,
        decisions=decisions,
        exclude=exclude,
        candidates=candidates,
        manifest=manifest,
        labels=labels,
    )
    registration = Registration.read(submission.inputs)
    read_thresholds(submission.inputs)
    if manifest:
        _require_trigger(registration)
        read_consensus(submission.inputs, read_manifest(submission.inputs), registration)
    return options.NoParameters()


def _require_trigger(registration: Registration) -> None:
    if registration.study.sampling.is_repaired:
        raise InputError(
            "The repaired design has no Phase 2 trigger, since recall needs all of its silent spans. "
            "Go on to Phase 2 with the manifest that you have."
        )


def plan(_: options.NoParameters, run: Run) -> Report:
    tests_trigger = run.inputs.has("labels")
    registration = Registration.read(run.inputs, may_be_draft=not tests_trigger)
    study = registration.study
    thresholds = read_thresholds(run.inputs)
    exposure = Exposure.read(run, study)
    thresholds.check(registration, exposure)

    alerting = Alerting.at(thresholds.thresholds, exposure)
    by_regime = frames(alerting)
    anchors = Anchors.read(exposure)
    events = Events.of(by_regime, anchors, exposure)

    fleet = Fleet.of(exposure.scores.routes, exposure.scores.devices["test"])
    strata = events.strata(fleet, study.sampling.cap)
    if study.sampling.is_repaired:
        natural = [draw_span_clips(exposure, events, anchors)]
    else:
        s1 = draw("S1", strata, events.quotas, fleet, study.seed, Guard())
        natural = [s1, draw_silent_clips(exposure, by_regime, anchors)]
    candidates, candidate_cautions = draw_candidates(exposure, fleet)
    drawn = Drawn.joined([*natural, candidates])
    clips = with_ids(drawn.clips, study.seed)
    if not clips:
        raise InputError("scores: there is no alert and no silent row to draw a clip from.")

    clips = with_phases(clips, exposure.regimes, study)
    assignments = assign(clips, study.labels)
    trigger = None
    if tests_trigger:
        _require_trigger(registration)
        trigger, successors = check_trigger(clips, strata, exposure, fleet, registration)
        clips, assignments = reallocate(clips, assignments, successors)

    sampled = Sampled(
        alerting=alerting,
        frames=by_regime,
        anchors=anchors,
        events=events,
        clips=clips,
        assignments=assignments,
        cells=drawn.cells,
        removed_by_guard=drawn.removed_by_guard,
        candidate_cautions=candidate_cautions,
        trigger=trigger,
        thresholds_digest=thresholds.digest,
    )
    return publish(run, registration, publication(sampled, registration))


SAMPLE = Job(
    name="sample",
    version=2,
    parameters=options.NoParameters,
    submit=submit,
    plan=plan,
    stages=[READ_SCORES, ALERT, DRAW_SILENT, DRAW_SPANS, LOOK_UP],
)
