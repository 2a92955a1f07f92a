"""`--help`, with a command's flags under headings and an example at the end.

`pages.py` says what each command shows. It is imported only when help is asked for.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup

F = TypeVar("F", bound=Callable[..., Any])


def _write_page(context: Any, formatter: Any) -> None:
    from jobs.cli.help.layout import write_page

    write_page(context, formatter)


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_page(ctx, formatter)


class Group(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_page(ctx, formatter)


class App(typer.Typer):
    """Every command that is added to it gets this help."""

    def command(self, *names: Any, **settings: Any) -> Callable[[F], F]:
        return super().command(*names, cls=Command, **settings)
