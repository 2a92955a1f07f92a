"""`keygen`: make a key pair for signing bundles."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.terminal import show
from services.bundles.signature import write_key_pair


def command(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Writes NAME.key and NAME.pub.")] = "signing",
) -> None:
    """Make an Ed25519 key pair for signing bundles."""
    private, public = Path(f"{name}.key"), Path(f"{name}.pub")
    write_key_pair(private, public)
    show(f"Keep {private} secret, and set JOBS_SIGNING_KEY={private.absolute()} where the reducer runs.")
    show(f"Give {public} to your readers, apart from any bundle.")
