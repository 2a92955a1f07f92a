"""Reads a study's files, and describes it as a warning study or a state validation, as its manifest says."""

from pathlib import Path

from jobs.rating.study import RatingStudy
from jobs.runtime import Submission
from jobs.runtime.inputs import LocalInputs
from jobs.warning_study.protocol import columns, options
from jobs.warning_study.protocol.clip import STATE_SET
from jobs.warning_study.protocol.manifest import read_manifest
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.serving.clips import Clips
from jobs.warning_study.serving.state_tasks import StateTasks
from jobs.warning_study.serving.warning_tasks import CUTS, WarningTasks
from jobs.warning_study.state.sample import TASK

_LOG_THE_RUBRIC = (
    "An addition to the rubric needs a row in the file that you give as --decisions: "
    "{date},rubric,,addendum,REASON"
)


def describe_study(study: Path, manifest: Path, clips: Path, decisions: Path | None = None) -> RatingStudy:
    of_state = _is_of_state(manifest)
    name = "state_manifest" if of_state else "manifest"  # each has its own pin
    submission = Submission()
    options.offer(submission, study, decisions=decisions, **{name: manifest})
    inputs = submission.inputs
    registration = Registration.read(inputs, needs_systems=False)
    drawn = read_manifest(inputs, name, of_state=of_state)
    drawn.check(registration, of_state=of_state)

    videos = Clips(clips, drawn.clips, [TASK] if of_state else CUTS, registration.study.labels.clip_after)
    described: RatingStudy
    if of_state:
        described = StateTasks(drawn.clips, videos, registration.study)
    else:
        described = WarningTasks(drawn.clips, videos, registration)
    described.inputs = {"clips": videos.digest, **{name: each.sha256 for name, each in inputs.taken.items()}}
    breaches = [f"The report will name this breach: {breach}" for breach in registration.breaches]
    described.notices = [*breaches, *videos.notices]
    if not registration.decided("rubric"):
        described.advice_on_rubric = _LOG_THE_RUBRIC
    return described


def _is_of_state(manifest: Path) -> bool:
    inputs = LocalInputs()
    inputs.add_file("manifest", manifest)
    table = columns.small_table(inputs, "manifest", ["clip_id", "route", "t"])
    if not table.has("set"):
        return True
    return bool(table.text("set", optional=True).str.to_lowercase().eq_missing(STATE_SET).all())
