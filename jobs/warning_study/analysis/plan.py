"""Recompute the alerts, join them to the labels, and resample the devices."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from jobs.resampling import RESAMPLE
from jobs.runtime import Job, Report, Run, Submission
from jobs.stats import Sample
from jobs.warning_study.analysis import results
from jobs.warning_study.analysis.cells import cells_of, set_coverage
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.estimands import figures_of, plan_estimands
from jobs.warning_study.analysis.report import publication
from jobs.warning_study.operating_points.frozen import ThresholdsFile, read_thresholds
from jobs.warning_study.protocol import columns, options, wordings
from jobs.warning_study.protocol.labels import Consensus, read_consensus
from jobs.warning_study.protocol.manifest import Manifest, read_manifest
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.streams.alerting import ALERT, Alerting
from jobs.warning_study.streams.anchor_scores import LOOK_UP, required_anchor_scores
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import frames
from jobs.warning_study.streams.scores import READ_SCORES


def submit(
    submission: Submission,
    study: options.StudyFile,
    scores: options.ScoresFile,
    thresholds: options.ThresholdsFile,
    manifest: options.ManifestFile,
    labels: Annotated[Path, typer.Option(help="consensus.csv: one label a clip.")],
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Estimate and compare the systems' recall, lead time and false alarms, in every regime."""
    options.offer(
        submission,
        study,
        scores=scores,
        thresholds=thresholds,
        manifest=manifest,
        labels=labels,
        decisions=decisions,
    )
    read_thresholds(submission.inputs)
    drawn = read_manifest(submission.inputs)
    registration = Registration.read(submission.inputs)
    drawn.require_design(registration.study.sampling)
    read_consensus(submission.inputs, drawn, registration)
    options.record_look(submission, drawn.clips)
    return options.NoParameters()


def plan(_: options.NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs)
    study = registration.study
    thresholds = read_thresholds(run.inputs)
    manifest = read_manifest(run.inputs)
    manifest.require_design(study.sampling)
    labels = read_consensus(run.inputs, manifest, registration)
    exposure = Exposure.read(run, study)
    _check_manifest(manifest, labels, thresholds, registration)
    thresholds.check(registration, exposure)

    alerting = Alerting.at(thresholds.thresholds, exposure)
    clips = _clips(manifest, labels, exposure)

    everyone = Sample.of([clip.device for clip in clips.rows])
    planned = plan_estimands(clips, alerting, everyone)
    found = figures_of(planned, everyone.design, run, study)

    by_regime = frames(alerting)
    cells = cells_of(clips, by_regime, study.systems)
    coverage = set_coverage(clips, cells, exposure.regimes)
    rows = results.estimated(planned, found, clips, coverage, alerting)
    rows += results.counted(alerting, cells)
    return publish(run, registration, publication(rows, clips, cells, alerting, by_regime))


def _check_manifest(
    manifest: Manifest,
    labels: Consensus,
    thresholds: ThresholdsFile,
    registration: Registration,
) -> None:
    """Record as breaches whatever shows that this is not the registered draw."""
    manifest.check(registration, whole=True)
    if manifest.stamped_value("thresholds_digest") not in (None, thresholds.digest):
        registration.breach(wordings.OTHER_THRESHOLDS())

    is_reallocated = any(clip.reallocated for clip in manifest.clips)
    if is_reallocated and not registration.decided("phase2"):
        registration.breach(wordings.REALLOCATION_NOT_LOGGED())

    is_hard = np.array([clip.set == "S3_hard" for clip in manifest.clips])
    if labels.is_rated[is_hard].any() and not registration.study.sampling.s3_hard:
        registration.breach(wordings.HARD_SET_DROPPED_LATE())


def _clips(manifest: Manifest, labels: Consensus, exposure: Exposure) -> Clips:
    """The manifest's clips, with their regimes spelled as in the scores. Each must be in the test split."""
    table = manifest.table
    regimes = columns.choice(table, "regime", exposure.regimes)
    rows = []
    for clip, regime in zip(manifest.clips, regimes, strict=True):
        rows.append(clip.model_copy(update={"regime": regime}))

    routes = [clip.route for clip in rows]
    devices = [clip.device for clip in rows]
    exposure.check_places(table, routes, devices)
    scores = required_anchor_scores(exposure, rows, table)
    return Clips(rows, labels, scores, exposure.moments(rows))


WARNING_STUDY = Job(
    name="warning-study",
    version=2,
    parameters=options.NoParameters,
    submit=submit,
    plan=plan,
    stages=[READ_SCORES, ALERT, LOOK_UP, RESAMPLE],
)
