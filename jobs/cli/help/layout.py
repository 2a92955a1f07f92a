"""Writes the part of a command's help that follows its description."""

import re
from itertools import dropwhile
from typing import Any

from typer.core import TyperGroup

from jobs.cli.help.pages import PAGES, Page

Row = tuple[str, str]  # what is typed, and what it does

# The parser names a value by its Python type, unless the flag has a word of its own for it.
PLAIN_WORDS = {
    "<int>": "N",
    "<int range>": "N",
    "<float>": "NUMBER",
    "<float range>": "NUMBER",
    "<str>": "TEXT",
    "<path>": "PATH",
    "<file>": "FILE",
}


def write_page(context: Any, formatter: Any) -> None:
    """Whatever the page puts under no heading is still shown, so a new flag is never hidden."""
    page = _page_of(context.command_path)
    commands = _commands(context.command)
    flags = _parameters(context, "option")

    _write_rows(formatter, "Arguments", list(_parameters(context, "argument").values()))
    for heading, names in page.headings.items():
        rows = []
        for name in names.split():
            rows.append(flags.pop(name) if name in flags else commands.pop(name))
        _write_rows(formatter, heading, rows)
    _write_rows(formatter, "Commands", list(commands.values()))
    _write_rows(formatter, "Other options" if page.headings else "Options", list(flags.values()))
    if page.example:
        _write_example(formatter, page.example)


def _page_of(command_path: str) -> Page:
    # The program's name comes first. It may be several words, as in `python -m jobs`.
    words = dropwhile(lambda word: word not in PAGES, command_path.split())
    return PAGES.get(" ".join(words), Page(example=""))


def _commands(command: Any) -> dict[str, Row]:
    rows = {}
    if isinstance(command, TyperGroup):
        for name, inner in command.commands.items():
            rows[name] = name, inner.get_short_help_str(limit=200)
    return rows


def _parameters(context: Any, kind: str) -> dict[str, Row]:
    rows = {}
    for parameter in context.command.get_params(context):
        row = parameter.get_help_record(context)
        if row and parameter.param_type_name == kind:
            typed, meaning = row
            rows[parameter.opts[0]] = _without_python_type(typed, kind), meaning
    return rows


def _without_python_type(typed: str, kind: str) -> str:
    if kind == "argument":  # its name says what it is
        return re.sub(r" <.+>$", "", typed)
    return re.sub(r"<.+>$", lambda found: PLAIN_WORDS.get(found[0], found[0]), typed)


def _write_rows(formatter: Any, heading: str, rows: list[Row]) -> None:
    if rows:
        with formatter.section(heading):
            formatter.write_dl(rows)


def _write_example(formatter: Any, example: str) -> None:
    """A long example is broken before a flag, with a backslash, so that it can be pasted."""
    start, *flags = example.split(" --")
    lines = [f"  holdout-jobs {start}"]
    for flag in flags:
        longer = f"{lines[-1]} --{flag}"
        if len(longer) < formatter.width - 1:
            lines[-1] = longer
        else:
            lines.append(f"    --{flag}")
    with formatter.section("Example"):
        formatter.write(" \\\n".join(lines) + "\n")
