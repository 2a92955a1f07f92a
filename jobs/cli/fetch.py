"""`fetch`: copy a bundle out of the store."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import RunArgument
from jobs.cli.outcome import require_published
from jobs.cli.terminal import show
from jobs.runtime.published import PAGE_FILE
from jobs.runtime.runs import find_run
from services.settings import load_settings
from services.store import open_store


def command(
    run: RunArgument,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the bundle.")],
    with_inputs: Annotated[
        bool,
        typer.Option("--with-inputs", help="Put the inputs that the bundle does not carry into DIR-inputs."),
    ] = False,
) -> None:
    """Copy a run's bundle out of the store, and check every byte of it."""
    store = open_store(load_settings())
    published = require_published(store, find_run(store, run))
    show(f"Bundle: {published.export(folder)}\nReport: {folder / PAGE_FILE}")
    if with_inputs:
        beside = folder.resolve().with_name(f"{folder.resolve().name}-inputs")
        count = published.export_other_inputs(beside)
        show(f"Inputs: {beside} ({count:,} files)" if count else "The bundle carries all its inputs.")
