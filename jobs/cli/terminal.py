"""Prints for the user. Results go to standard output; progress, hints and errors to standard error."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from jobs.formats.documents import dump_json
from services.logging import redact

WIDTH_IN_A_FILE = 200  # of a table, where there is no terminal to fit

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_COMMAND_IN_A_HINT = re.compile(r"(`|^ *)holdout-jobs ", re.MULTILINE)  # after a backtick, or starting a line


def _program() -> str:
    """How to start this program from the user's shell. Never bare `jobs`, which is a shell builtin."""
    installed = Path(sys.executable).with_name("holdout-jobs")
    on_path = shutil.which("holdout-jobs")
    if on_path and (not installed.exists() or installed.samefile(on_path)):
        return "holdout-jobs"
    if not installed.exists():
        return f"{shlex.quote(sys.executable)} -m jobs"
    if installed.is_relative_to(Path.cwd()):
        return shlex.quote(os.path.relpath(installed))
    return shlex.quote(str(installed))


def _escaped(control: re.Match[str]) -> str:
    return ascii(control[0]).strip("'")


def _with_this_program(command: re.Match[str]) -> str:
    before = command[1]
    return f"{before}{_program()} "


def printable(text: str) -> str:
    """Users' text without terminal escapes, and our hints in a form that works as pasted."""
    text = redact(text)
    text = _CONTROLS.sub(_escaped, text)
    text = _COMMAND_IN_A_HINT.sub(_with_this_program, text)
    python = shlex.quote(sys.executable)
    return text.replace("python -m worker ", f"{python} -m worker ")


def show(text: str = "") -> None:
    print(printable(text), flush=True)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_error(message: str) -> None:
    label = "error: "
    line_break = "\n" + " " * len(label)
    say(label + line_break.join(message.splitlines()))


def show_bytes(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def show_json(value: object) -> None:
    show_bytes(dump_json(value))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box  # a command that shows no table is spared the import
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def plain_cell(value: object) -> Text:
        """Rich would read `[bold]` in a bare string as markup."""
        return Text(printable(str(value)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(plain_cell(column), overflow="fold")
    for row in rows:
        table.add_row(*map(plain_cell, row))
    width = None if sys.stdout.isatty() else WIDTH_IN_A_FILE
    Console(width=width).print(table)
