"""`state-validation`: join the automatic states to the raters' answers, and resample the devices."""

import numpy as np

from jobs.resampling import RESAMPLE
from jobs.runtime import Inputs, Job, Report, Run, Submission
from jobs.stats import Sample
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.estimates import figures
from jobs.warning_study.protocol.manifest import Manifest, read_manifest
from jobs.warning_study.protocol.publishing import publish
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.state.estimands import Columns, columns_of, plan_estimands
from jobs.warning_study.state.ratings import Window, read_windows
from jobs.warning_study.state.report import Validation, publication


def _read(inputs: Inputs) -> tuple[Registration, Manifest, list[Window], Columns]:
    registration = Registration.read(inputs, needs_systems=False)
    settings, manifest = registration.study.state, read_manifest(inputs, "state_manifest", of_state=True)
    manifest.hold(registration, of_state=True, whole=True)
    spellings = {state.casefold(): state for state in settings.states}
    states = [spellings.get(clip.cell.split("|")[0].casefold(), "") for clip in manifest.clips]
    complaint = f"does not start with one of the states {', '.join(settings.states)}."
    manifest.table.refuse(np.array(states) == "", "cell", complaint)
    windows = read_windows(inputs, manifest, registration)
    return registration, manifest, windows, columns_of(states, windows, settings)


def submit(
    submission: Submission,
    study: options.StudyFile,
    manifest: options.ManifestFile,
    ratings: options.RatingsFile,
    decisions: options.DecisionsFile = None,
) -> options.NoParameters:
    """Measure an automatic state against blind raters: confusion, precision, recall, shares and kappa."""
    options.offer(submission, study, state_manifest=manifest, ratings=ratings, decisions=decisions)
    _, drawn, _, _ = _read(submission.inputs)
    options.record_look(submission, drawn.clips)
    return options.NoParameters()


def plan(_: options.NoParameters, run: Run) -> Report:
    registration, manifest, windows, columns = _read(run.inputs)
    study, everyone = registration.study, Sample.of([clip.device for clip in manifest.clips])
    found = figures(
        run, everyone.design, plan_estimands(manifest.clips, columns, everyone, study.state), study
    )
    return publish(
        run, registration, publication(Validation(study, manifest, windows, columns, found, run.spec.id))
    )


STATE_VALIDATION = Job("state-validation", 1, options.NoParameters, submit, plan, [RESAMPLE])
