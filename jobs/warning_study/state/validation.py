"""`state-validation`: join the automatic states to the raters' answers, and resample the devices."""

from jobs.rating.log.private import Head
from jobs.resampling import RESAMPLE
from jobs.runtime import Inputs, Job, Report, Run, Submission
from jobs.stats import Sample
from jobs.warning_study.blindness.report import with_blindness
from jobs.warning_study.blindness.rules import of_state_validation
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.estimates import figures
from jobs.warning_study.protocol.manifest import read_manifest
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.records import refuse_respelt_raters
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.state.columns import Columns
from jobs.warning_study.state.estimands import plan_estimands
from jobs.warning_study.state.report import publication
from jobs.warning_study.state.results import Validation
from jobs.warning_study.state.sample import assign
from jobs.warning_study.state.share_intervals import share_figures
from jobs.warning_study.state.usage import check_answers


def _read(inputs: Inputs, *, asks: bool = True) -> tuple[Registration, Columns]:
    registration = Registration.read(inputs, needs_systems=False)
    manifest = read_manifest(inputs, "state_manifest", of_state=True)
    manifest.check(registration, of_state=True, whole=True)
    columns = Columns.read(inputs, manifest, registration)
    if asks:
        current = columns.ratings.current
        where = inputs.where("ratings")
        columns.ratings.order.check(where, asks=True)
        refuse_respelt_raters([(rating.line, rating.rater) for rating in current], registration, where)
        check_answers(current, registration.study, where)
    return registration, columns


def submit(
    submission: Submission,
    study: options.StudyFile,
    manifest: options.ManifestFile,
    ratings: options.RatingsFile,
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Measure an automatic state against blind raters: confusion, precision, recall, shares and kappa."""
    head = Head.read(ratings)  # first, since a running server may add to the log
    options.offer(submission, study, state_manifest=manifest, ratings=ratings, decisions=decisions)
    _, columns = _read(submission.inputs)
    if head and columns.ratings.served:
        head.check(columns.ratings.served, ratings)
    options.record_look(submission, columns.clips)
    return options.NoParameters()


def plan(_: options.NoParameters, run: Run) -> Report:
    registration, columns = _read(run.inputs, asks=options.may_ask(run))
    study = registration.study
    everyone = Sample.of([clip.device for clip in columns.clips])
    estimands = plan_estimands(columns, everyone)
    found = figures(run, everyone.design, estimands, study)
    shares = share_figures(run, everyone.design, estimands, columns, study)
    validation = Validation(study, columns, found, shares)
    blindness = of_state_validation(columns.ratings.served, columns.clips, assign(columns.clips, study))
    results = with_blindness(publication(validation, run.spec.id), blindness, registration)
    return publish(run, registration, results)


STATE_VALIDATION = Job(
    name="state-validation",
    version=2,
    parameters=options.NoParameters,
    submit=submit,
    plan=plan,
    stages=[RESAMPLE],
)
