"""`guard`: keep a reserved holdout out of training."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.terminal import show
from jobs.positive_holdout.guard import guard, read_reserved


def command(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="The snapshot that you mean to train on.")
    ],
    reserved: Annotated[list[Path], typer.Option(metavar="FROZEN", help="A frozen holdout. Give each one.")],
) -> None:
    """Exit 4 if a dataset descends from, overlaps or lies near a reserved holdout. No raster is opened."""
    holdouts = [read_reserved(folder) for folder in reserved]
    records, metres = guard(dataset, holdouts)
    crops = sum(len(holdout.crops) for holdout in holdouts)
    show(
        f"{dataset}: its {records:,} records are clear of {crops:,} reserved crops. "
        f"The nearest is {metres:,.0f} m away."
    )
