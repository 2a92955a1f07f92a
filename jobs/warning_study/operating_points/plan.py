"""Read the scores, fit each system in each regime, and measure the loads."""

from jobs.runtime import Job, Report, Run, Submission
from jobs.warning_study.operating_points.report import publication
from jobs.warning_study.protocol.options import DecisionsFile, NoParameters, ScoresFile, StudyFile, offer
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.study import SPLITS
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.scores import READ_SCORES
from jobs.warning_study.streams.shards import ALERT, FIT, ToFit


def submit(
    submission: Submission, study: StudyFile, scores: ScoresFile, decisions: DecisionsFile = None
) -> NoParameters:
    """Find the thresholds that hold each system to each alert load, and freeze them with the study."""
    offer(submission, study, scores=scores, decisions=decisions)
    Registration.read(submission.inputs, may_be_draft=True)
    return NoParameters()


def plan(_: NoParameters, run: Run) -> Report:
    registration = Registration.read(run.inputs, may_be_draft=True)
    study = registration.study
    exposure = Exposure.read(run, study, needed=SPLITS)
    shards = [
        ToFit(traces=exposure.traces(*case), points=study.points, iterations=study.alerts.iterations)
        for case in exposure.cases
    ]
    names = [point.name for point in study.points]
    thresholds: dict[str, dict[str, dict[str, float]]] = {system: {} for system in study.systems}
    for (system, regime), fitted in zip(exposure.cases, run.map(FIT, shards), strict=True):
        thresholds[system][regime] = dict(zip(names, fitted.thresholds, strict=True))
    return publish(run, registration, publication(thresholds, exposure.alerted(thresholds)))


OPERATING_POINTS = Job("operating-points", 1, NoParameters, submit, plan, [READ_SCORES, FIT, ALERT])
