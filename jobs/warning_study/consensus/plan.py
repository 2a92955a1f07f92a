"""Read the ratings, and label each clip. A few thousand records need no shard, so the plan does it all."""

from jobs.rating.log.private import Head
from jobs.runtime import Inputs, Job, Report, Run, Submission
from jobs.warning_study.blindness.report import with_blindness
from jobs.warning_study.blindness.rules import of_warning_study
from jobs.warning_study.consensus.ratings import Ratings, read_ratings
from jobs.warning_study.consensus.report import publication
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.manifest import read_manifest
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.sampling.phases import assign


def _read(inputs: Inputs, *, asks: bool = True) -> tuple[Ratings, Registration]:
    registration = Registration.read(inputs, needs_systems=False)
    manifest = read_manifest(inputs)
    manifest.check(registration)
    return read_ratings(inputs, manifest, registration, asks=asks), registration


def submit(
    submission: Submission,
    study: options.StudyFile,
    manifest: options.ManifestFile,
    ratings: options.RatingsFile,
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Turn the raters' records into one label a clip, list what needs adjudication, and check agreement."""
    head = Head.read(ratings)  # first, since a running server may add to the log
    options.offer(submission, study, manifest=manifest, ratings=ratings, decisions=decisions)
    found, _ = _read(submission.inputs)
    if head and found.served:
        head.check(found.served, ratings)
    return options.NoParameters()


def plan(_: options.NoParameters, run: Run) -> Report:
    ratings, registration = _read(run.inputs, asks=options.may_ask(run))
    clips = [rated.clip for rated in ratings.clips]
    blindness = of_warning_study(ratings.served, clips, assign(clips, registration.study.labels))
    return publish(
        run, registration, with_blindness(publication(ratings, registration), blindness, registration)
    )


CONSENSUS = Job(
    name="consensus",
    version=2,
    parameters=options.NoParameters,
    submit=submit,
    plan=plan,
    stages=[],
)
