"""`guard`: keep a reserved holdout out of training."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.terminal import say, show
from jobs.notes.numbers import counted, percent
from jobs.positive_holdout.separation.guard import Reserved, guard, read_reserved
from jobs.positive_holdout.separation.overlaps import Overlap

OVERLAPS_SHOWN = 20

Dataset = Annotated[Path, typer.Argument(metavar="DATASET", help="The snapshot that you mean to train on.")]
Holdouts = Annotated[
    list[Path], typer.Option(metavar="FROZEN", help="A frozen holdout, or a holdout's result. Repeat it.")
]


def command(dataset: Dataset, reserved: Holdouts) -> None:
    """Check a training set. Exit 4 if it was made from a reserved holdout, overlaps it or lies near it."""
    holdouts = [read_reserved(folder) for folder in reserved]
    clearance = guard(dataset, holdouts)

    crops = 0
    for holdout in holdouts:
        crops += len(holdout.crops) + len(holdout.unplaced)
    records = f"{dataset}: its {clearance.records:,} records"
    if clearance.overlaps:
        show(f"{records} pass, but their images overlap some of the {crops:,} reserved crops.")
    else:
        show(f"{records} are clear of all {crops:,} reserved crops.")
    for folder, overlaps in clearance.overlaps.items():
        _show_overlaps(folder, overlaps)

    if clearance.nearest_metres is None:
        show("No distance is known, because a record or a crop has no place.")
    else:
        show(f"The nearest is {clearance.nearest_metres:,.0f} m away.")
    for holdout in holdouts:
        _say_what_was_not_checked(holdout)


def _show_overlaps(folder: Path, overlaps: list[Overlap]) -> None:
    show(f"{folder}: its buffer allows the overlap of {counted(len(overlaps), 'crop')}. The largest first:")
    largest_first = sorted(overlaps, key=lambda overlap: -overlap.share)
    for overlap in largest_first[:OVERLAPS_SHOWN]:
        show(f"  {percent(overlap.share)} of {overlap.id}, most of it in {overlap.reference_id}")
    left_out = len(overlaps) - OVERLAPS_SHOWN
    if left_out > 0:
        show(f"  … and {left_out:,} more.")


def _say_what_was_not_checked(holdout: Reserved) -> None:
    if holdout.buffer_metres == 0:
        say(f"{holdout.folder} requires no distance, so a record may adjoin or overlap one of its crops.")
    elif holdout.unplaced:
        say(
            f"{holdout.folder}: {len(holdout.unplaced):,} of its unselected candidates have no place, "
            "so the distance from those was not checked."
        )
