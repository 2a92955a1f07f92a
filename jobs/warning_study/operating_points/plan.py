"""Read the scores, fit each system in each regime, and measure the loads."""

from jobs.runtime import Job, Report, Run, Submission
from jobs.warning_study.operating_points.fitting import FIT, fit_thresholds
from jobs.warning_study.operating_points.report import publication
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.study import SPLITS
from jobs.warning_study.streams.alerting import ALERT, Alerting
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.scores import READ_SCORES


def submit(
    submission: Submission,
    study: options.StudyFile,
    scores: options.ScoresFile,
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Find the thresholds that hold each system to each alert load, and freeze them with the study."""
    options.offer(submission, study, scores=scores, decisions=decisions)
    Registration.read(submission.inputs, may_be_draft=True)
    return options.NoParameters()


def plan(_: options.NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs, may_be_draft=True)
    exposure = Exposure.read(run, registration.study, needed=SPLITS)
    thresholds = fit_thresholds(exposure)
    alerting = Alerting.at(thresholds, exposure)
    return publish(run, registration, publication(thresholds, alerting))


OPERATING_POINTS = Job(
    name="operating-points",
    version=2,
    parameters=options.NoParameters,
    submit=submit,
    plan=plan,
    stages=[READ_SCORES, FIT, ALERT],
)
