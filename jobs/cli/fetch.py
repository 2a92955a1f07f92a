"""`fetch`: copy a bundle out of the store."""

import filecmp
import os
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import RunArgument
from jobs.cli.terminal import show
from jobs.notes.numbers import counted
from jobs.runtime.published import PAGE_FILE, Published, require_published
from jobs.runtime.runs import find_run
from services.bundles.packing import archive_suffix, pack_folder
from services.errors import InputError
from services.names import file_name
from services.scratch import staging_folder
from services.settings import load_settings
from services.store import open_store
from services.system import flush_file


def command(
    run: RunArgument,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder for the bundle, or a .zip or .tar.gz file.")
    ],
    with_inputs: Annotated[
        bool,
        typer.Option(
            "--with-inputs",
            help="Add the inputs that the bundle does not carry, such as models, as DIR-inputs.",
        ),
    ] = False,
) -> None:
    """Copy a run's bundle out of the store, and check every byte of it."""
    store = open_store(load_settings())
    run = find_run(store, run)
    published = require_published(store, run)
    suffix = archive_suffix(folder)
    if suffix and not folder.is_dir():
        _fetch_archive(published, folder, folder.name[: -len(suffix)], with_inputs)
        return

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
        show(f"Inputs: {inputs_folder} ({counted(count, 'file')})")
    else:
        show("The bundle carries all its inputs.")


def _fetch_archive(published: Published, archive: Path, stem: str, with_inputs: bool) -> None:
    """It unpacks to the folders that `fetch` would have written for the name `stem`."""
    name = file_name(stem)
    try:
        with staging_folder(archive) as staged:
            contents = staged / "contents"
            published.bundle.download(contents / name)
            inputs = published.export_other_inputs(contents / f"{name}-inputs") if with_inputs else 0
            packed = staged / archive.name
            pack_folder(contents, packed)
            flush_file(packed)
            if not os.path.lexists(archive):
                archive.hardlink_to(packed)  # unlike a rename, it fails if the name is taken
            elif not filecmp.cmp(packed, archive, shallow=False):
                raise InputError(
                    f"{archive}: already exists. Nothing is ever replaced, so choose a new name."
                )
    except OSError as error:
        raise InputError(f"{archive}: cannot be written: {error.strerror}. Choose another place.") from error
    show(f"Bundle: {published.bundle.id}")
    show(f"Archive: {archive}" + (f" (with {counted(inputs, 'more input file')})" if inputs else ""))
