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
from jobs.warning_study.analysis.estimands import plan_estimands
from jobs.warning_study.analysis.report import publication
from jobs.warning_study.operating_points.frozen import ThresholdsFile, read_thresholds
from jobs.warning_study.protocol import columns, options
from jobs.warning_study.protocol.estimates import figures
from jobs.warning_study.protocol.labels import Consensus, read_consensus
from jobs.warning_study.protocol.manifest import Manifest, read_manifest
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import frames
from jobs.warning_study.streams.scores import READ_SCORES
from jobs.warning_study.streams.shards import ALERT, LOOK_UP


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
    files = {"thresholds": thresholds, "manifest": manifest, "labels": labels, "decisions": decisions}
    options.offer(submission, study, scores=scores, **files)
    read_thresholds(submission.inputs)
    drawn = read_manifest(submission.inputs)
    read_consensus(submission.inputs, drawn, Registration.read(submission.inputs))
    options.record_look(submission, drawn.clips)
    return options.NoParameters()


def _hold(
    manifest: Manifest, labels: Consensus, thresholds: ThresholdsFile, registration: Registration
) -> None:
    manifest.hold(registration, whole=True)
    if manifest.recorded("thresholds_digest") not in (None, thresholds.digest):
        registration.breach("The manifest was drawn at other thresholds than these.")
    if any(clip.reallocated for clip in manifest.clips) and not registration.decided("phase2"):
        registration.breach("Phase 2 was reallocated, and --decisions has no row for the setting phase2.")
    is_hard = np.array([clip.set == "S3_hard" for clip in manifest.clips])
    if not registration.study.sampling.s3_hard and (is_hard & labels.is_rated).any():
        registration.breach("s3_hard is false, but its clips have labels already. They stay in the results.")


def plan(_: options.NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs)
    thresholds, manifest = read_thresholds(run.inputs), read_manifest(run.inputs)
    labels = read_consensus(run.inputs, manifest, registration)
    exposure = Exposure.read(run, registration.study)
    _hold(manifest, labels, thresholds, registration)
    thresholds.hold(registration, exposure)
    alerting = exposure.alerted(thresholds.thresholds)

    regimes = columns.choice(manifest.table, "regime", exposure.regimes)
    rows = [
        clip.model_copy(update={"regime": regime})
        for clip, regime in zip(manifest.clips, regimes, strict=True)
    ]
    exposure.check_places(manifest.table, [clip.route for clip in rows], [clip.device for clip in rows])
    clips = Clips(rows, labels, exposure.checked_anchor_scores(manifest.table, rows), exposure.moments(rows))

    everyone = Sample.of([clip.device for clip in rows])
    planned = plan_estimands(clips, alerting, everyone)
    found = figures(
        run, everyone.design, {key: each.estimand for key, each in planned.items()}, exposure.study
    )

    by_regime = frames(alerting)
    cells = cells_of(clips, by_regime, exposure.study.systems)
    table = results.estimated(planned, found, clips, set_coverage(clips, cells, exposure.regimes), alerting)
    table += results.counted(alerting, cells)
    return publish(run, registration, publication(table, clips, cells, alerting, by_regime))


WARNING_STUDY = Job(
    "warning-study", 1, options.NoParameters, submit, plan, [READ_SCORES, ALERT, LOOK_UP, RESAMPLE]
)
