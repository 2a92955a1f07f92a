"""`rate serve clips`, or just `rate serve`: the clips of a warning study or a state validation."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.rating.study import RatingStudy
from jobs.warning_study.protocol import options
from jobs.warning_study.serving.describing import describe_study


def describe(
    study: options.StudyFile,
    manifest: options.ManifestFile,
    clips: Annotated[Path, typer.Option(help="The folder that `rate render` wrote.")],
    decisions: options.DecisionsFile = None,
) -> RatingStudy:
    """Show each rater their own tasks in the browser, blind, and write the answers to a hash-chained log."""
    return describe_study(study, manifest, clips, decisions)
