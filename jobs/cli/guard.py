"""`guard`: keep a reserved holdout out of training."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.terminal import say, show
from jobs.positive_holdout.separation.guard import guard, read_reserved


def command(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="The snapshot that you mean to train on.")
    ],
    reserved: Annotated[list[Path], typer.Option(metavar="FROZEN", help="A frozen holdout. Give each one.")],
) -> None:
    """Exit 4 if a dataset descends from, overlaps or lies near a reserved holdout. No raster is opened."""
    holdouts = [read_reserved(folder) for folder in reserved]
    clearance = guard(dataset, holdouts)
    crops = sum(len(holdout.crops) + len(holdout.unplaced) for holdout in holdouts)
    show(f"{dataset}: its {clearance.records:,} records are clear of all {crops:,} reserved crops.")
    if clearance.nearest_metres is None:
        show("No distance is known, because a record or a crop has no place.")
    else:
        show(f"The nearest is {clearance.nearest_metres:,.0f} m away.")
    for holdout in holdouts:
        if not holdout.buffer_metres:
            say(f"{holdout.folder} requires no distance, so a record may adjoin or overlap one of its crops.")
        elif holdout.unplaced:
            say(
                f"{holdout.folder}: {len(holdout.unplaced):,} of its unselected candidates have no place, "
                "so the distance from those was not checked."
            )
