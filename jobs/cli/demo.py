"""`demo`: write a synthetic example, and run it with the commands that a user would type."""

import pkgutil
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.terminal import say, show
from jobs.demo import DEMOS
from jobs.formats.documents import nearest
from jobs.formats.new_files import new_folder
from services.errors import InputError
from services.extras import require_extra

TUTORIAL = "tutorial"
RATING = "rating"


def _free_folder(job: str) -> Path:
    folder, number = Path(f"demo-{job}"), 1
    while folder.exists():
        number += 1
        folder = Path(f"demo-{job}-{number}")
    return folder


def _run(arguments: list[str], folder: Path) -> None:
    say(f"\nIn {folder}: `holdout-jobs {shlex.join(arguments)}`")
    done = subprocess.run([sys.executable, "-m", "jobs", *arguments], cwd=folder, check=False)
    if done.returncode:
        raise typer.Exit(done.returncode)


def _run_demo(job: str, folder: Path) -> None:
    for arguments in pkgutil.resolve_name(DEMOS[job])(folder):
        _run(["submit", *arguments], folder)


def _run_rating(folder: Path) -> None:
    """At a terminal it goes on to serve. A script gets the links, which work once the server is started."""
    require_extra("rating", "This demo")
    from jobs.demo.rating import AFTERWARDS, SERVE, demo

    folder.mkdir(parents=True, exist_ok=True)
    for arguments in demo(folder):
        _run(arguments, folder)
    afterwards = " and ".join(f"`holdout-jobs {shlex.join(arguments)}`" for arguments in AFTERWARDS)
    say(f"\nOpen each link, and rate. Then make the report in {folder} with {afterwards}.")
    if sys.stdout.isatty():
        with suppress(KeyboardInterrupt):
            _run(SERVE, folder)
    else:
        _run([*SERVE, "--links"], folder)
        say("\nThe links work while that command runs without --links.")


def _write_tutorial(folder: Path) -> None:
    from jobs.demo.raw_files import write_raw_files

    with new_folder(folder) as staged:
        write_raw_files(staged)
    show(f"Wrote {folder}: training-images/, new-images/, labels.geojson and model/.")
    say("Begin there with `holdout-jobs import images new-images --out holdout`.")


def command(
    job: Annotated[
        str,
        typer.Argument(
            metavar="[JOB]",
            help=f"One of: {', '.join(DEMOS)}, {RATING}. `{TUTORIAL}` only writes the tutorial's files.",
        ),
    ] = "positive-holdout",
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the example. Default: ./demo-JOB.")
    ] = None,
) -> None:
    """Write a synthetic example and run it."""
    if job not in (known := [*DEMOS, RATING, TUTORIAL]):
        raise InputError(f"There is no demo of {job!r}.{nearest(job, known)} There are: {', '.join(known)}.")
    folder = out or _free_folder(job)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists. Choose a new folder with --out.")
    say(f"Writing a synthetic example to {folder}")
    if job == TUTORIAL:
        _write_tutorial(folder)
        return
    if job == RATING:
        _run_rating(folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _run_demo(job, folder)
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()
    pages = sorted(folder.glob("*/report.html"), key=lambda page: page.stat().st_mtime)
    show(f"\nOpen {pages[-1].absolute()}")
