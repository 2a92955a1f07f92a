"""`table`: print a bundle's headline table for a paper."""

from typing import Annotated

import typer

from jobs.api.paper import WRITERS, Format
from jobs.cli.terminal import say, show_bytes
from jobs.paper.headline import headline_of
from jobs.paper.opening import open_bundle
from services import VERSION


def command(
    target: Annotated[
        str, typer.Argument(metavar="BUNDLE", help="A bundle's folder, its zip or tar file, or a run's id.")
    ],
    format: Annotated[Format, typer.Option(case_sensitive=False, help="What to write it in.")] = "markdown",
) -> None:
    """Print a bundle's headline table, with a methods paragraph and the bundle's id."""
    with open_bundle(target) as bundle:
        show_bytes(WRITERS[format](headline_of(bundle)).encode())
    say("The bundle's hashes hold. `holdout-jobs verify BUNDLE --recompute` checks its figures too.")
    release = bundle.run_file.release
    if release != VERSION:
        say(f"Release {release} made it, so do that: it names any figure that was corrected since.")
