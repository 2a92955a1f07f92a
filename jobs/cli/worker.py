"""The `worker ROLE` command, which is another way to type `python -m worker ROLE`.

The `jobs` package must not import `worker`. So this process replaces itself with that program, which keeps
the process id, and with it the signals that a supervisor sends.
"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.main import new_app

command = new_app()


# Whatever follows the role belongs to Celery, even --help.
@command.command(context_settings={"allow_interspersed_args": False})
def worker(
    role: Annotated[
        str, typer.Argument(metavar="ROLE", help="cpu, gpu, reduce, beat, flower, bucket or health.")
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[CELERY ARGUMENTS]", help="Such as --concurrency=4.")
    ] = None,
) -> None:
    """Start one process of a cluster.

    \b
    cpu, gpu, reduce   Serve that queue.
    beat               Schedule re-verification, and serve the metrics. Run one.
    flower             Serve the read-only dashboard.
    bucket             Wait for the S3 server, and create the store's bucket if it is not there.
    health             Exit 0 if a worker on this host takes work.
    """
    python = [sys.executable]
    if str(Path.cwd()) not in sys.path:
        python.append("-P")  # or else a worker.py of the user's own would be run in place of ours
    os.execv(sys.executable, [*python, "-m", "worker", role, *(arguments or [])])
