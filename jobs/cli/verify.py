"""`verify`: check published evidence."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.outcome import require_published
from jobs.cli.terminal import show
from jobs.runtime.runs import find_run
from services.bundles.folder import check_folder
from services.errors import MismatchError
from services.settings import load_settings
from services.store import open_store


def command(
    target: Annotated[
        str, typer.Argument(metavar="BUNDLE_DIR|RUN", help="A bundle's folder, or a run's id.")
    ],
) -> None:
    """Hash every byte of a bundle, and find missing and extra files."""
    if Path(target).is_dir():
        check = check_folder(Path(target))
    else:
        store = open_store(load_settings())
        check = require_published(store, find_run(store, target)).bundle.check()
    if check.faults:
        raise MismatchError("\n".join(check.faults))
    show(f"Bundle {check.bundle}: all {len(check.sums):,} files match SHA256SUMS.")
