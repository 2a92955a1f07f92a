"""`fetch`: copy a bundle out of the store."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import RunArgument
from jobs.cli.terminal import show
from jobs.runtime.published import PAGE_FILE, require_published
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
    run = find_run(store, run)
    published = require_published(store, run)
    bundle_id = published.export(folder)
    show(f"Bundle: {bundle_id}")
    show(f"Report: {folder / PAGE_FILE}")
    if not with_inputs:
        return

    # They go beside the bundle, because an extra file inside it would fail `verify`.
    bundle_folder = folder.resolve()
    inputs_folder = bundle_folder.with_name(f"{bundle_folder.name}-inputs")
    count = published.export_other_inputs(inputs_folder)
    if count:
        show(f"Inputs: {inputs_folder} ({count:,} files)")
    else:
        show("The bundle carries all its inputs.")
