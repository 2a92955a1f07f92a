"""`rate`: the commands that put clips in front of raters."""

from jobs.cli.main import new_app
from jobs.cli.rate.render import render

command = new_app()


@command.callback()
def _group() -> None:
    """Cut clips from videos, and have them rated blind in the browser."""


command.command()(render)
