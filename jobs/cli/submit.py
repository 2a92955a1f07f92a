"""The `submit JOB` command: parses a job's options, runs it through `jobs.api`, and prints the result."""

import os
from pathlib import Path

import typer

from jobs.api.config import read_config
from jobs.api.order import Order, job_command
from jobs.api.running import run_order
from jobs.cli.main import PASS_THROUGH, new_app, run_command
from jobs.cli.outcome import show_outcome
from jobs.cli.terminal import say
from jobs.registry import JOBS
from jobs.runtime.job import find_job
from services.settings import load_settings
from services.startup import ONE_THREAD, is_our_process


def _submit(order: Order) -> None:
    outcome = run_order(order, load_settings(), say)
    show_outcome(order, outcome)


def _config_flag(arguments: list[str]) -> Path | None:
    """The file must be read before the options are parsed, since it supplies the required ones."""
    words = iter(arguments)
    for word in words:
        if word.startswith("--config="):
            return Path(word.removeprefix("--config="))
        if word == "--config":
            path = next(words, None)
            return Path(path) if path else None
    return None


def _load_and_run(context: typer.Context) -> None:
    """Import the one job that was named, and give it the rest of the command line."""
    if is_our_process():
        os.environ.update(ONE_THREAD)  # the pool does the heavy work, and its processes are copies of this
    job = find_job(context.info_name or "")
    assert job
    arguments = context.args
    defaults = {}
    if "-h" not in arguments and "--help" not in arguments:  # a broken jobs.toml must not hide the help
        defaults = read_config(_config_flag(arguments), job)
    run_command(job_command(job, _submit), context, default_map=defaults)


def _submit_group() -> None:
    """Run a job and publish its report. The same command again resumes the run, or returns its result."""


def _build_command() -> typer.Typer:
    app = new_app()
    app.callback()(_submit_group)
    for name, entry in JOBS.items():
        register = app.command(name, short_help=entry.summary, context_settings=PASS_THROUGH)
        register(_load_and_run)
    return app


command = _build_command()
