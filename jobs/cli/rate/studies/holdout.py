"""`rate serve holdout`: puts the regions that a holdout's reviewers dispute to an adjudicator."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.api.config import read_config
from jobs.positive_holdout.plan import FREEZE, POSITIVE_HOLDOUT
from jobs.positive_holdout.rulings.tasks import study_of_disputes
from jobs.rating.study import RatingStudy
from services.errors import InputError


def describe(
    adjudicator: Annotated[str, Option(metavar="NAME", help="Who rules. It cannot be one of the reviewers.")],
    candidates: Annotated[Path | None, Argument(metavar="[CANDIDATES]", help="The crops' snapshot.")] = None,
    protocol: Annotated[Path | None, Option(metavar="FILE", help="The registered protocol.")] = None,
    review: Annotated[list[Path] | None, Option(metavar="FILE", help="Each blind review.")] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="Gives whichever of those you leave out. Default: ./jobs.toml."),
    ] = None,
) -> RatingStudy:
    """Show an adjudicator each disputed region on its crop, with no prediction and no names."""
    configured = read_config(config, FREEZE) | read_config(config, POSITIVE_HOLDOUT)
    snapshot = candidates or configured.get("candidates")
    protocol_file = protocol or configured.get("protocol")
    reviews = review or configured.get("review")
    if not (snapshot and protocol_file and reviews):
        raise InputError(
            "Give CANDIDATES, --protocol and each --review, or the study's jobs.toml as --config."
        )
    if not adjudicator.strip():
        raise InputError("--adjudicator: is blank. Name the person.")

    review_files = [Path(path) for path in reviews]
    study = study_of_disputes(
        Path(str(snapshot)), Path(str(protocol_file)), review_files, adjudicator.strip()
    )
    if "rulings" in configured:
        study.log_name = str(configured["rulings"])
    return study
