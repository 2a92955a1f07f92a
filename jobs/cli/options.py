"""Arguments and options that several commands share."""

from typing import Annotated

import typer

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or the start of it.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
