"""Parses a job's options into an order: a job with all that it needs to run.

The signature of the job's `submit` function declares the options. The command line, `jobs.toml` and
`jobs.submit` all go through the parser that Typer builds from it. So all three get the same checks, and the
same run id.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.api.options import Option, Typed, options_of
from jobs.runtime import Job
from services.errors import InputError


@dataclass(frozen=True)
class SharedOptions:
    """The options that every job has."""

    out: Annotated[Path | None, typer.Option(help="Copy the bundle to this new folder.")] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print the main report, and nothing else.")] = False
    detach: Annotated[
        bool, typer.Option("--detach", help="Hand the run to the workers, print its id, and return.")
    ] = False
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the inputs, and show what is cached and what would run.")
    ] = False
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes in the local pool. Default: one a core.")
    ] = None
    config: Annotated[Path | None, typer.Option(help="Read options from here. Default: ./jobs.toml.")] = None


@dataclass(frozen=True)
class Order:
    """A job with its options, parsed and checked."""

    job: Job[Any]
    options: dict[str, Any]  # the arguments of the job's `submit`
    shared: SharedOptions


def job_command(job: Job[Any], handle: Callable[[Order], Any]) -> Callable[..., Any]:
    """A function for Typer with the job's own options and the shared ones. It passes them to `handle`."""
    job_parameters = inspect.signature(job.submit, eval_str=True).parameters
    _submission, *own = job_parameters.values()
    shared = inspect.signature(SharedOptions).parameters

    def command(**options: Any) -> Any:
        shared_values = {name: options.pop(name) for name in shared}
        return handle(Order(job, options, SharedOptions(**shared_values)))

    parameters = []
    for parameter in [*own, *shared.values()]:
        parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = job.submit.__doc__
    return command


def parse_order(job: Job[Any], typed: Typed) -> Order:
    """Check and convert the options as the command does."""
    app = typer.Typer(add_completion=False)
    app.command()(job_command(job, lambda order: order))
    parser = typer.main.get_command(app)
    try:
        with parser.make_context(job.name, [], default_map=typed) as context:
            order: Order = parser.invoke(context)
    except typer.TyperException as error:
        raise InputError(error.format_message()) from None
    return order


def options_by_key(job: Job[Any]) -> dict[str, Option]:
    """The options that `jobs.toml` and `jobs.submit` can set, under names such as `label-scale`."""
    command = job_command(job, lambda order: order)
    by_key = {}
    for option in options_of(command):
        for key in option.keys:
            by_key[key] = option
    del by_key["config"]  # it says where the others come from
    return by_key
