"""The program. A command's module is imported only when it runs, so that `--help` is quick."""

import io
import pkgutil
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from jobs.cli.help import App, Group
from jobs.cli.lists import repeat_flags
from services import VERSION
from services.errors import JobsError

COMMANDS = {
    "plan": "Work out how much to label.",
    "import": "Turn images into a snapshot, or labels into a review.",
    "export": "Write each reviewer a blind kit for an annotation tool.",
    "register": "Check a holdout for leakage, and write its protocol.",
    "submit": "Run a job and publish its report.",
    "rate": "Cut clips from videos, and have them rated blind.",
    "status": "Show all runs, or the stages of one.",
    "logs": "Show a run's failed attempts, with their tracebacks.",
    "cancel": "Stop a run.",
    "fetch": "Copy a run's bundle out of the store, and check it.",
    "verify": "Check published evidence.",
    "table": "Print a bundle's headline table and methods, for a paper.",
    "compare": "Say what differs between two bundles.",
    "keygen": "Make a key pair for signing bundles.",
    "guard": "Keep a reserved holdout out of a training set.",
    "doctor": "Check the store, the broker and the workers.",
    "worker": "Start a worker, or another process of a cluster.",
    "gc": "Remove what no run or bundle needs.",
    "demo": "Write a synthetic example and run it.",
}
HELP_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 110}

# For a stand-in that only imports the real command, and leaves the rest of the line to it.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def new_app() -> typer.Typer:
    return App(
        cls=Group,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        no_args_is_help=True,
        context_settings=dict(HELP_SETTINGS),
    )


def run_command(command: Callable[..., None] | typer.Typer, context: typer.Context, **settings: Any) -> None:
    """Parse what is left of the command line with `command`, and run it."""
    if isinstance(command, typer.Typer):
        app = command
    else:
        app = new_app()
        app.command()(command)
    parser = typer.main.get_command(app)
    arguments = _prepare(context.args, parser)
    parser.main(arguments, prog_name=context.command_path, **HELP_SETTINGS, **settings)


def _prepare(arguments: list[str], parser: Any) -> list[str]:
    """Apply the rules that all commands share, and that the parser lacks."""
    from jobs.cli.repeated_files import refuse_repeated_files  # the program's own --help does without it

    if not isinstance(parser, TyperGroup):
        arguments = repeat_flags(arguments, parser.params)
        refuse_repeated_files(arguments, parser)
        return arguments
    # The first word picks one of the group's commands, as in `import images`.
    if not arguments or arguments[0] not in parser.commands:
        return arguments
    name, *rest = arguments
    return [name, *_prepare(rest, parser.commands[name])]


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
    from services.signals import leaving_nothing_behind

    configure_logging(logging.WARNING, as_json=False)
    name = context.info_name
    module = "imports" if name == "import" else name  # no module can be called `import`
    command = pkgutil.resolve_name(f"jobs.cli.{module}:command")
    with leaving_nothing_behind():
        run_command(command, context)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a small alphabet, in which a user's names may not fit.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = new_app()
    app.callback()(_program)
    for name, summary in COMMANDS.items():
        register = app.command(name, short_help=summary, context_settings=PASS_THROUGH)
        register(_load_and_run)
    try:
        app()
    except (JobsError, OSError) as error:
        from jobs.cli.terminal import say_error

        say_error(str(error))
        sys.exit(error.exit_code if isinstance(error, JobsError) else 1)
