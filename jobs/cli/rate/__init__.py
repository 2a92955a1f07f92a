"""`rate`: the commands that put clips in front of raters."""

from jobs.cli.main import PASS_THROUGH, new_app
from jobs.cli.rate.render import render
from jobs.cli.rate.serve import serve

command = new_app()


@command.callback()
def _group() -> None:
    """Cut clips from videos, and have them rated blind in the browser."""


command.command()(render)
command.command(context_settings=PASS_THROUGH)(serve)
