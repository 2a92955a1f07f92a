"""`compare`: say what differs between two bundles."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.api.paper import compare
from jobs.cli.options import JsonFlag
from jobs.cli.terminal import show, show_json


def command(
    a: Annotated[
        str, typer.Argument(metavar="A", help="A bundle's folder, its zip or tar file, or a run's id.")
    ],
    b: Annotated[str, typer.Argument(metavar="B", help="The same. A difference is B − A.")],
    inputs: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A folder with inputs that they do not carry.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say which inputs, settings and figures differ. If both looked at the same items, pair their figures."""
    comparison = compare(a, b, inputs=inputs)
    if as_json:
        show_json(comparison)
    else:
        show(str(comparison))
