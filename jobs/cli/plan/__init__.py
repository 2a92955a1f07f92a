"""`plan`: how much to label, worked out before any labelling.

Each kind of plan is one file in this folder, with a function `command` whose signature is its options.
A file is imported only when its plan is asked for, so that `--help` is quick.
"""

import pkgutil

import typer

from jobs.cli.main import PASS_THROUGH, new_app, run_command

# By name. The plan `some-name` is in the file `some_name.py`.
PLANS: dict[str, str] = {
    "margin": "The items or clusters for an interval of a wanted margin.",
    "difference": "The items or clusters that detect a difference between two models.",
    "warning-study": "The clips that a warning study needs, to measure recall to a margin.",
    "state-validation": "An allocation of windows that measures a state's recall to a margin.",
}


def _load_and_run(context: typer.Context) -> None:
    name = context.info_name or ""
    module = name.replace("-", "_")
    run_command(pkgutil.resolve_name(f"jobs.cli.plan.{module}:command"), context)


def _plan_group() -> None:
    """Work out how much to label, before any labelling. It uses no store, and writes nothing."""


def _build_command() -> typer.Typer:
    app = new_app()
    app.callback()(_plan_group)
    for name, summary in PLANS.items():
        register = app.command(name, short_help=summary, context_settings=PASS_THROUGH)
        register(_load_and_run)
    return app


command = _build_command()
