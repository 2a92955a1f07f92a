"""The options that a study's jobs share, and how their files become inputs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from jobs.runtime import Run, Submission
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.registration import DOCUMENT, STUDY, read_study
from services.digests import digest_json
from services.errors import InputError, Problems

StudyFile = Annotated[Path, typer.Option(help="study.toml: the systems, the settings and the registration.")]
ScoresFile = Annotated[
    Path, typer.Option(help="A table of split, regime, device, route, t, speed, and a score for each system.")
]
ThresholdsFile = Annotated[Path, typer.Option(help="thresholds.json, from operating-points.")]
ManifestFile = Annotated[Path, typer.Option(help="manifest.csv: the clips that were drawn.")]
RatingsFile = Annotated[Path, typer.Option(help="The raters' records, as JSON Lines, oldest first.")]
DecisionsFile = Annotated[
    Path | None, typer.Option(help="A table of date, setting, old, new and reason: what changed, and why.")
]


class NoParameters(BaseModel, frozen=True):
    """Every choice stands in study.toml, where the registration binds it. No flag changes a result."""


def offer(submission: Submission, study: Path, **files: Path | None) -> None:
    """Make inputs of study.toml, the pre-registration that it names, and the files that were given."""
    inputs, problems = submission.inputs, Problems()
    with problems.collect():
        inputs.add_file(STUDY, study)
        document = study.parent / read_study(inputs).preregistration.path
        if not document.is_file():
            raise InputError(f"{study}, preregistration.path: there is no file {document}.")
        inputs.add_file(DOCUMENT, document)
        inputs.take(DOCUMENT)
    for name, path in files.items():
        if path is not None:
            with problems.collect():
                inputs.add_file(name, path)
                inputs.take(name)
    problems.raise_any()


def record_look(submission: Submission, clips: Iterable[Clip]) -> None:
    """A clip is known to the ledger by its route and time, which no new study or draw can rename."""
    submission.looks_at("clips", (digest_json([clip.route, round(clip.t, 3)]) for clip in clips))
    submission.name_conditions({name: each.sha256 for name, each in submission.inputs.taken.items()})


def may_ask(run: Run) -> bool:
    """Whether a run may be refused with a question. Nobody can answer one about a bundle of release 0.1.0."""
    return run.spec.method_version > 1
