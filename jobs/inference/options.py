"""The command-line options of every command that runs a model."""

from typing import Annotated

from typer import Option

from jobs.inference.spec import DeviceChoice

DeviceFlag = Annotated[DeviceChoice, Option(help="Where inference runs.")]
TrustModelFlag = Annotated[
    bool, Option("--trust-model", help="Run a model that is a program, with all your rights.")
]
