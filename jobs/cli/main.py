"""The program. A command's module is imported only when it runs, so that `--help` is quick."""

import pkgutil
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from jobs.cli.lists import repeat_flags
from services import VERSION
from services.errors import JobsError

COMMANDS = {
    "import": "Turn images into a snapshot, or labels into a review.",
    "register": "Check a holdout for leakage, and write its protocol.",
    "submit": "Run a job and publish its report.",
    "status": "Show all runs, or the stages of one.",
    "logs": "Show a run's failed attempts, with their tracebacks.",
    "cancel": "Stop a run.",
    "fetch": "Copy a run's bundle out of the store, and check it.",
    "verify": "Check published evidence.",
    "keygen": "Make a key pair for signing bundles.",
    "guard": "Keep a reserved holdout out of a training set.",
    "doctor": "Check the store, the broker and the workers.",
    "gc": "Remove what no run or bundle needs.",
    "demo": "Write a synthetic example and run it.",
}
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def run_command(command: Callable[..., None] | typer.Typer, context: typer.Context, **settings: Any) -> None:
    """Parse what is left of the command line with `command`, and run it."""
    if isinstance(command, typer.Typer):
        app = command
    else:
        app = new_app()
        app.command()(command)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 110, **settings}
    parser = typer.main.get_command(app)
    arguments = context.args
    if isinstance(parser, TyperGroup):
        if arguments and (inner := parser.commands.get(arguments[0])):
            arguments = [arguments[0], *repeat_flags(arguments[1:], inner.params)]
    else:
        arguments = repeat_flags(arguments, parser.params)
    parser.main(arguments, prog_name=context.command_path, **settings)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"holdout-jobs {VERSION}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Held-out results with honest intervals, published all or nothing, that a stranger can recompute."""


def _load_and_run(context: typer.Context) -> None:
    import logging

    from services.logging import configure_logging

    configure_logging(logging.WARNING, as_json=False)
    module = "imports" if context.info_name == "import" else context.info_name
    run_command(pkgutil.resolve_name(f"jobs.cli.{module}:command"), context)


def main() -> None:
    app = new_app()
    app.callback()(_program)
    for name, summary in COMMANDS.items():
        app.command(name, short_help=summary, context_settings=PASS_THROUGH)(_load_and_run)
    try:
        app()
    except (JobsError, OSError) as error:
        from jobs.cli.terminal import say_error

        say_error(str(error))
        sys.exit(error.exit_code if isinstance(error, JobsError) else 1)
